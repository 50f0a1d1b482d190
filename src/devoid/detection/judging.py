"""From evidence to `Detections` for one description. `Detector` and `Library.detect` share it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from devoid.detection.detections import Detections
from devoid.query import And, Condition, Query, QueryError, Subject
from devoid.scoring import Calibration, Responses, instances
from devoid.scoring.odds import sigmoid
from devoid.scoring.prompts import named

UNDECIDED = 0.4  # a subject is unsure when its conditions' chance is further than this from both 0 and 1


def subject_of(query: Query) -> Subject:
    if query.instance is None:
        raise QueryError(f"{query.text!r} names nothing to box; add a subject, as in 'door without a handle'")
    # The detector is asked for the noun alone: the conditions carry the rest.
    return replace(
        query.instance,
        concept=replace(query.instance.concept, text=query.instance.noun, kind="thing", wording=""),
    )


@dataclass(frozen=True)
class Judgement:
    """A subject's candidates in some photos, with each condition's features and log-odds."""

    subject: Subject
    found: instances.Candidates
    features: Mapping[Condition, np.ndarray]
    odds: Mapping[Condition, np.ndarray]

    @classmethod
    def of(cls, responses: Responses, subject: Subject, numbers: Calibration, count: int) -> "Judgement":
        found = instances.candidates(responses, subject.noun, numbers, count)
        features = {
            condition: instances.condition_features(responses, found, subject.noun, condition, numbers)
            for condition in instances.conditions_of(subject)
        }
        return cls(
            subject,
            found,
            features,
            {c: instances.condition_odds(c, f, numbers) for c, f in features.items()},
        )

    @property
    def fit(self) -> np.ndarray:
        """The probability that each candidate meets the conditions."""
        return np.exp(instances.satisfied(self.subject, self.odds)) * np.ones_like(self.found.log_p)

    def detections(
        self, photo: int, text: str, size: tuple[int, int], threshold: float | None, numbers: Calibration
    ) -> Detections:
        """One photo's boxes. By default a box needs a likely subject that probably meets the conditions."""
        there, fit = np.exp(self.found.log_p[photo]), self.fit[photo]
        # A doubtful shape beside a clear subject lacks everything, so it is left unsure.
        least = max(numbers.threshold, there.max() / 2 if self.odds else 0)
        shown = {self.subject.noun: there}
        shown |= {named(condition): sigmoid(z[photo]) for condition, z in self.odds.items()}
        every = Detections(
            (self.found.boxes[photo] * (size * 2)).astype(np.float32),
            (there * fit).astype(np.float32),
            np.zeros(len(there), np.int64),
            tuple(dict(zip(shown, row, strict=True)) for row in np.transpose(list(shown.values())).tolist()),
            (text,),
            size,
            accepted=(there >= least) & (fit > 1 - UNDECIDED),
        )
        real = there > 1e-3  # the rest repeat a better box, or are nothing
        kept = every.accepted if threshold is None else every.confidence >= threshold
        unsure = (
            ~kept & (there >= numbers.threshold) & (fit >= UNDECIDED) & (self.subject.conditions != And(()))
        )
        return replace(every[kept & real], unsure=every[unsure])
