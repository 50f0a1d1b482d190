"""Detections drawn on a photo, and subjects drawn on a video."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.detection.detections import Detections
from devoid.detection.tracking import Subject
from devoid.media import Photo, draw_boxes
from devoid.media.drawing import PALETTE
from devoid.media.video import played
from devoid.scoring import Reason, Reasons

if TYPE_CHECKING:
    from PIL import Image

UNSURE_COLOUR = "#c4c7cc"
_VIDEO_SIDE = 1080  # pixels, about, of the shorter side


def label(reason: Reason) -> str:
    """A reason of a box in the words that are true of it: "no helmet 0.67", and not "helmet 0.33"."""
    if reason.wanted:
        return str(Reasons([reason]))
    negation = "no" if getattr(reason.node, "kind", "part") in ("part", "on") else "not"
    return f"{negation} {reason.name} {1 - reason.probability:.2f}"


def marked(photo: Photo, found: Detections, unsure: bool = False) -> Image.Image:
    """The photo with each box and its reason, and a key to the colours. Unsure boxes are grey."""
    marks: list[tuple[Any, str, str]] = []
    step = max(0.04 * (photo.width * photo.height) ** 0.5, 17)  # a little over a label's height
    for line, class_id in enumerate(np.unique(found.class_id), 1):
        marks.append(([0, line * step] * 2, found.texts[class_id], PALETTE[class_id % len(PALETTE)]))
    for part in filter(None, [found, found.unsure if unsure else None]):
        for box, score, class_id, reasons in zip(
            part.xyxy, part.confidence, part.class_id, part.reasons, strict=True
        ):
            # The first reason is the subject itself, which would only make a crowd's labels hide it.
            words = ", ".join(map(label, reasons.details[1:])) or f"{score:.2f}"
            if part is found:
                marks.append((box, words, PALETTE[class_id % len(PALETTE)]))
            else:
                marks.append((box, f"unsure: {words}", UNSURE_COLOUR))
    return draw_boxes(photo, [m[0] for m in marks], [m[1] for m in marks], [m[2] for m in marks])


def marked_video(
    path: Path, subjects: Sequence[Subject], texts: Sequence[str]
) -> Iterator[tuple[float, Image.Image]]:
    """Every frame with its time. Between two sightings, a box moves in a straight line."""
    for time, photo in played(path, _VIDEO_SIDE):
        marks: list[tuple[list[float], str, str]] = []
        for number, subject in enumerate(subjects, 1):
            if box := subject.box_at(time):
                is_sure = subject.outcome == "match"
                colour = PALETTE[texts.index(subject.text) % len(PALETTE)] if is_sure else UNSURE_COLOUR
                marks.append((box, f"{number}: {subject.text if is_sure else 'unsure'}", colour))
        yield time, draw_boxes(photo, [m[0] for m in marks], [m[1] for m in marks], [m[2] for m in marks])
