"""Results as files."""

import io
import json
import os
from collections import Counter
from pathlib import Path

from devoid.datasets import write_rows
from devoid.detection import Detections, coco
from devoid.query import parse
from devoid.system import printable
from devoid.web.results import Finder
from devoid.web.schema import Export, Item

FILES = {
    "paths": ("devoid-paths.txt", "text/plain"),
    "csv": ("devoid-results.csv", "text/csv"),
    "coco": ("devoid-coco.json", "application/json"),
}
Rows = list[tuple[Path, Item]]


def write(finder: Finder, export: Export) -> bytes:
    objects = export.view == "objects"
    results = (
        finder.objects(export.q, export.top, export.refine) if objects else finder.photos(export, export.top)
    )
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
    table = []
    for path, item in rows:
        row = {"path": str(path), "score": item.score and round(item.score, 6), "time": item.time}
        row |= {f"p({reason.name})": round(reason.probability, 4) for reason in item.reasons}
        for box in item.boxes:
            row |= {corner: round(value, 1) for corner, value in zip(corners, box.xyxy, strict=True)}
        table.append(row)
    write_rows(table, file := io.BytesIO(), "csv", lambda _: ["path", "score", "time", *corners, *concepts])
    return file.getvalue()


def _coco(finder: Finder, export: Export, rows: Rows) -> bytes:
    """The listed objects, or each listed photo or frame with the boxes of the query's subject."""
    query = parse(export.q) if export.q.strip() else None
    found = {path: Detections(size=(item.width, item.height), time=item.time) for path, item in rows}
    if rows and query and export.view == "objects":
        every, listed = (
            finder.detections(query, export.top and export.top + 1, refine=export.refine),
            Counter(path for path, _ in rows),
        )
        found = {path: every[path][: listed[path]] for path in found if path in every}
    elif rows and query and query.instance and finder.library.status().with_regions:
        every = finder.detections(query, paths=list(found))
        found |= {path: boxes.at(found[path].time) for path, boxes in every.items()}
    named = {path.relative_to(finder.library.path): boxes for path, boxes in found.items()}
    return json.dumps(coco(named, [query.text] if query else [])).encode()
