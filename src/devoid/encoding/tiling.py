"""Evidence from a large still: the whole photo, and overlapping tiles in which small things stay visible."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from devoid.encoding.pair import ModelPair
from devoid.encoding.photos import describe
from devoid.media import Photo
from devoid.scoring import CloserLook, Evidence, RegionEvidence
from devoid.system import in_parallel

REGIONS = 192  # kept from each view of the photo
LARGEST_SIDE = 3000  # to decode at; tiles and crops gain nothing from more
_MOST_TILES = 6
_OVERLAP = 0.2
_BY_REGION = [field.name for field in fields(RegionEvidence) if field.name != "rival_cosines"]


def tiles(width: int, height: int, side: int) -> np.ndarray:
    """Tiles as xyxy from 0 to 1, or none if the model's own `side` loses little of this photo."""
    length = max(1.6 * side, math.sqrt(width * height / _MOST_TILES), max(width, height) / (2 * _MOST_TILES))
    counts = [max(1, round(extent / length)) for extent in (width, height)]
    if counts == [1, 1]:
        return np.empty((0, 4), np.float32)
    sizes = [1 / (count - (count - 1) * _OVERLAP) for count in counts]
    lefts, tops = (np.linspace(0, 1 - size, count) for size, count in zip(sizes, counts, strict=True))
    return np.array([[x, y, x + sizes[0], y + sizes[1]] for y in tops for x in lefts], np.float32)


def survey(models: ModelPair, photo: Photo) -> Evidence:
    frames = tiles(photo.width, photo.height, models.regions.spec.framing.side)
    views = [photo, *(photo.crop(photo.in_pixels(frame)) for frame in frames)]
    jobs = [(encode, view) for encode in (models.regions.regions, models.photos.features) for view in views]
    seen: list[Any] = list(in_parallel(lambda job: job[0](job[1]), jobs))
    features = seen[len(views) :]
    parts = [describe(models, own, found, REGIONS) for own, found in zip(features, seen, strict=False)]
    parts[1:] = map(_placed, parts[1:], frames)
    joined = {name: np.concatenate([getattr(part, name) for part in parts], 1) for name in _BY_REGION}
    return Evidence(
        features[0].embedding[None],
        replace(parts[0], **joined),
        closer=CloserLook(zoom=math.sqrt(len(frames) or 1)),
    )


def _placed(regions: RegionEvidence, frame: np.ndarray) -> RegionEvidence:
    """A tile's regions in the photo's coordinates, without those that the tile's inner edges cut."""
    boxes = regions.boxes[0]
    inner = np.abs(frame - [0, 0, 1, 1]) > 1e-4
    whole = ~((np.abs(boxes - [0, 0, 1, 1]) < 0.02) & inner).any(1)
    moved = replace(regions, boxes=regions.boxes * np.tile(frame[2:] - frame[:2], 2) + np.tile(frame[:2], 2))
    return replace(moved, **{name: getattr(moved, name)[:, whole] for name in _BY_REGION})
