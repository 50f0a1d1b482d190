"""Results as files."""

import io
import json
import os
from collections import Counter
from pathlib import Path

from devoid.datasets import write_rows
from devoid.detection import Detections, Entry, Report, boxable, coco, subjects_in
from devoid.system import printable
from devoid.web.gallery import display_name
from devoid.web.results import Finder
from devoid.web.schema import Export, Item, Pile

FILES = {
    "paths": ("devoid-paths.txt", "text/plain"),
    "csv": ("devoid-results.csv", "text/csv"),
    "report": ("devoid-report.html", "text/html"),
    "coco": ("devoid-coco.json", "application/json"),
}
Rows = list[tuple[Path, Item]]


def write(finder: Finder, export: Export) -> bytes:
    objects = export.view == "objects"
    if export.format == "report":
        return _report(finder, export)
    if export.view == "filter":
        results = finder.pile(Pile(**export.model_dump(include={"q", "without", "flip", "pile"})), export.top)
    else:
        results = (
            finder.objects(export.query(), export.top, export.refine)
            if objects
            else finder.photos(export, export.top, copies=True)
        )
    rows = [(finder.gallery.entry(item.id).path, item) for item in results.items]
    if export.format == "coco":
        return _coco(finder, export, rows)
    return _csv(rows, objects) if export.format == "csv" else _paths(rows)


def _report(finder: Finder, export: Export) -> bytes:
    """From the index, with the closer look where it was taken. A clip counts by its best frame."""
    library, query = finder.library, boxable(export.query())
    assert query.instance
    files = {file.path: file for file in library.files() if file.has_regions}
    matches = {match.path: match for match in library.judge(query, list(files), boxes=0)} if files else {}
    if closer := list(finder.detections(query, export.refine, refine=export.refine) if export.refine else ()):
        matches |= {match.path: match for match in library.judge(query, closer, boxes=0, refine=True)}
    report = Report({query.typed: query.instance.noun}, left_out=str(library.left_out()))
    for file in library.files():
        entry, match = Entry(file.path, display_name(library, file.path)), matches.get(file.path)
        if not match or match.changed:
            entry.problem = (
                "it has changed since it was indexed" if match else "it is indexed without regions"
            )
        else:
            found = Detections.of(match.objects, query.typed, (file.width, file.height), None)
            entry.subjects = subjects_in(found.at(match.time))
        report.entries.append(entry)
    return report.page()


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
        for box in item.boxes[: len(corners)]:
            row |= {corner: round(value, 1) for corner, value in zip(corners, box.xyxy, strict=True)}
        table.append(row)
    write_rows(table, file := io.BytesIO(), "csv", lambda _: ["path", "score", "time", *corners, *concepts])
    return file.getvalue()


def _coco(finder: Finder, export: Export, rows: Rows) -> bytes:
    """The listed objects, or each listed photo or frame with the boxes of the query's subject."""
    query = None if export.is_empty else export.query()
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
