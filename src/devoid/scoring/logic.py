"""And, or and not over probabilities and over verdicts."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from devoid.scoring.claims import AllOf, AnyOf, Claim, Lacks, Leaf
from devoid.scoring.logits import either

# How firmly a claim holds. Negation changes the sign, "and" takes the least and "or" the greatest.
SURELY_NOT, PROBABLY_NOT, UNDECIDED, PROBABLY, SURELY = -2, -1, 0, 1, 2

# What a miss costs enters here, and nowhere else: being absent takes far more evidence than being there.
ABSENT = 0.05  # the probability under which a count, blur or lettering surely is not there
_UNLIKELIER = 0.2  # any other concept is absent below this share of its frequency
_ABSENT_RANGE = 0.007, 0.08
_USUAL_FREQUENCY = 0.06  # of the things that the networks were fitted on
LACKING = 0.2  # as ABSENT, for a condition that is judged on one subject's own pixels
DOUBTFUL = 0.4  # such a condition is undecided when its probability is further than this from both 0 and 1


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


def absent_below(frequency: float | None) -> float:
    """A limit on the likelihood ratio, so that common and rare things are missed about equally often."""
    return float(np.clip(_UNLIKELIER * (frequency or _USUAL_FREQUENCY), *_ABSENT_RANGE))


def seen(p: np.ndarray, absent: float = ABSENT) -> np.ndarray:
    """The firmness of a concept that has this probability."""
    return np.where(p > 0.5, SURELY, np.where(p < absent, SURELY_NOT, PROBABLY_NOT))


def met(p: np.ndarray) -> np.ndarray:
    """The firmness of a subject's condition that has this probability."""
    return np.where(np.abs(p - 0.5) <= 0.5 - DOUBTFUL, UNDECIDED, seen(p, LACKING))


def merit(firmness: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Orders objects: those that match, then the rest, each by confidence."""
    return (firmness > UNDECIDED) + confidence
