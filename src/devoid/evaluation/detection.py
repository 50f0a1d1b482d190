"""Run a detector, or a library's stored regions, over a detection benchmark."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from devoid.detection import Detections, Detector
from devoid.evaluation.boxes import Benchmark, Boxes
from devoid.evaluation.methods import columns, read
from devoid.library import Library
from devoid.query import Query
from devoid.system import Progress

MOST_IN_A_RECORD = 1000  # bounds memory where hundreds of descriptions are asked of every photo


def boxable(query: Query, method: str) -> bool:
    """Logic has nothing to box for a text that names no subject, so such a text finds nothing."""
    return method != "logic" or query.instance is not None


def predict(benchmark: Benchmark, detector: Detector, progress: Progress | None = None) -> Boxes:
    """One pass for each photo, with the texts of all its records."""
    queries, files = [read(text) for text in benchmark.texts], benchmark.files
    usable = [boxable(query, detector.method) for query in queries]
    sizes, rows = _sizes(benchmark), [np.empty((0, 8))]
    for done, (file, records) in enumerate(files.items(), 1):
        if texts := list(
            dict.fromkeys(t for record in records for t in benchmark.asked[record] if usable[t])
        ):
            found = detector.detect(file, [queries[text] for text in texts], threshold=0.0)
            rows += [_rows(found, texts, r, benchmark.asked[r], sizes[r]) for r in records]
        if progress:
            progress(done, len(files))
    return Boxes.from_rows(np.concatenate(rows))


def predict_from_index(benchmark: Benchmark, library: Library, progress: Progress | None = None) -> Boxes:
    """One pass over the stored regions for each text."""
    paths, sizes = library.paths, _sizes(benchmark)
    asking: dict[int, dict[Path, list[int]]] = {}
    for record, column in enumerate(columns(library, (photo.file for photo in benchmark.records.values()))):
        for text in benchmark.asked[record]:
            asking.setdefault(text, {}).setdefault(paths[column], []).append(record)
    rows = [np.empty((0, 8))] * len(sizes)
    for done, (text, records) in enumerate(asking.items(), 1):
        if (query := read(benchmark.texts[text])).instance:
            for path, found in library.detect(query, threshold=0.0, paths=list(records)).items():
                for r in records[path]:
                    rows[r] = _best(np.concatenate([rows[r], _rows(found, [text], r, [text], sizes[r])]))
        if progress:
            progress(done, len(asking))
    return Boxes.from_rows(np.concatenate(rows))


def _sizes(benchmark: Benchmark) -> list[tuple[int, int]]:
    return [(photo.width, photo.height) for photo in benchmark.records.values()]


def _rows(
    found: Detections, texts: Sequence[int], record: int, asked: Sequence[int], size: tuple[int, int]
) -> np.ndarray:
    """A record's own boxes, in its own pixels: the photo may have been resized since it was labelled."""
    text = np.array(texts)[found.class_id]
    xyxy = found.xyxy * np.tile(np.divide(size, found.size), 2)
    rows = np.column_stack([np.full(len(found), record), text, xyxy, found.confidence, found.accepted])
    return _best(rows[np.isin(text, asked)])


def _best(rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(-rows[:, 6], kind="stable")[:MOST_IN_A_RECORD]]
