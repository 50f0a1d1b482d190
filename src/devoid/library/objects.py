"""Boxes across a library, from its stored regions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from devoid.detection import Detections
from devoid.detection.judging import Judgement, subject_of
from devoid.detection.observer import Observer
from devoid.library.snapshot import Snapshot
from devoid.models.runtime import in_parallel
from devoid.query import Query
from devoid.scoring import Responses

_CANDIDATES = 24


def detect(
    held: Snapshot,
    observer: Observer,
    query: Query,
    threshold: float | None,
    top: int | None,
    files: np.ndarray | None = None,
) -> dict[Path, Detections]:
    """A clip answers with its best frame."""
    files = np.arange(len(held)) if files is None else files
    if missing := int((~held.has_regions[files]).sum()):
        raise ValueError(
            f"{missing:,} photos are indexed without regions; run `devoid index` or update() first"
        )
    subject, numbers = subject_of(query), observer.calibration()
    probes = observer.probes([subject], numbers)
    least = numbers.threshold / 2 if threshold is None else threshold

    def search(places: np.ndarray) -> list[tuple[int, Detections]]:
        chunk = files[places]
        judgement = Judgement.of(Responses(held.evidence(chunk), probes), subject, numbers, _CANDIDATES)
        best = (np.exp(judgement.found.log_p) * judgement.fit).max(1)
        counts, results = held.counts[chunk], []
        for file, start, count in zip(chunk.tolist(), np.cumsum(counts) - counts, counts, strict=True):
            frame = int(best[start : start + count].argmax())
            if best[start + frame] >= least:
                width, height = held.sizes[file].tolist()
                found = judgement.detections(start + frame, query.text, (width, height), threshold, numbers)
                time = float(held.times[file][frame]) if file in held.times else None
                results.append((file, replace(Detections.from_each([found]), time=time)))
        return results

    found = [pair for results in in_parallel(search, held.chunks(files)) for pair in results if len(pair[1])]
    found.sort(key=lambda pair: (-pair[1].confidence[0], pair[0]))
    return {held.path(file): boxes for file, boxes in found[:top]}
