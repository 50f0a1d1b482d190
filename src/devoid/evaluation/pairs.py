"""Questions with two captions: a true one against its foil, or against its own polarity flip."""

import os
from collections.abc import Iterable
from pathlib import Path

from devoid.datasets.annotations import read_annotations
from devoid.datasets.tables import Row, at, find_files, read_json, read_table
from devoid.evaluation.captions import CAPTION_COLUMNS, CAPTION_LISTS, PHOTO_COLUMNS, read_captions
from devoid.evaluation.choice import Question
from devoid.evaluation.methods import read
from devoid.media import read_photo
from devoid.query import MAX_LENGTH, flip

_TRUE = ("caption", "true_caption")
_FALSE = ("foil", "negative_caption", "negated_caption", "false_caption")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")

Statement = tuple[Path, str, tuple[float, ...] | None]  # a text that is true of a photo or of a box in it


def _question(file: Path, true: str, false: str, box: tuple[float, ...] | None = None) -> Question:
    return Question(file, (true, false), 0, "negated" if read(true).unwanted else "affirmative", box)


def _files(names: list[str], folder: str | os.PathLike | None, path: str | os.PathLike) -> list[Path]:
    return find_files(names, folder, path) if folder else [Path(name) for name in names]


def _box(row: Row) -> tuple[float, ...] | None:
    if not any(row[corner] for corner in _CORNERS):
        return None
    x0, y0, x1, y1 = box = tuple(map(row.decimal, _CORNERS))
    if x1 <= x0 or y1 <= y0:
        raise row.error("the region has no size; write xmin, ymin, xmax and ymax in pixels")
    if max(box) <= 1:
        raise row.error("the region is at most one pixel; write its corners in pixels, not as shares")
    return box


def read_valse(path: str | os.PathLike) -> list[tuple[str, str, str]]:
    """The file, caption and foil of each record that at least two of VALSE's three voters found valid."""
    data, records = read_json(path), []
    if not isinstance(data, dict):
        raise ValueError(f"{path}: this is not VALSE's JSON, which holds a record for each id")
    for key, record in data.items():
        with at(f"{path}, record {key}"):
            texts = record["image_file"].strip(), record["caption"].strip(), record["foil"].strip()
            if not all(texts):
                raise ValueError("its image_file, caption or foil is empty; fill it in")
            if float(record.get("mturk", {"caption": 3})["caption"]) >= 2:
                records.append(texts)
    if not records:
        raise ValueError(f"{path}: there is no valid record in it")
    return records


def read_pairs(path: str | os.PathLike, folder: str | os.PathLike | None) -> list[Question]:
    """VALSE's JSON, or a table of photo, `caption` and `foil`, with a region's corners if it has them."""
    if Path(path).suffix.lower() == ".json":
        records = read_valse(path)
        files = _files([name for name, _, _ in records], folder, path)
        return [_question(file, true, false) for file, (_, true, false) in zip(files, records, strict=True)]
    rows = read_table(path, [PHOTO_COLUMNS, _TRUE, _FALSE], _CORNERS)
    photo, true, false = (rows[0].column(names) for names in (PHOTO_COLUMNS, _TRUE, _FALSE))
    files = _files([row.text(photo) for row in rows], folder, path)
    return [
        _question(file, row.text(true), row.text(false), _box(row))
        for file, row in zip(files, rows, strict=True)
    ]


def read_statements(path: str | os.PathLike, folder: str | os.PathLike | None) -> list[Statement]:
    """Any caption file's captions. In a table, each may have a region."""
    if Path(path).suffix.lower() in (".csv", ".tsv"):
        rows = read_table(path, [PHOTO_COLUMNS, CAPTION_COLUMNS], _CORNERS)
        photo, caption = rows[0].column(PHOTO_COLUMNS), rows[0].column(CAPTION_COLUMNS)
        if caption not in CAPTION_LISTS:
            files = _files([row.text(photo) for row in rows], folder, path)
            return [(file, row.text(caption), _box(row)) for file, row in zip(files, rows, strict=True)]
    return [(file, text, None) for file, texts in read_captions(path, folder).items() for text in texts]


def read_regions(path: str | os.PathLike, folder: str | os.PathLike) -> list[Statement]:
    """Each labelled box with its label, in the pixels of the photo as it is now."""
    statements: list[Statement] = []
    for photo in read_annotations(path, folder):
        actual = read_photo(photo.file, side=32)
        boxes = photo.xyxy * ([actual.width / photo.width, actual.height / photo.height] * 2)
        statements += [
            (photo.file, label, tuple(box))
            for box, label, crowd in zip(boxes.tolist(), photo.labels, photo.crowd, strict=True)
            if not crowd
        ]
    return statements


def flipped(statements: Iterable[Statement]) -> list[Question]:
    """Each statement against its contradiction. One that no rule can flip is left out."""
    return [
        _question(file, text, false, box)
        for file, text, box in statements
        if text and (false := flip(text[:MAX_LENGTH]))
    ]
