"""Detections as COCO and YOLO labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from devoid.detection.detections import Detections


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


def data_yaml(texts: Sequence[str]) -> str:
    """Trainers find each photo's labels by putting `labels` in the place of `images` in its path."""
    import yaml

    names = [" ".join(text.encode(errors="replace").decode().split()) for text in texts]
    fields = {"train": "images", "val": "images", "nc": len(names), "names": names}
    note = (
        "# Model-labelled by devoid. To measure a model, point `val` at photos that a person has checked.\n"
    )
    return note + yaml.safe_dump(fields, sort_keys=False)


def names_in(path: Path) -> list[str] | None:
    """The classes of a data.yaml, if it is one."""
    import yaml

    try:
        names = yaml.safe_load(path.read_bytes())["names"]
        return [names[number] for number in range(len(names))]
    except (yaml.YAMLError, LookupError, TypeError):
        return None
