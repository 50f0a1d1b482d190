"""Evidence from a large still: the whole photo, and overlapping tiles in which small things stay visible."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from devoid.detection.observer import Observer
from devoid.media import Photo
from devoid.models.runtime import in_parallel
from devoid.scoring import Evidence, RegionEvidence

REGIONS = 192  # kept from each view of the photo
LARGEST_SIDE = 3000  # to decode at; tiles and crops gain nothing from more
_MOST_TILES = 6
_OVERLAP = 0.2


def tiles(width: int, height: int, side: int) -> np.ndarray:
    """Tiles as xyxy from 0 to 1, or none if the model's own `side` loses little of this photo."""
    length = max(1.6 * side, math.sqrt(width * height / _MOST_TILES), max(width, height) / (2 * _MOST_TILES))
    counts = [max(1, round(extent / length)) for extent in (width, height)]
    if counts == [1, 1]:
        return np.empty((0, 4), np.float32)
    sizes = [1 / (count - (count - 1) * _OVERLAP) for count in counts]
    lefts, tops = (np.linspace(0, 1 - size, count) for size, count in zip(sizes, counts, strict=True))
    return np.array([[x, y, x + sizes[0], y + sizes[1]] for y in tops for x in lefts], np.float32)


def survey(observer: Observer, photo: Photo) -> Evidence:
    frames = tiles(photo.width, photo.height, observer.regions.spec.framing.side)
    views = [
        photo,
        *(photo.crop(frame * [photo.width, photo.height, photo.width, photo.height]) for frame in frames),
    ]
    jobs = [(look, view) for look in (observer.regions.regions, observer.photos.look) for view in views]
    seen: list[Any] = list(in_parallel(lambda job: job[0](job[1]), jobs))
    looks = seen[len(views) :]
    parts = [observer.select(look, found, REGIONS) for look, found in zip(looks, seen, strict=False)]
    parts[1:] = map(_placed, parts[1:], frames)
    joined = (
        np.concatenate([getattr(part, field.name) for part in parts], 1) for field in fields(RegionEvidence)
    )
    return Evidence(looks[0].vector[None], RegionEvidence(*joined))


def _placed(regions: RegionEvidence, frame: np.ndarray) -> RegionEvidence:
    """A tile's regions in the photo's coordinates, without those that the tile's inner edges cut."""
    boxes = regions.boxes[0]
    inner = np.abs(frame - [0, 0, 1, 1]) > 1e-4
    whole = ~((np.abs(boxes - [0, 0, 1, 1]) < 0.02) & inner).any(1)
    moved = replace(regions, boxes=regions.boxes * np.tile(frame[2:] - frame[:2], 2) + np.tile(frame[:2], 2))
    return RegionEvidence(*(getattr(moved, field.name)[:, whole] for field in fields(RegionEvidence)))
