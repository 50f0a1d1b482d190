"""Fit which regions are instances of a thing that the photo shows, and which of two things a region is."""

from collections.abc import Sequence

import numpy as np

from devoid.calibration.fitting import fit_linear, fit_network, stacked
from devoid.calibration.labelled import Labelled
from devoid.scoring import Calibration
from devoid.scoring.geometry import area, duplicate_weight, iou, shared
from devoid.scoring.weights import Features


def true_boxes(labelled: Labelled, row: int, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The label's single instances in a photo, and its crowds."""
    assert labelled.shares.boxed
    photo = labelled.shares.boxed[row]
    own, boxes = np.array(photo.labels) == label, photo.xyxy / ([photo.width, photo.height] * 2)
    return boxes[own & ~photo.crowd], boxes[own & photo.crowd]


def fit_instances(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """Each label's candidates against its boxes, in the photos that show it."""
    boxed = [each for each in sets if each.shares.boxed]
    for fit in (fit_linear, fit_network) if boxed else ():  # the first fit chooses the second's candidates
        tables, labels = [], []
        for each in boxed:
            presence, things = each.measured(each.labels, calibration)
            for label, thing, present in zip(each.labels, things, each.present.T, strict=True):
                found, features = presence.candidates(thing), presence.features(thing.meaning).of_regions
                is_first = duplicate_weight(found.boxes) < 0.5
                for row in np.flatnonzero(present).tolist():
                    instances, crowds = true_boxes(each, row, label)
                    right = iou(found.boxes[row], instances).max(1, initial=0) > 0.5
                    in_crowd = shared(found.boxes[row], crowds).sum(1) > area(found.boxes[row]) / 2
                    clear = is_first[row] & (right | ~in_crowd)
                    tables.append(
                        {name: values[row, found.regions[row, clear]] for name, values in features.items()}
                    )
                    labels.append(right[clear])
        table, truth = stacked(tables), np.concatenate(labels)
        without_rivals = {name: values for name, values in table.items() if "rival" not in name}
        calibration = calibration.having(
            instance=fit(table, truth), **{"instance without rivals": fit(without_rivals, truth)}
        )
    return calibration


def fit_identity(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """Where two labels are kinds of one thing, the regions on each one's boxes against the other label."""
    leads: list[Features] = []
    for each in (each for each in sets if each.shares.boxed):
        presence, things = each.measured(each.labels, calibration)
        for label, thing, present in zip(each.labels, things, each.present.T, strict=True):
            found, own = presence.candidates(thing), presence.features(thing.meaning).of_regions
            on_it = [
                r
                for r in np.flatnonzero(present).tolist()
                if (iou(found.boxes[r, :1], true_boxes(each, r, label)[0]) > 0.5).any()
            ]
            at = on_it, found.regions[on_it, 0]
            for other in things:
                if other != thing and other.meaning.parent and other.meaning.parent == thing.meaning.parent:
                    theirs = presence.features(other.meaning).of_regions
                    leads.append({name: own[name][at] - theirs[name][at] for name in ("cosine", "roi")})
    if not leads or len((table := stacked(leads))["roi"]) < 50:
        return calibration
    both_ways = {name: np.r_[lead, -lead] for name, lead in table.items()}
    return calibration.having(identity=fit_linear(both_ways, np.repeat([True, False], len(table["roi"]))))
