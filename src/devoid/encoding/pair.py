"""The whole-photo model and the detector that are used together."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from devoid.encoding import calibrations, reviews
from devoid.encoding.prompts import PromptEncoder, of_vocabulary
from devoid.encoding.translating import translated
from devoid.models import PHOTO_MODEL, REGION_MODEL, PhotoEncoder, RegionEncoder
from devoid.models.checkpoint import download
from devoid.query import Query
from devoid.scoring import Calibration, Evidence, Prompt, Scorer, prompts
from devoid.scoring.evidence import Similarities
from devoid.scoring.features import FrameFeatures
from devoid.system import Progress
from devoid.vocabulary import entries, every_meaning


class ModelPair:
    """Loads each model only when it is first needed."""

    def __init__(self, model: str | Path | None = None, detector: str | Path | None = None) -> None:
        self._model, self._detector = model, detector

    @cached_property
    def photos(self) -> PhotoEncoder:
        return PhotoEncoder(self._model)

    @cached_property
    def regions(self) -> RegionEncoder:
        return RegionEncoder(self._detector)

    @cached_property
    def vocabulary(self) -> tuple[np.ndarray, np.ndarray]:
        """The embeddings of all the vocabulary's entries: the whole-photo model's, and the detector's."""
        return of_vocabulary(self.photos, prompts.thing_texts), of_vocabulary(
            self.regions, prompts.region_texts
        )

    @cached_property
    def part_gaps(self) -> np.ndarray:
        """For each entry, the logits by which the detector scores it below its whole, if it is a part."""
        gaps = self.calibration().part_gaps
        return np.array([gaps.get(name, 0) for name in entries()], np.float32)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "vocabulary"}

    def download(self, regions: bool = True, progress: Progress | None = None) -> None:
        """Fetch what is missing of both models at once, so that one bar or `progress` covers them."""
        download([self._model or PHOTO_MODEL, *[self._detector or REGION_MODEL] * regions], progress)

    def prepare(self, regions: bool) -> None:
        """Do what is done only once for new models, so that it comes before any progress is shown."""
        _ = self.side(regions), regions and self.vocabulary

    def side(self, regions: bool = True) -> int:
        """The size at which photos need to be decoded."""
        return max(self.photos.spec.framing.side, self.regions.spec.framing.side if regions else 0)

    def calibration(self, regions: bool = True) -> Calibration:
        return calibrations.load(self.photos.checkpoint.key, self.regions.checkpoint.key if regions else None)

    def translated(self, query: Query) -> Query:
        return translated(lambda: self.photos, query)

    def scorer(self, queries: Sequence[Query], regions: bool = True) -> Scorer:
        """Without `regions` the detector is not loaded, and the scorer takes whole photos only."""
        calibration = self.calibration(regions)
        return self.as_taught(
            PromptEncoder(self.photos, self.regions if regions else None, calibration).scorer(queries)
        )

    def as_taught(self, scorer: Scorer) -> Scorer:
        """With a person's answers about its claims, and what these models have learned from them."""
        if not reviews.read():
            return scorer
        name = self.name(scorer.calibration, regions=scorer.prompts.region is not None)
        return scorer.with_lessons(reviews.lessons(reviews.keys_of(scorer.claims), name))

    def name(self, calibration: Calibration, regions: bool) -> str:
        return "-".join([self.photos.key, *([self.regions.key] if regions else []), calibration.fingerprint])

    def every_thing(self, calibration: Calibration) -> Callable[[Evidence], list[FrameFeatures]]:
        """Measures all that the vocabulary can mean: the things without kinds, and then the others."""
        every = every_meaning()
        self.prepare(regions=True)
        asked = (Prompt("thing", kind) for meaning in every for kind in meaning.kinds)
        embeddings = PromptEncoder(self.photos, self.regions, calibration).encode(asked)
        plain = sum(meaning.kinds == (meaning.name,) for meaning in every)

        def features(evidence: Evidence) -> list[FrameFeatures]:
            similarities = Similarities(evidence, embeddings)
            return [FrameFeatures(similarities, own, calibration) for own in (every[:plain], every[plain:])]

        return features
