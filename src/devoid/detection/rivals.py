"""One class for each object, where the descriptions exclude each other."""

from collections.abc import Sequence

import numpy as np

from devoid.query.lexicon import COLOURS
from devoid.scoring import Box, Claims
from devoid.scoring.claims import Some, conditions_of
from devoid.scoring.geometry import iou
from devoid.scoring.lessons import key_of

_SAME_OBJECT = 0.5  # the IoU of two boxes


def are_rivals(one: Claims, other: Claims) -> bool:
    """A car is no truck. A person without a helmet may also lack a vest, and a car is also a vehicle."""
    return all(_exclude_each_other(a, b) for a in one.subjects for b in other.subjects)


def _exclude_each_other(one: Some, other: Some) -> bool:
    a, b = one.thing.meaning, other.thing.meaning
    is_attached = [bool(each.worn or "part" in each.traits) for each in (a, b)]
    if is_attached[0] != is_attached[1]:  # a shirt can fill its wearer's box
        return False
    is_related = a == b or a.is_kind_of(b) or b.is_kind_of(a) or "role" in a.traits | b.traits
    if not is_related or (a.basic != b.basic and a.basic and b.basic):
        return True
    said = [{key_of(has): side for has, side in conditions_of(some)} for some in (one, other)]
    colours = [{has.name for has, side in conditions_of(some) if side} & COLOURS for some in (one, other)]
    is_denied = any(said[1].get(key) == (not side) for key, side in said[0].items())
    return is_denied or (all(colours) and colours[0].isdisjoint(colours[1]))


def one_class_each(objects: Sequence[Sequence[Box]], claims: Sequence[Claims]) -> list[list[Box]]:
    """Each description's boxes, without those that a better box of a rival, or of its own, has taken."""
    rivals = np.array([[a is b or are_rivals(a, b) for b in claims] for a in claims])
    every = [(number, box) for number, own in enumerate(objects) for box in own]
    every.sort(key=lambda each: (not each[1].matches, -each[1].confidence))
    numbers = np.array([number for number, _ in every], int)
    boxes = np.reshape([box.xyxy for _, box in every], (-1, 4))
    clashes = (iou(boxes, boxes) > _SAME_OBJECT) & rivals[numbers][:, numbers]
    kept = np.zeros(len(every), bool)
    for row in range(len(every)):
        kept[row] = not clashes[row, kept].any()
    return [
        [box for (n, box), stays in zip(every, kept, strict=True) if stays and n == own]
        for own in range(len(objects))
    ]
