"""`Pair`, and the folder that holds a data set of them."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from devoid.datasets.tables import read_json, read_text

VERSION = 2  # version 1 has no ignored boxes
PAIRS, MANIFEST = "pairs.jsonl", "dataset.json"
SPLITS = ("small", "medium", "large")  # each holds those before it

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Pair:
    """Two negated captions for one box. Boxes are xyxy pixels of the upright photo, `width` by `height`.

    `positive_caption` is true of `box`: it denies `positive_attribute`, which is absent. `negative_caption`
    is false of `box`: it denies `negative_attribute`, which is present. `other_boxes` are rivals of the type,
    of which the true caption is false, and `negative_boxes` those of them that the false caption fits.
    `ignored_boxes` are the rest of the type, about which the pair says nothing.
    """

    id: str
    photo: Path
    width: int
    height: int
    box: Box
    phrase: str
    present_attributes: tuple[str, ...]
    absent_attributes: tuple[str, ...]
    positive_caption: str
    positive_attribute: str
    negative_caption: str
    negative_attribute: str
    negative_boxes: tuple[Box, ...]
    other_boxes: tuple[Box, ...]
    split: str  # the smallest that holds it
    model: str
    ignored_boxes: tuple[Box, ...] = ()

    def row(self, images: Path) -> dict[str, Any]:
        return vars(self) | {"photo": self.photo.relative_to(images).as_posix()}


def in_split(pairs: list[Pair], split: str | None) -> list[Pair]:
    if split not in (None, *SPLITS):
        raise ValueError(f"there is no split {split!r}; choose {', '.join(SPLITS)}")
    return [pair for pair in pairs if split is None or SPLITS.index(pair.split) <= SPLITS.index(split)]


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise FileNotFoundError(f"{folder}: there is no {MANIFEST}; name a folder from `devoid covand build`")
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("images"), str):
        raise ValueError(f'{path}: "images" is missing; set it to the folder of photos')
    if manifest.get("version") not in (1, VERSION):
        raise ValueError(f"{path}: its version is {manifest.get('version')!r}, not {VERSION}; upgrade devoid")
    return manifest


def read_pairs(folder: str | os.PathLike, split: str | None = None) -> list[Pair]:
    """The pairs of a built data set, or of one split. `folder` may also be a .jsonl file inside it."""
    path = Path(folder).expanduser()
    path = path if path.is_file() and path.name != MANIFEST else _folder(path) / PAIRS
    images = path.parent / Path(read_manifest(path.parent)["images"]).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path}: the build has not finished; run `devoid covand build` again")
    pairs: dict[str, Pair] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                pair = _pair(json.loads(line), images)
                if pairs.setdefault(pair.id, pair) != pair:
                    raise ValueError(f"the id {pair.id!r} is used twice; give each pair its own")
        except (json.JSONDecodeError, RecursionError):
            raise ValueError(f"{path}, line {number}: this is not JSON; write one pair a line") from None
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    return in_split(list(pairs.values()), split)


def _folder(path: Path) -> Path:
    return path.parent if path.is_file() else path


def _pair(row: Any, images: Path) -> Pair:
    if not isinstance(row, dict):
        raise ValueError("this is no pair; write one JSON object a line")
    values, row = {}, {"ignored_boxes": []} | row
    for field in fields(Pair):
        read, wanted = _READERS[str(field.type)]
        try:
            values[field.name] = read(row[field.name])
        except KeyError:
            raise ValueError(f"{field.name} is missing; add it") from None
        except (TypeError, ValueError):
            raise ValueError(f"{field.name} is {str(row[field.name])[:60]!r}; write {wanted}") from None
    if values["split"] not in SPLITS:
        raise ValueError(f"split is {values['split']!r}; write {', '.join(SPLITS)}")
    return Pair(**values | {"id": row["id"], "photo": images / values["photo"]})


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError
    return value


def _size(value: Any) -> int:
    if not float(value) >= 1:
        raise ValueError
    return round(float(value))


def _each(read: Any, values: Any) -> tuple:
    if not isinstance(values, list):
        raise TypeError
    return tuple(map(read, values))


def _box(value: Any) -> Box:
    x0, y0, x1, y1 = _each(float, value)
    if not (x0 <= x1 and y0 <= y1 and math.isfinite(x0 + y0 + x1 + y1)):
        raise ValueError
    return x0, y0, x1, y1


_READERS: dict[str, tuple[Any, str]] = {
    "str": (lambda value: " ".join(_text(value).split()), "some text"),
    "Path": (_text, "the photo's path"),
    "int": (_size, "a number of pixels"),
    "Box": (_box, "[x0, y0, x1, y1]"),
    "tuple[str, ...]": (lambda values: _each(_text, values), "a list of texts"),
    "tuple[Box, ...]": (lambda values: _each(_box, values), "a list of [x0, y0, x1, y1]"),
}
