"""The first stage of a search: answers estimated from what the index holds of every frame, without regions.

The vocabulary's things have their exact logits there. Other words are estimated from the regions' codes, and
a subject's conditions from what the whole frame shows.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import Protocol

import numpy as np

from devoid.query import Concept, Fact
from devoid.scoring import logic, ranking
from devoid.scoring.answers import Answers
from devoid.scoring.claims import AllOf, AnyOf, AtLeast, Claim, Claims, Has, Lacks, Leaf, Some, Thing, sides
from devoid.scoring.conditions import NOT_FOUND
from devoid.scoring.evidence import Evidence, Prompt, PromptEmbeddings, Similarities
from devoid.scoring.files import Files
from devoid.scoring.logits import log_sigmoid
from devoid.scoring.presence import Presence
from devoid.scoring.scorer import Scorer
from devoid.vocabulary import Meaning

_OF_ANOTHER = -1.5  # the log-chance that a thing in the frame is not the subject's own


class Stored(Protocol):
    """What the index holds of some frames."""

    def logits(self, meaning: Meaning) -> tuple[np.ndarray, np.ndarray]:
        """That the thing is shown, and that it is prominent."""

    def is_exact(self, meaning: Meaning) -> bool: ...

    def cosines(self, prompt: Prompt) -> np.ndarray: ...

    def holds(self, fact: Fact) -> np.ndarray:
        """1, −1, or 0 where the file does not say."""


class _StoredSimilarities(Similarities):
    def __init__(
        self, evidence: Evidence, prompts: PromptEmbeddings, cosines: Callable[[Prompt], np.ndarray]
    ) -> None:
        self.evidence, self.prompts, self._cosines_of = evidence, prompts, cosines
        self.frame_count = len(evidence.whole)

    def whole(self, prompt: Prompt) -> np.ndarray:
        return self._cosines_of(prompt)


class Estimates(Presence):
    """`evidence` gives the frames' number and times, and nothing that was seen in them."""

    def __init__(self, stored: Stored, evidence: Evidence, scorer: Scorer) -> None:
        similarities = _StoredSimilarities(evidence, scorer.prompts, stored.cosines)
        super().__init__(similarities, scorer.calibration, scorer.lessons)
        self.stored, self.files = stored, Files(evidence, len(evidence.whole))
        self.sees_small_things, self._of = not evidence.outdated, cache(stored.logits)

    def shown(self, thing: Thing) -> np.ndarray:
        return self._of(thing.meaning)[0]

    def prominence(self, thing: Thing) -> np.ndarray:
        return self._of((thing.role or thing).meaning)[1]

    def kind_seen(self, thing: Thing, by_candidate: bool = False) -> None:
        return None

    def holds(self, fact: Fact) -> np.ndarray:
        return self.stored.holds(fact)

    def told_apart(self, thing: Thing, logits: np.ndarray) -> np.ndarray:
        assert thing.unless
        return np.minimum(logits, 2 * logits - self._of(thing.unless)[0])

    def answers(self, claims: Claims) -> Answers:
        """Estimated scores. A file that is no match here is none in full either."""
        score = ranking.rank(claims, lambda leaf: self.files.greatest(self._measure(leaf)), self.calibration)
        firmness = np.broadcast_to(self._at_best(claims.verdict, True), self.files.counts.shape)
        return self._answers(np.broadcast_to(score, firmness.shape), firmness)

    def objects(self, claims: Claims, least: float) -> Answers:
        """The same for each file's best box. A match may have one that matches, or has confidence `least`."""
        each = [log_sigmoid(self.logits(some.thing)) + self._measure(some) for some in claims.subjects]
        firmness = [self._at_best(claims.verdict, True)]
        for some in claims.subjects:
            limits = self.limits(some.thing)
            boxed = self._seen(some.thing, True, limits._replace(listed=min(least, limits.listed)))
            if least >= 1:
                boxed = reduce(
                    np.minimum, [boxed, self._at_best(some, True), self._at_best(claims.setting, True)]
                )
            firmness.append(boxed)
        score = self.files.greatest(np.max(each, 0))
        return self._answers(score, np.broadcast_to(reduce(np.maximum, firmness), score.shape))

    def _answers(self, score: np.ndarray, firmness: np.ndarray) -> Answers:
        """A file that a person has said anything of is always worth scoring in full."""
        times, answered = np.broadcast_to(np.float32(np.nan), score.shape), np.zeros(len(score), bool)
        for key in self.lessons.said:
            answered |= self.lessons.signs(key, self.evidence.contents) != 0
        if answered.any():
            score, firmness = np.where(answered, 0, score), np.where(answered, logic.SURELY, firmness)
        return Answers(score.astype(np.float32), firmness, times, answered, (), self.calibration.fitted)

    def _measure(self, leaf: Thing | Concept | Some | AtLeast | ranking.Prominence) -> np.ndarray:
        if isinstance(leaf, ranking.Prominence):
            return self.prominence(leaf.thing)
        if isinstance(leaf, AtLeast):
            return self.logits(leaf.some.thing) + self._measure(leaf.some) - leaf.number
        if isinstance(leaf, Some):
            fit = logic.log_probability(leaf.conditions, self._condition)
            return np.broadcast_to(fit, self.files.times.shape)
        return self.logits(leaf)

    def _condition(self, has: Leaf, truth: bool) -> np.ndarray:
        assert isinstance(has, Has)
        if has.target and has.way == "nearby":
            logits = self.logits(has.target)
        else:
            noun, phrase = Prompt("thing", has.noun), Prompt("phrase", has.phrase)
            prompts, usual = self.similarities.prompts, self.calibration.means.get("roi")
            difference = prompts[phrase] - prompts[noun]
            features = {
                "contrast": self.similarities.whole(phrase) - self.similarities.whole(noun),
                "distance": np.float32(np.linalg.norm(difference)),
                "usual contrast": np.float32(difference @ usual if usual else 0),
                "own target": self.logits(has.target).clip(min=NOT_FOUND) if has.target else np.float32(0),
            }
            logits = self.networks["having" if has.target else "state"](features)
        if truth:
            return log_sigmoid(logits)
        return np.maximum(log_sigmoid(-logits), _OF_ANOTHER + log_sigmoid(-logits) / 10)

    def _at_best(self, claim: Claim | Leaf, truth: bool) -> np.ndarray:
        """For each file, the most firmly that the claim can turn out to be `truth`."""
        if isinstance(claim, Lacks):
            return self._at_best(claim.operand, not truth)
        if isinstance(claim, AllOf | AnyOf):
            parts = [self._at_best(operand, truth) for operand in claim.operands]
            if isinstance(claim, AllOf) == truth:
                return reduce(np.minimum, parts, np.array(logic.SURELY, np.int8))
            return reduce(np.maximum, parts, np.array(logic.SURELY_NOT, np.int8))
        if isinstance(claim, Thing | Concept):
            return self._seen(claim, truth, self.limits(claim))
        if isinstance(claim, Some) and claim.conditions == AllOf():
            return self._at_best(claim.thing, truth)
        anything = np.array(logic.SURELY, np.int8)
        if not truth:
            return anything
        if isinstance(claim, Some):
            return np.minimum(self._at_best(claim.thing, True), self._at_best(claim.conditions, True))
        if isinstance(claim, AtLeast):
            return self._at_best(claim.some.thing, True)
        is_needed = claim.way == "nearby" and not (claim.count and not claim.count.least)
        return self._at_best(claim.target, True) if claim.target and is_needed else anything

    def _seen(self, leaf: Thing | Concept, truth: bool, limits: logic.Limits) -> np.ndarray:
        """An estimate orders the files, and rules none out."""
        if isinstance(leaf, Thing) and leaf.unless and truth:
            leaf = Thing(leaf.meaning)
        if not is_exact(leaf, self.stored.is_exact):
            return np.array(logic.SURELY, np.int8)
        logits = self.files.greatest(self.logits(leaf))
        with np.errstate(over="ignore"):
            firmness = logic.seen(1 / (1 + np.exp(-logits)), limits)
        return firmness if truth else -firmness


def is_exact(leaf: Leaf, is_stored: Callable[[Meaning], bool]) -> bool:
    """Whether the first stage's answer for a leaf is the one that the regions give."""
    if isinstance(leaf, Some):
        return leaf.conditions == AllOf() and not leaf.name and is_exact(leaf.thing, is_stored)
    if isinstance(leaf, Thing):
        others = filter(None, [leaf.whole, leaf.role])
        return not leaf.unless and is_stored(leaf.meaning) and all(is_exact(o, is_stored) for o in others)
    return isinstance(leaf, Concept)


def names_a_kind(claims: Claims) -> list[str]:
    """The reasons that say which kind was seen, which takes the regions."""
    things = (leaf.thing if isinstance(leaf, Some) else leaf for leaf, _ in sides(claims.verdict))
    return [thing.name for thing in things if isinstance(thing, Thing) and thing.meaning.is_a_category]
