"""`Detector`: the boxes that fit a description, in one photo."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from devoid.detection.detections import Detections
from devoid.detection.judging import Judgement, subject_of
from devoid.detection.observer import Observer, as_typed
from devoid.media import Photo, read_photo
from devoid.query import Query, parse
from devoid.scoring import Responses
from devoid.scoring.odds import sigmoid

MAX_BOXES = 100


class Detector:
    def __init__(
        self,
        method: str = "logic",
        model: str | Path | None = None,
        detector: str | Path | None = None,
        adapter: str | Path | None = None,
        verify: Any = None,
    ) -> None:
        self.method, self.observer = method, Observer(model, detector)

    def detect(
        self, source: Any, texts: str | Query | Sequence[str | Query], threshold: float | None = None
    ) -> Detections:
        queries = [
            t if isinstance(t, Query) else parse(t)
            for t in ([texts] if isinstance(texts, str | Query) else texts)
        ]
        photo = read_photo(source)
        size = photo.width, photo.height
        if self.method == "plain":
            found = self.observer.regions.regions(photo)
            logits = found.logits(self.observer.regions.encode_texts([as_typed(q) for q in queries])).T
            parts = []
            for query, z in zip(queries, logits, strict=True):
                best = np.argsort(-z)[:MAX_BOXES]
                best = best[sigmoid(z[best]) >= (0.1 if threshold is None else threshold)]
                parts.append(
                    Detections(
                        found.boxes[best] * np.float32(size * 2),
                        sigmoid(z[best]),
                        np.zeros(len(best), int),
                        ({},) * len(best),
                        (query.text,),
                        size, accepted=sigmoid(z[best]) >= 0.1,
                    )
                )
            return Detections.from_each(parts)
        numbers, subjects = self.observer.calibration(), [subject_of(q) for q in queries]
        responses = Responses(self.observer.observe(photo, 256), self.observer.probes(subjects, numbers))
        return Detections.from_each(
            [
                Judgement.of(responses, s, numbers, MAX_BOXES).detections(0, q.text, size, threshold, numbers)
                for q, s in zip(queries, subjects, strict=True)
            ]
        )
