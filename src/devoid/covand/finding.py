"""Boxes for photos that have no labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from devoid.datasets.annotations import BoxedPhoto
from devoid.library import Library
from devoid.query import cues
from devoid.scoring.geometry import iou
from devoid.vocabulary import entries

CATEGORIES = ("person", "animal", "vehicle", "furniture")
SURE, POSSIBLE = 0.6, 0.15  # confidences. A box between them is marked as a crowd is, so that it is ignored.
_SAME_OBJECT = 0.5  # the IoU of two boxes


class _Found(NamedTuple):
    confidence: float
    noun: str
    xyxy: np.ndarray


def find_boxes(library: Library, subjects: Sequence[str] = ()) -> list[BoxedPhoto]:
    """The still photos that show one of the subjects. An object is a sure instance of one noun at most."""
    if negated := [subject for subject in subjects if cues(subject)]:
        raise ValueError(f"the subject {negated[0]!r} has a negation; give a noun, such as person")
    found: dict[Path, list[_Found]] = defaultdict(list)
    sizes = {}
    for noun in dict.fromkeys(subjects or (name for each in CATEGORIES for name in _everyday_names(each))):
        for path, boxes in library.detect(noun, threshold=POSSIBLE).items():
            if boxes.times is None:
                sizes[path] = boxes.size
                found[path] += map(_Found, boxes.confidence.tolist(), [noun] * len(boxes), boxes.xyxy)
    photos = (_boxed(path, sizes[path], own) for path, own in found.items())
    return [photo for photo in photos if not photo.crowd.all()]


def _everyday_names(name: str) -> Iterator[str]:
    """A category's kinds at the basic level, such as dog and bus."""
    entry = entries()[name]
    if entry.basic or not entry.kinds:
        yield name
    else:
        for kind in entry.kinds:
            yield from _everyday_names(kind)


def _boxed(path: Path, size: tuple[int, int], found: list[_Found]) -> BoxedPhoto:
    found = sorted(found, key=lambda each: -each.confidence)
    xyxy = np.array([each.xyxy for each in found], float)
    is_repeat = np.tril(iou(xyxy, xyxy) > _SAME_OBJECT, -1).any(1)
    is_sure = np.array([each.confidence >= SURE for each in found]) & ~is_repeat
    nouns = np.array([each.noun for each in found])
    kept = np.isin(nouns, nouns[is_sure])
    return BoxedPhoto(path, *size, xyxy[kept], tuple(nouns[kept].tolist()), ~is_sure[kept])
