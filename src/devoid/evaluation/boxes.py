"""Detection benchmarks in COCO's format: the true boxes, what is asked of each photo, and predictions."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from devoid.datasets.annotations import BoxedPhoto, plain_id, read_coco
from devoid.datasets.tables import at, read_json
from devoid.system import write_atomically

LOADED_THRESHOLD = 0.3


@dataclass(frozen=True, eq=False)
class Boxes:
    """Aligned arrays. `record` and `text` index a benchmark's records and texts.

    `flag` marks a true box that is ignored (iscrowd), or a prediction that the default threshold accepts.
    """

    record: np.ndarray
    text: np.ndarray
    xyxy: np.ndarray
    score: np.ndarray
    flag: np.ndarray

    def __len__(self) -> int:
        return len(self.record)

    def __getitem__(self, rows: np.ndarray) -> Boxes:
        return Boxes(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[float]]) -> Boxes:
        """From (record, text, x0, y0, x1, y1, score, flag) for each box."""
        table = np.array(rows if isinstance(rows, np.ndarray) else list(rows), float).reshape(-1, 8)
        record, text = table[:, :2].T.astype(np.int64)
        return cls(record, text, table[:, 2:6].copy(), table[:, 6].copy(), table[:, 7] > 0)

    def accepting(self, threshold: float | None) -> Boxes:
        """The same predictions, accepted from another threshold on, if one is given."""
        return self if threshold is None else replace(self, flag=self.score >= threshold)

    def within(self, whole: Benchmark, part: Benchmark) -> Boxes:
        """The boxes of a part of the benchmark, numbered as that part's records are."""
        numbers = {key: number for number, key in enumerate(part.records)}
        record = np.array([numbers.get(key, -1) for key in whole.records])[self.record]
        return replace(self, record=record)[record >= 0]

    @property
    def xywh(self) -> np.ndarray:
        return np.hstack([self.xyxy[:, :2], self.xyxy[:, 2:] - self.xyxy[:, :2]])


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A photo may have several records. `asked[record]` indexes the texts that it is queried with."""

    records: dict[str, BoxedPhoto]  # by image id
    categories: dict[str, str]  # each category id's text
    texts: tuple[str, ...]
    asked: tuple[tuple[int, ...], ...]

    @property
    def truth(self) -> Boxes:
        index = {text: number for number, text in enumerate(self.texts)}
        return Boxes.from_rows(
            (record, index[label], *box, 1, crowd)
            for record, photo in enumerate(self.records.values())
            for box, label, crowd in zip(photo.xyxy, photo.labels, photo.crowd, strict=True)
        )

    @property
    def files(self) -> dict[Path, list[int]]:
        """Each photo's records."""
        files: dict[Path, list[int]] = {}
        for record, photo in enumerate(self.records.values()):
            files.setdefault(photo.file, []).append(record)
        return files

    @property
    def unasked(self) -> int:
        """How many true boxes have a description that their record is not asked."""
        truth = self.truth
        pairs = zip(truth.record[~truth.flag].tolist(), truth.text[~truth.flag].tolist(), strict=True)
        return sum(text not in self.asked[record] for record, text in pairs)

    def first(self, photos: int | None) -> Benchmark:
        """Only the records of the first few photos."""
        kept = sorted(record for records in list(self.files.values())[:photos] for record in records)
        items = list(self.records.items())
        return replace(self, records=dict(items[i] for i in kept), asked=tuple(self.asked[i] for i in kept))


