"""`Detections`: the boxes found in one photo."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from devoid.models.extras import require


@dataclass(frozen=True, eq=False)
class Detections:
    """Aligned arrays, most confident first. `class_id` indexes `texts`.

    `xyxy` is in pixels of the upright photo, which is `size` (width, height). `reasons` holds a dict for
    each box: the probability of its subject and of each condition. `unsure` holds the subjects that were
    found but could not be judged either way; they are never among the boxes here.
    """

    xyxy: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    confidence: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    class_id: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    reasons: tuple[dict[str, float], ...] = ()
    texts: tuple[str, ...] = ()
    size: tuple[int, int] = (0, 0)
    unsure: Detections | None = None
    time: float | None = None  # of the frame, in a video
    accepted: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # by the default threshold

    def __post_init__(self) -> None:
        count = len(self.xyxy)
        if not len(self.accepted):
            object.__setattr__(self, "accepted", np.ones(count, bool))
        shapes = self.xyxy.shape, self.confidence.shape, self.class_id.shape, len(self.reasons)
        if shapes != ((count, 4), (count,), (count,), count):
            raise ValueError(f"xyxy, confidence, class_id and reasons do not line up: {shapes}")

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Any) -> Detections:
        """The boxes at an index, a slice, a list of indexes or a boolean mask."""
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(
            self,
            xyxy=self.xyxy[rows],
            confidence=self.confidence[rows],
            class_id=self.class_id[rows],
            accepted=self.accepted[rows],
            reasons=tuple(self.reasons[row] for row in rows),
        )

    @classmethod
    def from_each(cls, parts: list[Detections]) -> Detections:
        """One result from one for each text, in the texts' order."""
        unsure = [part.unsure for part in parts if part.unsure is not None]
        joined = cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            tuple(reason for part in parts for reason in part.reasons),
            tuple(text for part in parts for text in part.texts),
            parts[0].size,
            cls.from_each(unsure) if len(unsure) == len(parts) else None,
            accepted=np.concatenate([part.accepted for part in parts]),
        )
        return joined[np.argsort(-joined.confidence, kind="stable")]

    def to_supervision(self) -> Any:
        """The same boxes as `supervision.Detections`, with the texts as class names."""
        names = np.array(self.texts, str)[self.class_id]
        return require("supervision", "supervision").Detections(
            self.xyxy, confidence=self.confidence, class_id=self.class_id, data={"class_name": names}
        )
