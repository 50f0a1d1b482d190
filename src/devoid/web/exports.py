"""Results as files."""

import io
import json
import os
from pathlib import Path

import numpy as np

from devoid.detection import Detections, outputs
from devoid.library.rows import RowWriter, printable
from devoid.query import parse
from devoid.web.finding import Finder
from devoid.web.schema import Export, Item

FILES = {
    "paths": ("devoid-paths.txt", "text/plain"),
    "csv": ("devoid-results.csv", "text/csv"),
    "coco": ("devoid-coco.json", "application/json"),
}
Rows = list[tuple[Path, Item]]


def write(finder: Finder, export: Export) -> bytes:
    objects = export.view == "objects"
    results = finder.objects(export.q, export.top) if objects else finder.photos(export, export.top)
    rows = [(finder.gallery.entry(item.id).path, item) for item in results.items]
    if export.format == "coco":
        return _coco(finder, export, rows)
    return _csv(rows, objects) if export.format == "csv" else _paths(rows)


def _paths(rows: Rows) -> bytes:
    """A line break inside a name is spelled out, or the rest of the name would pass for another file."""
    names = dict.fromkeys(str(path) for path, _ in rows)
    return b"".join(os.fsencode(n if n.splitlines() == [n] else printable(n)) + b"\n" for n in names)


def _csv(rows: Rows, objects: bool) -> bytes:
    corners = ["x0", "y0", "x1", "y1"] if objects else []
    concepts = dict.fromkeys(f"p({reason.name})" for _, item in rows for reason in item.reasons)
    file = io.BytesIO()
    with RowWriter(file, ["path", "score", "time", *corners, *concepts], "csv") as writer:
        for path, item in rows:
            row = {"path": path, "score": item.score and round(item.score, 6), "time": item.time}
            row |= {f"p({reason.name})": round(reason.probability, 4) for reason in item.reasons}
            for box in item.boxes:
                row |= {corner: round(value, 1) for corner, value in zip(corners, box.xyxy, strict=True)}
            writer.write(row)
    return file.getvalue()


def _coco(finder: Finder, export: Export, rows: Rows) -> bytes:
    """The listed objects, or each listed photo with the boxes of the query's subject."""
    query = parse(export.q) if export.q.strip() else None
    found = {path: Detections(size=(item.width, item.height), time=item.time) for path, item in rows}
    if rows and query and query.instance and finder.library.snapshot().has_regions.any():
        found |= finder.detections(query, paths=list(found))
    if rows and export.view == "objects":
        least = np.float32(rows[-1][1].score) - 1e-6
        found = {path: boxes[boxes.confidence >= least] for path, boxes in found.items()}
    named = {path.relative_to(finder.library.folder.path): boxes for path, boxes in found.items()}
    return json.dumps(outputs.coco(named, [query.text] if query else [])).encode()
