"""Detections as marked pictures and as COCO and YOLO labels."""

from __future__ import annotations

import json
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.detection.detections import Detections
from devoid.media import Photo, draw_boxes, is_video, save_picture
from devoid.media.drawing import PALETTE
from devoid.media.saving import PICTURE_FORMATS, is_ours
from devoid.scoring import Reason, Reasons
from devoid.system import write_atomically

if TYPE_CHECKING:
    from PIL import Image

FORMATS = ("pictures", "coco", "yolo")
UNSURE_COLOUR = "#c4c7cc"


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


def coco(results: Mapping[Any, Detections], texts: Sequence[str] = ()) -> dict[str, Any]:
    """A COCO data set from {path: Detections}: a record for each photo or frame, a category for each text."""
    names = dict.fromkeys([*texts, *(text for found in results.values() for text in found.texts)])
    categories = {text: number for number, text in enumerate(names, 1)}
    images: list[dict[str, Any]] = []
    boxes: list[dict[str, Any]] = []
    frames = [
        (path, found.at(time))
        for path, found in results.items()
        for time in dict.fromkeys([found.time, *found.seconds])
    ]
    for path, found in frames:
        image = {"id": len(images) + 1, "file_name": Path(path).as_posix()}
        image |= {"width": int(found.size[0]), "height": int(found.size[1])}
        images.append(image if found.time is None else image | {"time": float(found.time)})
        for (x0, y0, x1, y1), score, class_id in zip(
            _inside(found).tolist(), found.confidence.tolist(), found.class_id, strict=True
        ):
            boxes.append(
                {
                    "id": len(boxes) + 1,
                    "image_id": image["id"],
                    "category_id": categories[found.texts[class_id]],
                    "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
                    "area": round((x1 - x0) * (y1 - y0), 2),
                    "iscrowd": 0,
                    "score": round(score, 4),
                }
            )
    return {
        "info": {"description": "Model-labelled by devoid"},
        "licenses": [],
        "images": images,
        "annotations": boxes,
        "categories": [{"id": id_, "name": text, "supercategory": ""} for text, id_ in categories.items()],
    }


def yolo(found: Detections) -> str:
    """One photo's label file: class, centre and size, from 0 to 1."""
    low, high = np.split(_inside(found) / (found.size * 2), 2, axis=1)
    rows = zip(found.class_id, np.hstack([(low + high) / 2, high - low]), strict=True)
    return "".join(f"{class_id} {' '.join(f'{value:.6f}' for value in row)}\n" for class_id, row in rows)


def _inside(found: Detections) -> np.ndarray:
    return found.xyxy.astype(float).clip(0, found.size * 2)


class Outputs:
    """The files of one run, all named and checked before any work is done.

    `inputs` maps each photo or video to the relative path that its outputs mirror.
    """

    def __init__(
        self,
        folder: Path,
        inputs: Mapping[Path, Path],
        texts: Sequence[str],
        formats: Collection[str] = ("pictures",),
        overwrite: bool = False,
    ) -> None:
        self.folder, self.inputs, self.texts, self.overwrite = folder, inputs, texts, overwrite
        self.results: dict[Path, Detections] = {}
        self.pictures = _picture_names(inputs) if "pictures" in formats else {}
        self.labels = _label_names(inputs) if "yolo" in formats else {}
        self.coco = folder / "annotations.json" if "coco" in formats else None
        self.classes = "".join(" ".join(text.split()) + "\n" for text in texts).encode(errors="replace")
        for source, name in self.pictures.items():
            path = folder / name
            if path.exists() and not (path.is_dir() if is_video(source) else is_ours(path)):
                raise FileExistsError(f"{path}: devoid did not draw this file; choose another --out folder")
        files = [folder / name for name in self.labels.values()] + ([self.coco] if self.coco else [])
        for path in files + [folder / "classes.txt"] * self._needs_classes():
            if os.path.lexists(path) and not overwrite:
                raise FileExistsError(f"{path}: labels are there already; add --overwrite or change --out")
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, source: Path, photo: Photo, found: Detections, unsure: bool = False) -> None:
        """Save one photo's or frame's picture, and keep a photo's boxes for `finish`. Threads may call it."""
        if self.pictures:
            path = self.folder / self.pictures[source]
            frame = "" if found.time is None else f"{found.time:09.3f}s.jpg"
            save_picture(marked(photo, found, unsure), path / frame)
        if found.time is None and (self.labels or self.coco):
            self.results[source] = found

    def finish(self) -> None:
        """Write the labels. A run that is cut short leaves none, so it can simply be repeated."""
        done = [source for source in self.inputs if source in self.results]
        if done and self.coco:
            data = coco({self.inputs[source]: self.results[source] for source in done}, self.texts)
            self._write(self.coco, json.dumps(data).encode())
        if done and self.labels:
            if self._needs_classes():
                self._write(self.folder / "classes.txt", self.classes)
            for source in done:
                self._write(self.folder / self.labels[source], yolo(self.results[source]).encode())

    def _needs_classes(self) -> bool:
        path = self.folder / "classes.txt"
        return bool(self.labels) and not (path.is_file() and path.read_bytes() == self.classes)

    def _write(self, path: Path, content: bytes) -> None:
        if os.path.lexists(path) and not self.overwrite:
            raise FileExistsError(f"{path}: labels appeared here during the run; they are left as they are")
        write_atomically(path, content)


def _picture_names(inputs: Mapping[Path, Path]) -> dict[Path, Path]:
    """A photo keeps its name, plus .jpg if its format is not written. A video's name becomes a folder."""
    return _distinct(
        {
            source: name if name.suffix.lower() in PICTURE_FORMATS or is_video(name) else Path(f"{name}.jpg")
            for source, name in inputs.items()
        }
    )


def _label_names(inputs: Mapping[Path, Path]) -> dict[Path, Path]:
    """YOLO pairs files by their stems, so only photos that share one keep their suffixes."""
    photos = {source: name for source, name in inputs.items() if not is_video(name)}
    stems = Counter(_folded(name.with_suffix("")) for name in photos.values())
    labels = {}
    for source, name in photos.items():
        stem = name.with_suffix("")
        labels[source] = Path("labels", f"{name if stems[_folded(stem)] > 1 else stem}.txt")
    return _distinct(labels)


def _distinct(names: dict[Path, Path]) -> dict[Path, Path]:
    """Number the names that a file system could take for an earlier one."""
    wanted, taken, result = set(map(_folded, names.values())), set(), {}
    for source, name in names.items():
        free, number = name, 1
        while _folded(free) in taken or (number > 1 and _folded(free) in wanted):
            number += 1
            free = name.with_stem(f"{name.stem}-{number}")
        taken.add(_folded(free))
        result[source] = free
    return result


def _folded(name: Path) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
