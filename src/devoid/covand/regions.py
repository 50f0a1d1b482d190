"""Which boxes of a photo get captions, and the pictures of them that a model sees."""

from __future__ import annotations

import hashlib
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from devoid.datasets.annotations import BoxedPhoto
from devoid.media import MediaError, Photo, draw_boxes, draw_letters, read_photo
from devoid.scoring.geometry import area

MAX_INSTANCES = 5
BACKGROUND = 0.85  # of the photo's area
SMALLEST_SIDE, SMALLEST_AREA = 32, 56 * 56  # pixels; attributes cannot be seen in less
_READ_SIDE = 1536


class Scene:
    """A boxed photo, whose file is read when it is first needed."""

    def __init__(self, boxed: BoxedPhoto, name: str) -> None:
        self.boxed, self.name = boxed, name
        self.xyxy = boxed.xyxy.clip(0, [boxed.width, boxed.height] * 2)
        # Flickr30k Entities gives a box a phrase and a broader type; elsewhere the label is both.
        kinds = {box: phrase.kind for phrase in boxed.phrases if phrase.kind for box in phrase.boxes}
        self.types = [kinds.get(box, label) for box, label in enumerate(boxed.labels)]
        self.nouns = [_noun(label) for label in boxed.labels]
        shared = {box for p in boxed.phrases if p.kind and len(p.boxes) > 1 for box in p.boxes}
        self.single = [
            box not in shared and not boxed.crowd[box] and kind not in ("scene", "notvisual")
            for box, kind in enumerate(self.types)
        ]

    @cached_property
    def digest(self) -> str:
        with self.boxed.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def photo(self) -> Photo:
        return _recent_photo(self)

    def is_legible(self, box: int) -> bool:
        size = self.xyxy[box, 2:] - self.xyxy[box, :2]
        return bool(size.min() >= SMALLEST_SIDE and size.prod() >= SMALLEST_AREA)


@lru_cache(maxsize=4)
def _recent_photo(scene: Scene) -> Photo:
    return read_sized(scene.boxed.file, scene.boxed.width, scene.boxed.height)


@dataclass(frozen=True)
class Region:
    """A target box and the `others` of its type, apart from those `ignored` as tiny or as a crowd."""

    scene: Scene
    index: int
    others: tuple[int, ...]
    ignored: tuple[int, ...] = ()

    @property
    def noun(self) -> str:
        return self.scene.nouns[self.index]

    @property
    def box(self) -> np.ndarray:
        return self.scene.xyxy[self.index]

    @property
    def letters(self) -> list[str]:
        return list(ascii_uppercase[: len(self.others)])

    @property
    def key(self) -> list[object]:
        """What an answer about this region depends on."""
        return [self.scene.digest, self.scene.xyxy[[self.index, *self.others]].round(1).tolist()]

    def marked(self) -> Photo:
        return marked(self.scene.photo, self.box)

    def lettered(self) -> Photo:
        """The target in a red box without a letter, and the others in red boxes with theirs."""
        photo = self.marked()
        image = draw_letters(photo, self.scene.xyxy[list(self.others)], self.letters)
        return Photo(np.asarray(image), photo.width, photo.height)


def marked(photo: Photo, box: object) -> Photo:
    return Photo(np.asarray(draw_boxes(photo, np.array([box]), colours=["red"])), photo.width, photo.height)


def read_sized(file: Path, width: int, height: int) -> Photo:
    """A photo at the size that its labels give. One of another shape was turned or cut since."""
    photo = read_photo(file, _READ_SIDE)
    if abs(np.log(photo.width * height / (photo.height * width))) > 0.03:
        raise MediaError(f"it is {photo.width} x {photo.height} upright, but labelled as {width} x {height}")
    return Photo(photo.pixels, width, height)


def choose(scene: Scene, count: int, seed: int) -> list[Region]:
    """Up to `count` seeded regions, drawn by area. Those with a rival of their type come first."""
    rng = random.Random(f"{seed} {scene.name}")

    def turn(region: Region) -> tuple[bool, float]:
        return not region.others, rng.expovariate(float(area(region.box)))

    return sorted(_eligible(scene), key=turn)[:count]


def _eligible(scene: Scene) -> Iterator[Region]:
    by_type: dict[str, list[int]] = {}
    for index, kind in enumerate(scene.types):
        by_type.setdefault(kind, []).append(index)
    largest = BACKGROUND * scene.boxed.width * scene.boxed.height
    for boxes in by_type.values():
        clear = [box for box in boxes if scene.is_legible(box) and not scene.boxed.crowd[box]]
        if len(clear) <= MAX_INSTANCES:
            ignored = tuple(box for box in boxes if box not in clear)
            for index in clear:
                if scene.single[index] and area(scene.xyxy[index]) <= largest:
                    yield Region(scene, index, tuple(box for box in clear if box != index), ignored)


def _noun(label: str) -> str:
    words = " ".join(label.lower().replace("_", " ").split())
    return re.sub(r"^(an?|the|one|another|his|her|their|its) ", "", words)
