"""Fit the probabilities from which a thing is listed, is absent, and is a label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from devoid import vocabulary
from devoid.calibration.instances import true_boxes
from devoid.calibration.labelled import Labelled
from devoid.calibration.things import named_in
from devoid.scoring import Calibration
from devoid.scoring.claims import AllOf, Some
from devoid.scoring.geometry import area, iou, shared
from devoid.scoring.instances import Instances
from devoid.scoring.logic import LimitRule
from devoid.scoring.logits import sigmoid

_NOTICEABLE = 0.01  # the share of a photo from which a thing that "no X" keeps is a miss
_MISS_RATE = 0.0125  # that is allowed, in each set
_UNNAMED_THINGS = 150
_WEIGHT_OF_NOTHING = 0.25  # of listing nothing for what is not there, beside the F1 of what is


def _probabilities(
    each: Labelled, words: Sequence[str], calibration: Calibration
) -> Iterator[tuple[np.ndarray, float]]:
    """Each word's in every photo, with its frequency."""
    presence, things = each.measured(words, calibration)
    for thing in things:
        yield sigmoid(presence.logits(thing)), calibration.frequency(thing.meaning.name) or 1


def _rows(each: Labelled, calibration: Calibration) -> Iterator[tuple[np.ndarray, float, np.ndarray]]:
    """The same for each label that is both there and absent a few times, and its share of each photo."""
    measured = _probabilities(each, each.labels, calibration)
    for (p, frequency), share in zip(measured, each.shares.by_label.values(), strict=True):
        if min((share >= _NOTICEABLE).sum(), (share == 0).sum()) >= 5:
            clear = each.shares.is_clear(share)
            yield p[clear], frequency, share[clear]


def fit_limits(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """The limit of absence keeps the most clean photos within the miss rate.

    That of listing has the best F1. A thing counts as rare so that little is listed for what is in no photo.
    """
    labelled = [list(_rows(each, calibration)) for each in sets]
    if not all(labelled):
        return calibration

    def kept(rule: LimitRule) -> tuple[bool, float]:
        rates = [
            np.mean(
                [
                    [(p[own] < rule(f).absent).mean() for own in (s >= _NOTICEABLE, s == 0)]
                    for p, f, s in rows
                ],
                0,
            )
            for rows in labelled
        ]
        missed, clean = np.transpose(rates)
        return missed.max() <= _MISS_RATE, clean.mean() if missed.max() <= _MISS_RATE else -missed.max()

    grid = product(
        (0.1, 0.15, 0.2, 0.3, 0.45), (0.003, 0.005, 0.007, 0.01, 0.015), (0.02, 0.03, 0.045, 0.065)
    )
    rule = max((LimitRule(*each) for each in grid), key=kept)
    nowhere = list(_probabilities(sets[0], _unnamed(sets[0]), calibration))

    def found(rule: LimitRule) -> float:
        def f1(p: np.ndarray, frequency: float, share: np.ndarray) -> float:
            listed, there = p > rule(frequency).listed, share > 0
            return 2 * (listed & there).sum() / (listed.sum() + there.sum())

        return float(np.mean([np.mean([f1(*row) for row in rows]) for rows in labelled]))

    def found_or_nothing(rule: LimitRule) -> float:
        nothing = [p.max() <= rule(frequency).listed for p, frequency in nowhere]
        return found(rule) + _WEIGHT_OF_NOTHING * float(np.mean(nothing or [0]))

    rule = max((rule._replace(listed=p) for p in (0.25, 0.3, 0.35, 0.4, 0.45)), key=found)
    rule = max((rule._replace(rare=f) for f in (0.003, 0.006, 0.012, 0.024)), key=found_or_nothing)
    return replace(calibration, limit_rule=rule)


def _unnamed(labelled: Labelled) -> list[str]:
    """Whole things without kinds that no caption names. Many of them are in no photo."""
    named = {name for captions in labelled.captions for caption in captions for name in named_in(caption)}
    plain = (each for each in vocabulary.every_meaning() if len(each.kinds) == 1 and each.is_countable)
    whole = (each for each in plain if not each.worn and "part" not in each.traits)
    unnamed = [each.name for each in whole if named and named.isdisjoint([each.name, each.basic])]
    return unnamed[:: len(unnamed) // _UNNAMED_THINGS + 1]


def fit_label_threshold(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """The probability from which boxes have the best F1 at an IoU of one half, over all labels."""
    chances, right, true_count = [], [], 0
    for each in (each for each in sets if each.shares.boxed):
        presence, things = each.measured(each.labels, calibration)
        for label, thing, present in zip(each.labels, things, each.present.T, strict=True):
            p, boxes = Instances(presence, Some(thing, AllOf())).probability, presence.candidates(thing).boxes
            for row in np.flatnonzero(present | (p.max(1) > 0.1)).tolist():
                instances, crowds = true_boxes(each, row, label)
                true_count, taken = true_count + len(instances), np.zeros(len(instances), bool)
                for box in np.argsort(-p[row])[: (p[row] > 0.1).sum()]:
                    own = boxes[row, box, None]
                    hits = np.flatnonzero((iou(own, instances)[0] > 0.5) & ~taken)[:1]
                    taken[hits] = True
                    if len(hits) or shared(own, crowds).sum() < area(own)[0] / 2:
                        chances.append(p[row, box])
                        right.append(len(hits))
    if not true_count:
        return calibration

    def f1(threshold: float) -> float:
        listed = np.array(chances) > threshold
        return 2 * np.sum(right, where=listed) / (listed.sum() + true_count)

    return replace(calibration, label_threshold=max(np.arange(0.15, 0.51, 0.025).round(3).tolist(), key=f1))
