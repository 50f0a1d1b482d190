"""`Detector`: the boxes that fit a description, in one photo or video."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from devoid.detection.detections import Detections
from devoid.detection.rivals import one_class_each
from devoid.detection.tracking import FRAMES_APART, Subject, tracked
from devoid.detection.verification import Verifier
from devoid.encoding import LARGEST_SIDE, ModelPair, OpenPhoto, PromptEncoder
from devoid.media import Frames, Photo, digest_of, is_clip, read_facts, read_frames, read_photo
from devoid.models import RegionEncoder, grounders
from devoid.models.checkpoint import locate
from devoid.query import Query, QueryError, as_query
from devoid.scoring import Box, Reasons, Scorer
from devoid.scoring.lessons import content_keys
from devoid.scoring.logits import sigmoid
from devoid.system import in_parallel, require_torch

_PLAIN_BOXES = 100
_PLAIN_THRESHOLD = 0.1  # what transformers' own post-processing keeps of OWL-ViT's boxes


def boxable(query: Query) -> Query:
    if query.instance is None:
        raise QueryError(f"{query.text!r} names nothing to box; add a subject, as in 'door without a handle'")
    return query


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
        self._arguments = method, model, detector, adapter, verify
        self.method, self.models = method, ModelPair(model, detector)
        self.verifier = Verifier(verify) if isinstance(verify, str | Path) else verify
        self._adapted = self._grounder = None
        if adapter:
            require_torch("train", "an adapter")
            from devoid.detection.adapted import attach, load_adapted, read_config

            if local := self.verifier and self.verifier.model_with(read_config(adapter).base_key):
                attach(adapter, local)
            elif method != "plain":
                raise ValueError("an adapter reads the text as typed; use it with method plain")
            else:
                self._adapted = load_adapted(adapter, detector, lambda: self.models.regions)
        if not adapter and method == "logic":
            self.models.download()
        if not self._adapted and detector and locate(detector).family not in RegionEncoder.families:
            self._grounder = grounders.load_grounder(locate(detector))

    def __reduce__(self) -> tuple[type[Detector], tuple]:
        return Detector, self._arguments

    def detect(
        self,
        source: Any,
        texts: str | Query | Sequence[str | Query],
        threshold: float | None = None,
        *,
        labelling: bool = False,
    ) -> Detections:
        """The boxes in an image or a clip for each text, scored on its own. A clip's boxes have `times`.

        Without a `threshold` only likely boxes are kept, so there are none where nothing fits. With
        `labelling`, a missed box costs as much as a wrong one, and rival texts never share an object.
        """
        return Detections.of_frames(
            [found for _, found in self.frames(source, texts, threshold, labelling=labelling)]
        )

    def follow(self, path: str | os.PathLike, texts: str | Query | Sequence[str | Query]) -> list[Subject]:
        """Each subject in a video once, with its `times` and its `outcome` over all its frames."""
        return tracked([found for _, found in self.frames(path, texts, apart=FRAMES_APART)])

    def frames(
        self,
        source: Any,
        texts: str | Query | Sequence[str | Query],
        threshold: float | None = None,
        *,
        labelling: bool = False,
        apart: float | None = None,
    ) -> Frames[tuple[Photo, Detections]]:
        """`detect` with the pixels: once for an image, and for each sampled frame of a clip.

        `apart` samples a video every so many seconds.
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"threshold is {threshold}; give a confidence from 0 to 1")
        queries = [as_query(text) for text in ([texts] if isinstance(texts, str | Query) else texts)]
        if not queries:
            raise ValueError("there is nothing to detect; give at least one description")
        scorers = [self._scorer(boxable(query)) for query in queries] if self.method == "logic" else []
        if labelling:
            scorers = [replace(scorer, calibration=scorer.calibration.for_labelling()) for scorer in scorers]
        contents = content_keys(digest_of(source)) if any(scorer.lessons.said for scorer in scorers) else None

        has_frames = is_clip(source)
        facts: dict[str, Any] = {"video": has_frames}
        if any(scorer.needs_facts for scorer in scorers) and isinstance(source, str | os.PathLike | bytes):
            facts |= read_facts(source if isinstance(source, bytes) else Path(source))

        def in_frame(frame: tuple[float | None, Photo]) -> tuple[Photo, Detections]:
            time, photo = frame
            each = (
                self._by_logic(photo, queries, scorers, threshold, facts, contents, labelling)
                if scorers
                else self._as_typed(photo, queries, threshold)
            )
            return photo, Detections.from_each(each).at(time)

        if has_frames:
            frames = read_frames(source, LARGEST_SIDE, apart=apart)
            return Frames(in_parallel(in_frame, frames), frames.thin)
        return Frames(iter([in_frame((None, read_photo(source, LARGEST_SIDE)))]), thin=False)

    def read(self, text: str | Query) -> Query:
        """The query with what its foreign or mistyped nouns are taken for."""
        return self.models.translated(as_query(text))

    def _scorer(self, query: Query) -> Scorer:
        if not self._grounder:
            return self.models.scorer([query])
        calibration = self.models.calibration(regions=False).for_a_grounder()
        scorer = PromptEncoder(self.models.photos, None, calibration, with_kinds=False).scorer([query])
        return self.models.as_taught(scorer)

    def _by_logic(
        self,
        photo: Photo,
        queries: list[Query],
        scorers: list[Scorer],
        threshold: float | None,
        facts: dict[str, Any],
        contents: np.ndarray | None,
        labelling: bool,
    ) -> Iterator[Detections]:
        facts = facts | {"width": photo.width, "height": photo.height}
        opened, size = OpenPhoto(self.models, photo, self._grounder), (photo.width, photo.height)
        evidence = [
            replace(opened.evidence(scorer), facts=lambda: [facts], contents=contents) for scorer in scorers
        ]
        if self.verifier:
            verified = self.verifier.verified(photo, scorers, evidence)
            evidence = [
                replace(e, closer=replace(e.closer, verified=v))
                for e, v in zip(evidence, verified, strict=True)
            ]
        objects: Sequence[Sequence[Box]] = [
            scorer(own, boxes=0)[0].at(0, size).objects for scorer, own in zip(scorers, evidence, strict=True)
        ]
        if labelling:
            objects = one_class_each(objects, [scorer.claims[0] for scorer in scorers])
        for query, boxes in zip(queries, objects, strict=True):
            yield Detections.of(boxes, query.typed, size, threshold)

    def _as_typed(self, photo: Photo, queries: list[Query], threshold: float | None) -> Iterator[Detections]:
        texts, size = [query.typed for query in queries], (photo.width, photo.height)
        if self._adapted:
            answers = self._adapted.ground(photo, texts)
        elif self._grounder:
            answers = [self._grounder.ground(photo, text) for text in texts]
        else:
            regions = self.models.regions.regions(photo)
            answers = [(regions.boxes, z) for z in regions.logits(self.models.regions.encode_texts(texts)).T]
        least = (
            self._grounder.threshold
            if self._grounder
            else getattr(self._adapted, "threshold", _PLAIN_THRESHOLD)
        )
        for text, (boxes, logits) in zip(texts, answers, strict=True):
            best = np.argsort(-logits, kind="stable")[:_PLAIN_BOXES]
            xyxy, confidence = photo.in_pixels(boxes[best]).astype(np.float32), sigmoid(logits[best])
            if self.verifier:
                count = min(10, int((confidence >= least / 5).sum()))
                verdicts = self.verifier.judge_text(photo, xyxy[:count], text)
                confidence[:count] *= np.where(np.isnan(verdicts), 1, np.minimum(2 * sigmoid(verdicts), 1))
            accepted, reasons = confidence >= least, (Reasons(),) * len(best)
            every = Detections(
                xyxy, confidence, np.zeros_like(best), reasons, (text,), size, accepted=accepted
            )
            yield every[accepted if threshold is None else confidence >= threshold]
