"""What `Detector` says of each labelled box: the second witness for worn things, parts and actions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from devoid.covand.journal import Journal
from devoid.covand.regions import Scene
from devoid.detection import Detector
from devoid.models import REGION_MODEL
from devoid.scoring.geometry import area, iou, shared

_SAME_OBJECT = 0.5  # the IoU of a found box with a labelled one
_SUBJECT = 0.3  # the probability below which a found box is not the thing, or is only a scrap of it
_PART = 0.1  # a confidence
_INSIDE, _LARGEST_PART = 0.7, 0.6  # shares of the part's area, and of its owner's


class Sightings:
    name = REGION_MODEL

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    def of(self, scene: Scene, noun: str, attributes: Sequence[str]) -> list[dict[str, float]]:
        """For each box of the scene, the probability of each attribute. It is empty if no `noun` is there."""
        texts = [
            f"{noun} {a}" if a.startswith(("with ", "wearing ")) else f"{noun} that is {a}"
            for a in attributes
        ]
        rows = self.journal.reply(self._key(scene, texts), lambda: self._probabilities(scene, texts))
        return [{a: p for a, p in zip(attributes, row, strict=True) if p >= 0} for row in rows]

    def shows(self, scene: Scene, part: str) -> list[bool]:
        """For each box of the scene, whether a head, or a face, lies in it."""

        def find() -> list[bool]:
            parts = self._detector.detect(scene.photo, part, threshold=_PART).xyxy
            is_inside = shared(scene.xyxy, parts) > _INSIDE * area(parts)
            return (is_inside & (area(parts) < _LARGEST_PART * area(scene.xyxy)[:, None])).any(1).tolist()

        return self.journal.reply(self._key(scene, [part]), find)

    def _key(self, scene: Scene, texts: list[str]) -> list[object]:
        return [self.name, scene.digest, scene.xyxy.round(1).tolist(), texts]

    def _probabilities(self, scene: Scene, texts: list[str]) -> list[list[float]]:
        """(boxes, texts), and -1 where no subject is found."""
        found = self._detector.detect(scene.photo, texts, threshold=0)
        subject, condition = np.reshape(
            [[[*r.values()][i] for i in (0, -1)] for r in found.reasons], (-1, 2)
        ).T
        is_on = (iou(scene.xyxy, found.xyxy) > _SAME_OBJECT) & (subject > _SUBJECT)
        table = np.full((len(scene.xyxy), len(texts)), -1.0)
        for box, on in enumerate(is_on):
            for row in sorted(
                np.flatnonzero(on), key=subject.__getitem__
            ):  # the likeliest subject comes last
                table[box, found.class_id[row]] = condition[row]
        return table.round(3).tolist()

    @cached_property
    def _detector(self) -> Detector:
        return Detector()
