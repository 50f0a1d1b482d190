"""Logic for single objects: find the subjects, then judge each one's conditions on that subject alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from devoid.query import Condition, Subject
from devoid.scoring.calibration import Calibration
from devoid.scoring.evidence import Responses
from devoid.scoring.geometry import belonging, covered, ramp, repeats
from devoid.scoring.odds import holds, log_sigmoid
from devoid.scoring.prompts import alternatives, leaves

NOT_FOUND = -8.0  # a target's log-odds where no region could be it


@dataclass(frozen=True)
class Candidates:
    """The regions most likely to be one noun, as arrays (photos, candidates), best first."""

    regions: np.ndarray
    boxes: np.ndarray
    log_p: np.ndarray

    def pick(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.regions, 1)


def _leading(responses: Responses, thing: str, numbers: Calibration, count: int) -> tuple[np.ndarray, ...]:
    assert responses.regions
    weights = np.array(numbers.instance, np.float32)
    z = np.max([responses.features(each) @ weights for each in alternatives(thing)], 0)
    best = np.argsort(-z, 1, kind="stable")[:, :count]
    return (
        best,
        np.take_along_axis(responses.regions.boxes, best[..., None], 1),
        np.take_along_axis(z, best, 1),
    )


def candidates(responses: Responses, noun: str, numbers: Calibration, count: int) -> Candidates:
    regions, boxes, z = _leading(responses, noun, numbers, count)
    return Candidates(regions, boxes, log_sigmoid(z) + np.log(1.0001 - repeats(boxes)).clip(max=0))


def condition_features(
    responses: Responses, subjects: Candidates, noun: str, condition: Condition, numbers: Calibration
) -> np.ndarray:
    """(photos, candidates, 4): the subject's own target; how far its view prefers the phrase to the noun;
    the distance between those two prompts, since a crop resembles the plainer one by default; and the chance
    that a target in the box is not the subject's own.
    """
    own = stray = np.zeros_like(subjects.log_p)
    if condition.kind != "state":
        _, boxes, z = _leading(responses, condition.target, numbers, subjects.regions.shape[1])
        zone, strength = responses.zones.get(condition.phrase), (z[:, None] - NOT_FOUND).clip(min=0)
        belongs = belonging(subjects.boxes, np.exp(subjects.log_p), boxes, condition, zone)
        own = NOT_FOUND + (belongs * strength).max(-1)
        # A loose target has to outshine the subject's own. A neighbour's counts if the subject shows none.
        owned = (belongs * (subjects.log_p > np.log(numbers.threshold))[..., None]).max(1, keepdims=True)
        loose = ramp(owned, 0.1, 0) * ramp(z[:, None] - own[..., None], 1, 3)
        foreign = np.maximum(loose, ramp(own, -4.5, -6)[..., None] * (belongs < 0.05))
        stray = (foreign * ramp(covered(subjects.boxes, boxes), 0.15, 0.4) * ramp(z, -2, 0)[:, None]).max(-1)
    view = subjects.pick(responses.view(condition.phrase) - responses.view(noun))
    return np.stack([own, view, np.full_like(view, responses.distance(condition.phrase, noun)), stray], -1)


def condition_odds(
    condition: Condition, features: np.ndarray, numbers: Calibration, contrast: np.ndarray | None = None
) -> np.ndarray:
    """A condition's log-odds. `contrast` is the crop's cosine with the phrase less that with the noun."""
    features, stray = features[..., :-1], features[..., -1]
    if contrast is None:
        weights = numbers.state if condition.kind == "state" else numbers.part
    else:
        weights = numbers.close_state if condition.kind == "state" else numbers.close_part
        features = np.concatenate([features, contrast[..., None]], -1)
    z = features @ np.array(weights[:-1], np.float32) + weights[-1]
    # A carried or a neighbour's target makes the crop resemble the phrase too, so then only boxes count.
    return z + stray * np.minimum(features[..., 0] / 2 - z, 0)


def conditions_of(subject: Subject) -> list[Condition]:
    return list(dict.fromkeys(leaf for leaf, _ in leaves(subject.conditions) if isinstance(leaf, Condition)))


def satisfied(subject: Subject, odds: Mapping[Condition, np.ndarray], truth: bool = True) -> np.ndarray:
    """log P(the subject's conditions hold), from each condition's log-odds."""

    def leaf(condition: object, wanted: bool) -> np.ndarray:
        assert isinstance(condition, Condition)
        return log_sigmoid(odds[condition] if wanted else -odds[condition])

    return holds(subject.conditions, leaf, truth)
