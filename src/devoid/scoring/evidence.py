"""What the models saw in some photos, and its similarity to each prompt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from devoid.scoring.geometry import area


@dataclass(frozen=True)
class RegionEvidence:
    """Arrays that start with (frames, regions). The embeddings may be anything that multiplies like one."""

    embeddings: Any  # the detector's
    roi_embeddings: Any  # the whole-photo model's, pooled inside the box
    shift: np.ndarray
    scale: np.ndarray
    objectness: np.ndarray  # the detector's logit for any object at all
    boxes: np.ndarray  # xyxy, 0 to 1
    # The scores of the vocabulary's first and tenth best things. The first recipe has none.
    rival_logits: np.ndarray | None = None  # (frames, regions, 2)
    rival_cosines: np.ndarray | None = None  # (frames, 2), with the whole frame


@dataclass(frozen=True)
class CloserLook:
    """What only an open photo can add to its evidence. Arrays are (1, regions)."""

    crops: Mapping[int, np.ndarray] = field(default_factory=dict)  # a region's own embedding, at full size
    zoom: float = 1  # how much larger the detector saw things, in tiles
    grounded: Mapping[str, np.ndarray] = field(default_factory=dict)  # a grounder's logits, by phrase
    verified: Mapping[str, np.ndarray] = field(default_factory=dict)  # a verifier's logits, by phrase


@dataclass(frozen=True)
class Evidence:
    """Of some files, frame by frame. A photo is one frame, and a clip is several."""

    whole: Any  # (frames, width), or anything that multiplies like it
    regions: RegionEvidence | None = None
    frames: np.ndarray | None = None  # each file's number of frames, if any has more than one
    times: np.ndarray | None = None  # of each frame, and NaN for a photo
    thin: np.ndarray | None = None  # for each file, whether it is a clip with seconds that nobody looked at
    outdated: bool = False  # the regions were chosen by an earlier recipe
    facts: Callable[[], Sequence[Mapping[str, Any]]] | None = None  # of each file, read only if a query asks
    contents: np.ndarray | None = None  # of each file, as `lessons.content_keys` numbers them
    closer: CloserLook = field(default_factory=CloserLook)


class Prompt(NamedTuple):
    """Affirmative words. Only a `thing` is looked for by the detector."""

    kind: Literal["thing", "phrase", "style", "caption", "direction"]
    text: str


@dataclass(frozen=True)
class PromptEmbeddings:
    """A row of `photo` for each prompt. Things come first, with a row of `region` too, and phrases next."""

    rows: Mapping[Prompt, int]
    photo: np.ndarray
    region: np.ndarray | None

    def __getitem__(self, prompt: Prompt) -> np.ndarray:
        return self.photo[self.rows[prompt]]

    @cached_property
    def _of_things(self) -> dict[str, int]:
        return {prompt.text: row for prompt, row in self.rows.items() if prompt.kind == "thing"}

    def of_things(self, names: Sequence[str]) -> list[int] | slice:
        """Their rows: as a slice where they follow each other, so that nothing has to be copied."""
        rows = [self._of_things[name] for name in names]
        following = range(rows[0], rows[0] + len(rows)) if rows else range(0)
        return slice(following.start, following.stop) if rows == list(following) else rows

    def usual(self, name: str, mean: Sequence[float] | None) -> np.ndarray:
        """Each row's cosine with the mean embedding of this name."""
        embeddings = self.region if name == "cosine" else self.photo
        if not mean or embeddings is None:
            return np.zeros(len(self.photo), np.float32)
        return embeddings @ np.array(mean, np.float32)


class Similarities:
    """Every prompt's cosine with every frame and region: the only large products in a search."""

    def __init__(self, evidence: Evidence, prompts: PromptEmbeddings) -> None:
        self.evidence, self.prompts = evidence, prompts
        self._whole = evidence.whole @ prompts.photo.T
        self.frame_count = len(self._whole)
        in_regions = sum(prompt.kind in ("thing", "phrase") for prompt in prompts.rows)
        if (regions := evidence.regions) and in_regions:
            self.log_area = np.log(area(regions.boxes) + 1e-5)
            self._rois = regions.roi_embeddings @ prompts.photo[:in_regions].T
            if prompts.region is not None:
                self._cosines = regions.embeddings @ prompts.region.T

    def whole(self, prompt: Prompt) -> np.ndarray:
        return self._whole[:, self.prompts.rows[prompt]]

    def roi(self, prompt: Prompt) -> np.ndarray:
        return self._rois[..., self.prompts.rows[prompt]]

    def wholes(self, things: Sequence[str]) -> np.ndarray:
        """(frames, things)"""
        return self._whole[:, self.prompts.of_things(things)]

    def in_regions(self, things: Sequence[str]) -> dict[str, np.ndarray]:
        """Arrays (frames, regions, things). The detector's logit is (cosine + shift) × scale."""
        regions, columns = self.evidence.regions, self.prompts.of_things(things)
        assert regions
        if grounded := self.evidence.closer.grounded:
            logits = np.stack([grounded[thing] for thing in things], -1)
            return {"logit": logits, "cosine": np.zeros_like(logits), "roi": self._rois[..., columns]}
        cosines = self._cosines[..., columns]
        logits = (cosines + regions.shift[..., None]) * regions.scale[..., None]
        return {"logit": logits, "cosine": cosines, "roi": self._rois[..., columns]}