def read_benchmark(
    path: str | os.PathLike,
    folder: str | os.PathLike | None = None,
    groups: str | os.PathLike | None = None,
    ask_all: bool = False,
) -> Benchmark:
    """An OVDEval, D³ or COCO file. Without a folder, files stay as named.

    A record is asked its own `text` and `neg_text`, or with D³'s `groups` its group's descriptions.
    Where the file has neither, or with `ask_all`, it is asked every category.
    """
    records, categories = read_coco(Path(path), Path(folder) if folder else None)
    own = [[phrase.text for phrase in photo.phrases] for photo in records.values()]
    texts = tuple(dict.fromkeys([*categories.values(), *(text for each in own for text in each)]))
    index = {text: number for number, text in enumerate(texts)}
    if groups:
        own = _by_group(Path(groups), list(records), categories)
    if ask_all or not any(own):
        asked = (tuple(range(len(set(categories.values())))),) * len(records)
    elif not all(own):
        key = next(key for key, each in zip(records, own, strict=True) if not each)
        raise ValueError(f"{groups or path}: image {key} has no descriptions to be asked; add them")
    else:
        asked = tuple(tuple(dict.fromkeys(index[text] for text in each)) for each in own)
    return Benchmark(records, categories, texts, asked)


def _by_group(path: Path, images: list[str], categories: dict[str, str]) -> list[list[str]]:
    data = read_json(path)
    asked: dict[str, list[str]] = {}
    with at(path):
        for group in data.values() if isinstance(data, dict) else data:
            # The presence and absence files each lack the other's descriptions.
            texts = [categories[key] for key in map(plain_id, group["inner_sent_id"]) if key in categories]
            asked |= dict.fromkeys(map(plain_id, group["img_id"]), texts)
    return [asked.get(image, []) for image in images]


def read_predictions(path: str | os.PathLike, benchmark: Benchmark) -> Boxes:
    """A COCO results list. A box without `accepted` is accepted from a score of `LOADED_THRESHOLD` on."""
    data = read_json(path)
    if not isinstance(data, list):
        raise ValueError(f"{path}: this is no COCO results list; name a JSON list of boxes with scores")
    records = {key: number for number, key in enumerate(benchmark.records)}
    index = {text: number for number, text in enumerate(benchmark.texts)}
    rows = np.empty((len(data), 8))
    for number, box in enumerate(data):
        with at(f"{path}, box {number}"):
            if (image := plain_id(box["image_id"])) not in records:
                raise ValueError(f"its image_id, {image}, is not in the annotations; name the right files")
            x, y, width, height = map(float, box["bbox"])
            score = float(box["score"])
            if not np.isfinite([x, y, width, height, score]).all() or min(width, height) < 0:
                raise ValueError("its bbox or score is impossible; write [x, y, width, height] and a number")
            # D³ scores one list against three files, so other categories are left out, as COCO does.
            text = index.get(benchmark.categories.get(plain_id(box["category_id"]), box.get("text")), -1)
            accepted = box.get("accepted", score >= LOADED_THRESHOLD)
            rows[number] = records[image], text, x, y, x + width, y + height, score, accepted
    if len(rows) and (rows[:, 1] < 0).all():
        raise ValueError(f"{path}: none of its category ids is in the annotations; name the right files")
    return Boxes.from_rows(rows[rows[:, 1] >= 0])


def write_predictions(path: str | os.PathLike, benchmark: Benchmark, found: Boxes) -> None:
    """A COCO results list, with `accepted` added. A text that is no category gets id -1, and `text`."""

    def number(key: str) -> int | str:
        return int(key) if key.isdecimal() and str(int(key)) == key else key

    images = [number(key) for key in benchmark.records]
    ids = {text: {"category_id": number(key)} for key, text in reversed(benchmark.categories.items())}
    named = [ids.get(text, {"category_id": -1, "text": text}) for text in benchmark.texts]
    lines = (
        json.dumps(
            {"image_id": images[record], **named[text]}
            | {"bbox": box.round(3).tolist(), "score": float(score), "accepted": bool(flag)}
        )
        for record, text, box, score, flag in zip(
            found.record, found.text, found.xywh, found.score, found.flag, strict=True
        )
    )
    write_atomically(Path(path).absolute(), ("[\n" + ",\n".join(lines) + "\n]\n").encode())
