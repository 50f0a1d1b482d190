"""And, or and not over probabilities and over verdicts."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from devoid.scoring.claims import AllOf, AnyOf, Claim, Lacks, Leaf
from devoid.scoring.logits import either

# How firmly a claim holds. Negation changes the sign, "and" takes the least and "or" the greatest.
SURELY_NOT, PROBABLY_NOT, UNDECIDED, PROBABLY, SURELY = -2, -1, 0, 1, 2

# What a miss costs enters here, and nowhere else: being absent takes far more evidence than being there.
LACKING = (
    0.2  # the probability under which a subject surely fails a condition that is judged on its own pixels
)
DOUBTFUL = 0.4  # such a condition is undecided when its probability is further than this from both 0 and 1


class Limits(NamedTuple):
    """A concept surely is not there below `absent`, is listed above `listed`, and is there above one half."""

    absent: float = 0.05
    listed: float = 0.5


class LimitRule(NamedTuple):
    """A thing's limits from its frequency.

    Absence is a limit on the likelihood ratio, so common and rare things are missed equally often. Most
    folders hold a common thing, and the limit with the best F1 is then below one half. Most hold no rare one,
    and then every doubtful result is a wrong one.
    """

    unlikelier: float = 0.2  # a thing is absent below this share of its frequency, within the next two
    lowest: float = 0.007
    highest: float = 0.065
    listed: float = 1 / 3  # for a common thing
    rare: float = 0.012  # the frequency up to which a thing is rare. From twice that it is common.

    def __call__(self, frequency: float) -> Limits:
        absent = min(max(self.unlikelier * frequency, self.lowest), self.highest)
        return Limits(absent, float(np.interp(frequency, [self.rare, 2 * self.rare], [1 / 2, self.listed])))


WORD_LIMITS = Limits(0.012, 1 / 3)  # of words whose frequency is not known


def log_probability(claim: Claim, leaf: Callable[[Leaf, bool], np.ndarray], truth: bool = True) -> np.ndarray:
    """log P(the claim is `truth`), with leaves taken as independent."""
    if isinstance(claim, Lacks):
        return log_probability(claim.operand, leaf, not truth)
    if not isinstance(claim, AllOf | AnyOf):
        return leaf(claim, truth)
    parts = [log_probability(operand, leaf, truth) for operand in claim.operands]
    if isinstance(claim, AllOf) == truth:
        return reduce(np.add, parts, np.zeros((), np.float32))
    return either([np.full((), -np.inf, np.float32), *parts])


def firmness(claim: Claim, leaf: Callable[[Leaf], np.ndarray]) -> np.ndarray:
    if isinstance(claim, Lacks):
        return -firmness(claim.operand, leaf)
    if not isinstance(claim, AllOf | AnyOf):
        return leaf(claim)
    parts = [firmness(operand, leaf) for operand in claim.operands]
    return (
        reduce(np.minimum, parts, np.array(SURELY)) if isinstance(claim, AllOf) else reduce(np.maximum, parts)
    )


def seen(p: np.ndarray, limits: Limits) -> np.ndarray:
    """The firmness of a concept that has this probability."""
    sure, listed = p > 0.5, p > min(limits.listed, 0.5)
    return (2 * listed.astype(np.int8) - 1) + sure - ((p < limits.absent) & ~listed)


def met(p: np.ndarray) -> np.ndarray:
    """The firmness of a subject's condition that has this probability."""
    return np.where(np.abs(p - 0.5) <= 0.5 - DOUBTFUL, UNDECIDED, seen(p, Limits(LACKING)))


def merit(firmness: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Orders objects: those that match, then the rest, each by confidence."""
    return (firmness > UNDECIDED) + confidence
