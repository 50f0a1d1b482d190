"""How much of each photo each labelled thing covers, from area labels or from boxes."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from devoid.datasets.annotations import BoxedPhoto, read_annotations
from devoid.datasets.tables import find_files, read_json

SPECK = 0.002  # an area label under this share of a photo is neither there nor absent


@dataclass(frozen=True)
class Shares:
    """`by_label` holds an array for each label, aligned with `files`. An absent thing has 0."""

    files: list[Path]
    by_label: dict[str, np.ndarray]
    boxed: list[BoxedPhoto] | None = None  # the same photos, if the labels are boxes

    def is_clear(self, share: np.ndarray) -> np.ndarray:
        return (share == 0) | (share >= SPECK) | (self.boxed is not None)


def read_shares(path: str | os.PathLike, images: str | os.PathLike) -> Shares:
    """Area labels are JSON: {"words": [WORD, ...], "photos": {FILE: {WORD: SHARE, ...}, ...}}.

    Any other file is read as boxes, and a label's share is that of its largest box.
    """
    data = read_json(path) if Path(path).suffix.lower() == ".json" and Path(path).is_file() else None
    if not isinstance(data, dict) or "words" not in data:
        return _of_boxes(read_annotations(path, images))
    try:
        photos = data["photos"]
        by_label = {
            word: np.array([float(each.get(word, 0)) for each in photos.values()]) for word in data["words"]
        }
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"{path}: area labels need `words`, and under `photos` a share for each word"
        ) from error
    if not all(((shares >= 0) & (shares <= 1.001)).all() for shares in by_label.values()):
        raise ValueError(f"{path}: a word's share of a photo is from 0 to 1; correct the others")
    return Shares(find_files(list(photos), images, path), by_label)


def _of_boxes(photos: list[BoxedPhoto]) -> Shares:
    by_label = {label: np.zeros(len(photos)) for label in sorted({each for p in photos for each in p.labels})}
    for row, photo in enumerate(photos):
        shares = (photo.xyxy[:, 2:] - photo.xyxy[:, :2]).prod(1) / (photo.width * photo.height)
        for label, share in zip(photo.labels, shares, strict=True):
            by_label[label][row] = max(by_label[label][row], share, 1e-9)
    return Shares([photo.file for photo in photos], by_label, photos)
