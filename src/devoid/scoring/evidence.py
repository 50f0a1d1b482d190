"""What the models saw in some photos, and how strongly it answers each prompt."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np


class Vectors(Protocol):
    """An array (photos, regions, width), or anything that multiplies like one."""

    def __matmul__(self, other: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class RegionEvidence:
    """Arrays that start with (photos, regions). Each region has a vector from either model."""

    vectors: Vectors  # the detector's
    views: Vectors  # the whole-photo model's, pooled inside the box
    shift: np.ndarray
    scale: np.ndarray
    objectness: np.ndarray  # the detector's logit for any object at all
    boxes: np.ndarray  # xyxy, 0 to 1


@dataclass(frozen=True)
class Evidence:
    whole: Any  # (photos, width), or anything that multiplies like it
    regions: RegionEvidence | None = None


class Prompt(NamedTuple):
    """Affirmative words. Only a `thing` is looked for in regions."""

    kind: Literal["thing", "style", "caption", "direction"]
    text: str


Zone = Literal["head", "face", "feet", "body"]


@dataclass(frozen=True)
class Probes:
    """A row of `photo` for each prompt. Things come first, and have a row of `region` too."""

    rows: dict[Prompt, int]
    photo: np.ndarray
    region: np.ndarray | None
    zones: dict[str, Zone]  # where a condition's target is worn, by the condition's phrase


class Responses:
    """Every prompt's cosine with every photo and region: the only large products in a search."""

    def __init__(self, evidence: Evidence, probes: Probes) -> None:
        self.regions, self.zones, self._rows = evidence.regions, probes.zones, probes.rows
        self._prompts = probes.photo
        self._whole = evidence.whole @ probes.photo.T
        if self.regions and probes.region is not None and len(probes.region):
            self._cosines = self.regions.vectors @ probes.region.T
            self._views = self.regions.views @ probes.photo[: len(probes.region)].T

    def vector(self, prompt: Prompt) -> np.ndarray:
        return self._prompts[self._rows[prompt]]

    def distance(self, thing: str, other: str) -> float:
        """How far apart two things' prompts lie."""
        return float(
            np.linalg.norm(self.vector(Prompt("thing", thing)) - self.vector(Prompt("thing", other)))
        )

    def whole(self, prompt: Prompt) -> np.ndarray:
        return self._whole[:, self._rows[prompt]]

    def view(self, thing: str) -> np.ndarray:
        return self._views[..., self._rows[Prompt("thing", thing)]]

    def cosine(self, thing: str) -> np.ndarray:
        return self._cosines[..., self._rows[Prompt("thing", thing)]]

    def logit(self, thing: str) -> np.ndarray:
        """The detector's own score: (cosine + shift) × scale."""
        assert self.regions
        return (self.cosine(thing) + self.regions.shift) * self.regions.scale

    def features(self, thing: str) -> np.ndarray:
        """(photos, regions, 6): logit, cosine, view, objectness, log area and 1."""
        assert self.regions
        boxes = self.regions.boxes
        area = np.log((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]) + 1e-5)
        columns = self.logit(thing), self.cosine(thing), self.view(thing), self.regions.objectness, area
        return np.stack([*columns, np.ones_like(area)], -1)
