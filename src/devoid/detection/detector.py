"""`Detector`: the boxes that fit a description, in one photo."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.detection.closer import Crops, look_closer, verified
from devoid.detection.detections import Detections
from devoid.detection.grounded import grounded, grounded_numbers
from devoid.detection.judging import Judgement, subject_of
from devoid.detection.observer import Observer, as_query, as_typed
from devoid.detection.tiling import LARGEST_SIDE, survey
from devoid.media import Photo, read_photo
from devoid.models import RegionEncoder, grounders
from devoid.models.checkpoint import locate
from devoid.query import Query
from devoid.scoring import Responses
from devoid.scoring.odds import sigmoid

if TYPE_CHECKING:
    from devoid.detection.verification import Verifier

_CANDIDATES = 200
_PLAIN_BOXES = 100
_PLAIN_THRESHOLD = 0.1  # what transformers' own post-processing keeps


class Detector:
    """Finds the objects that descriptions fit. Threads may share one.

    `detector` names the region model and `model` the whole-photo model that judges crops. `adapter` is a
    folder from `devoid train`. `verify` is a `Verifier`, or the name of a local model to verify with.
    """

    def __init__(
        self,
        method: str = "logic",
        model: str | Path | None = None,
        detector: str | Path | None = None,
        adapter: str | Path | None = None,
        verify: Verifier | str | Path | None = None,
    ) -> None:
        if method not in ("logic", "plain"):
            raise ValueError(f"method is {method!r}; boxes come from logic or plain")
        if isinstance(verify, str | Path):
            from devoid.detection.verification import Verifier

            verify = Verifier(verify)
        self.method, self.observer, self.verifier = method, Observer(model, detector), verify
        self._adapted = self._grounder = None
        if adapter:
            from devoid.detection.adapted import attach, load_adapted, read_config

            local: Any = verify and hasattr(verify.answerer, "checkpoint") and verify.answerer
            if local and local.checkpoint.key == read_config(adapter).base_key:
                attach(adapter, local.model)
            elif method != "plain":
                raise ValueError("an adapter reads the text as typed; use it with method plain")
            else:
                self._adapted = load_adapted(adapter, detector, lambda: self.observer.regions)
        if not self._adapted and detector and locate(detector).family not in RegionEncoder.families:
            self._grounder = grounders.load_grounder(locate(detector))

    def detect(
        self, source: Any, texts: str | Query | Sequence[str | Query], threshold: float | None = None
    ) -> Detections:
        """The boxes in a path, Pillow image or RGB array for each text, scored on its own.

        Without a `threshold` only likely boxes are kept, so there are none where nothing fits.
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"threshold is {threshold}; give a confidence from 0 to 1")
        queries = [as_query(text) for text in ([texts] if isinstance(texts, str | Query) else texts)]
        if not queries:
            raise ValueError("there is nothing to detect; give at least one description")
        method = self._by_logic if self.method == "logic" else self._as_typed
        return Detections.from_each(method(read_photo(source, LARGEST_SIDE), queries, threshold))

    def _by_logic(self, photo: Photo, queries: list[Query], threshold: float | None) -> list[Detections]:
        subjects, observer, grounder = [subject_of(query) for query in queries], self.observer, self._grounder
        numbers = observer.calibration(regions=not grounder)
        if grounder:
            numbers, ground = grounded_numbers(numbers), cache(lambda phrase: grounder.ground(photo, phrase))
        else:
            evidence = survey(observer, photo)
        crops, judgements = Crops(observer, photo), []
        for subject in subjects:
            probes = observer.probes([subject], numbers, regions=not grounder)
            responses = (
                grounded(observer, photo, ground, subject, probes)
                if grounder
                else Responses(evidence, probes)
            )
            judgements.append(
                look_closer(Judgement.of(responses, subject, numbers, _CANDIDATES), crops, probes, numbers)
            )
        if self.verifier:
            judgements = verified(self.verifier, photo, judgements, numbers.threshold)
        return [
            judgement.detections(0, as_typed(query), (photo.width, photo.height), threshold, numbers)
            for query, judgement in zip(queries, judgements, strict=True)
        ]

    def _as_typed(self, photo: Photo, queries: list[Query], threshold: float | None) -> list[Detections]:
        texts, size = [as_typed(query) for query in queries], (photo.width, photo.height)
        if self._adapted:
            answers = self._adapted.ground(photo, texts)
        elif self._grounder:
            answers = [self._grounder.ground(photo, text) for text in texts]
        else:
            regions = self.observer.regions.regions(photo)
            answers = [
                (regions.boxes, z) for z in regions.logits(self.observer.regions.encode_texts(texts)).T
            ]
        results = []
        for text, (boxes, logits) in zip(texts, answers, strict=True):
            best = np.argsort(-logits, kind="stable")[:_PLAIN_BOXES]
            xyxy, confidence = (boxes[best] * (size * 2)).astype(np.float32), sigmoid(logits[best])
            if self.verifier:
                count = min(10, int((confidence >= _PLAIN_THRESHOLD / 5).sum()))
                verdicts = self.verifier.judge_text(photo, xyxy[:count], text)
                confidence[:count] *= np.where(np.isnan(verdicts), 1, np.minimum(2 * sigmoid(verdicts), 1))
            accepted = confidence >= _PLAIN_THRESHOLD
            every = Detections(
                xyxy, confidence, np.zeros_like(best), ({},) * len(best), (text,), size, accepted=accepted
            )
            results.append(every[accepted if threshold is None else confidence >= threshold])
        return results
