"""A subject's candidates, each with its conditions judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from devoid.scoring import logic
from devoid.scoring.claims import Has, Some, conditions_of
from devoid.scoring.conditions import condition_logits
from devoid.scoring.logits import at_least, log_sigmoid, logit, sigmoid
from devoid.scoring.presence import Presence


@dataclass(frozen=True)
class Instances:
    """Arrays are (frames, candidates)."""

    presence: Presence
    some: Some

    @cached_property
    def log_weight(self) -> np.ndarray:
        return self.presence.candidates(self.some.thing).log_weight

    @cached_property
    def probability(self) -> np.ndarray:
        """That each candidate is the subject. The best one has the frame's own probability."""
        return sigmoid(self.presence.logits(self.some.thing))[:, None] * np.exp(self.log_weight)

    @cached_property
    def conditions(self) -> dict[Has, np.ndarray]:
        """Each condition's logits."""
        return {
            has: condition_logits(self.presence, self.some.thing, has) for has, _ in conditions_of(self.some)
        }

    @cached_property
    def log_fit(self) -> np.ndarray:
        """log P(the candidate meets the conditions)"""

        def condition(has: object, truth: bool) -> np.ndarray:
            assert isinstance(has, Has)
            return log_sigmoid(self.conditions[has] if truth else -self.conditions[has])

        return logic.log_probability(self.some.conditions, condition) + np.zeros_like(self.log_weight)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probability * np.exp(self.log_fit)

    @cached_property
    def firmness(self) -> np.ndarray:
        """A shape that may be a subject lacks everything, so it is undecided until it is likely one."""

        def condition(has: object) -> np.ndarray:
            assert isinstance(has, Has)
            p = sigmoid(self.conditions[has])
            if has.target and has.way == "nearby":
                return logic.seen(p, self.presence.limits(has.target))
            return logic.seen(p, logic.Limits(logic.LACKING)) if has.way == "state" else logic.met(p)

        fits = logic.firmness(self.some.conditions, condition)
        doubtful = bool(self.conditions) & (self.probability > logic.LACKING)
        subject = logic.seen(self.probability, self.presence.limits(self.some.thing))
        if not all(wanted for _, wanted in conditions_of(self.some)):
            is_faint = (subject == logic.PROBABLY) & (self.log_weight < 0)  # and not the frame's best
            subject = np.where(is_faint, logic.PROBABLY_NOT, subject)
        return np.minimum(np.maximum(subject, np.where(doubtful, logic.UNDECIDED, logic.PROBABLY_NOT)), fits)

    def at_least(self, number: int) -> np.ndarray:
        """For each frame, the logit that so many candidates are subjects that meet the conditions."""
        shown = log_sigmoid(self.presence.logits(self.some.thing))
        return logit(shown + np.log(at_least(number, np.exp(self.log_weight + self.log_fit)) + 1e-12))

    @cached_property
    def best(self) -> np.ndarray:
        """For each frame, the candidate that speaks for it."""
        return np.argmax(logic.merit(self.firmness, self.confidence), 1)

    def of_best(self, values: np.ndarray) -> np.ndarray:
        return values[np.arange(len(values)), self.best]
