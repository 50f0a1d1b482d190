"""The scores that order photos for a query, and captions for a photo."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from devoid.query import Concept
from devoid.scoring.claims import AtLeast, Claim, Claims, Has, Leaf, Some, Thing
from devoid.scoring.logic import log_probability
from devoid.scoring.logits import complement, either, log_sigmoid, logit
from devoid.scoring.weights import Calibration, Curves


class Prominence(NamedTuple):
    thing: Thing


# Logits, or for `Some` the log-probability that its likeliest instances meet their conditions.
Measure = Callable[[Thing | Concept | Some | AtLeast | Prominence], np.ndarray]
Curve = Callable[[Thing | Concept | AtLeast, bool], np.ndarray]

_SECOND_READING = -3.0  # log-weight of "some X lacks Y" beside "no Y in the photo"
_ROOM = 5.0  # keeps a curve steep among its best matches, so that they stay in order


def _combined(claim: Claim, measure: Measure, curve: Curve) -> np.ndarray:
    def anywhere(leaf: Leaf, truth: bool) -> np.ndarray:
        if isinstance(leaf, Has):
            assert leaf.target
            return curve(leaf.target, truth)
        if not isinstance(leaf, Some):
            return curve(leaf, truth)
        fit = measure(leaf)
        if not leaf.bound:
            fit = fit + either([log_probability(leaf.conditions, anywhere), np.array(_SECOND_READING)])
        log_p = log_probability(leaf.ranked_as or leaf.thing, anywhere) + fit
        return log_p if truth else complement(log_p)

    return log_probability(claim, anywhere)


def wanted(logits: np.ndarray, prominence: np.ndarray, curves: Curves) -> np.ndarray:
    """Among photos that surely hold a thing, those that are of it come first."""
    return log_sigmoid(logits + curves.wanted) + curves.prominence_weight * log_sigmoid(prominence - _ROOM)


def unwanted(logits: np.ndarray, curves: Curves) -> np.ndarray:
    """A faint sign of an unwanted thing already counts against a photo."""
    return curves.unwanted_weight * log_sigmoid(-logits - curves.unwanted)


def rank(claims: Claims, measure: Measure, calibration: Calibration) -> np.ndarray:
    """The log-probability that orders a search."""

    def curve(leaf: Thing | Concept | AtLeast, truth: bool) -> np.ndarray:
        if isinstance(leaf, AtLeast) or (isinstance(leaf, Concept) and leaf.fact):
            return log_sigmoid(measure(leaf) if truth else -measure(leaf))
        if not truth:
            return unwanted(measure(leaf), calibration.curves)
        if isinstance(leaf, Thing):
            return wanted(measure(leaf), measure(Prominence(leaf)), calibration.curves)
        return log_sigmoid(measure(leaf) + (-_ROOM if leaf.kind == "caption" else calibration.curves.wanted))

    score = _combined(claims.ranking, measure, curve)
    return score + curve(claims.caption, True) if claims.caption else score


def choose(claims: Claims, measure: Measure, calibration: Calibration, prior: float) -> np.ndarray:
    """The log-probability for choosing among captions, where each concept is there with chance `prior`.

    A caption with more claims would always score lower, so its odds are divided by its odds by chance:
    logit P = logit P(claims | photo) − logit P(claims | coin flips).
    """
    bias = calibration.balanced_prior_bias + float(np.log(prior / (1 - prior)))

    def curve(leaf: Thing | Concept | AtLeast, truth: bool) -> np.ndarray:
        frequency = calibration.frequency(leaf.meaning.name if isinstance(leaf, Thing) else "") or 1
        logits = measure(leaf) + bias - calibration.balanced_rarity_weight * float(np.log(frequency))
        return log_sigmoid(logits if truth else -logits)

    def coin(*_: object) -> np.ndarray:
        return np.log(np.array(0.5))

    return log_sigmoid(
        logit(_combined(claims.ranking, measure, curve)) - logit(_combined(claims.ranking, coin, coin))
    )
