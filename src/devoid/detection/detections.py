"""`Detections`: the boxes found in one photo."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from devoid.scoring import Box, Reasons
from devoid.system import require

_APART = "unsure", "others"


@dataclass(frozen=True, eq=False)
class Detections:
    """Aligned arrays, most confident first. `class_id` indexes `texts`.

    `xyxy` is in pixels of the upright photo, which is `size` (width, height). `reasons` holds a dict for
    each box: the probability of its subject and of each condition. `unsure` holds the subjects that were
    found but could not be judged either way; they are never among the boxes here. `others` holds
    the subjects that do not fit, if they were looked for.
    """

    xyxy: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    confidence: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    class_id: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    reasons: tuple[Reasons, ...] = ()
    texts: tuple[str, ...] = ()
    size: tuple[int, int] = (0, 0)
    unsure: Detections | None = None
    times: np.ndarray | None = None  # of each box's frame, in a video
    time: float | None = None  # of the frame or, where there are several, that of the best box
    accepted: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # by the default threshold
    others: Detections | None = None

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
            times=None if self.times is None else self.times[rows],
            reasons=tuple(self.reasons[row] for row in rows),
        )

    @property
    def seconds(self) -> list[float | None]:
        """The time of each box, or None for each in a photo."""
        return [self.time] * len(self) if self.times is None else self.times.tolist()

    def _apart(self, change: Callable[[Detections], Detections]) -> dict[str, Any]:
        return {name: None if (part := getattr(self, name)) is None else change(part) for name in _APART}

    def at(self, time: float | None) -> Detections:
        """The boxes of one frame. Those without a time yet are given this one."""
        apart = self._apart(lambda part: part.at(time))
        own = self if self.times is None else self[self.times == time]
        return replace(own, **apart, time=time, times=None if time is None else np.full(len(own), time))

    @classmethod
    def of(
        cls, objects: Sequence[Box], text: str, size: tuple[int, int], threshold: float | None
    ) -> Detections:
        """An answer's objects: those that match or, with a `threshold`, all from that confidence on."""

        def table(boxes: list[Box]) -> Detections:
            times = [box.time for box in boxes if box.time is not None]
            return cls(
                np.array([box.xyxy for box in boxes], np.float32).reshape(-1, 4),
                np.array([box.confidence for box in boxes], np.float32),
                np.zeros(len(boxes), np.int64),
                tuple(box.reasons for box in boxes),
                (text,),
                size,
                times=np.array(times) if times else None,
                time=next(iter(times), None),
                accepted=np.array([box.matches for box in boxes], bool),
            )

        def is_listed(box: Box) -> bool:
            return box.matches if threshold is None else box.confidence >= threshold

        listed = sorted(filter(is_listed, objects), key=lambda box: -box.confidence)
        rest = [box for box in objects if not is_listed(box)]
        others = [box for box in rest if not box.undecided and next(iter(box.reasons.values()), 0) > 0.5]
        return replace(
            table(listed), unsure=table([box for box in rest if box.undecided]), others=table(others)
        )

    @classmethod
    def from_each(cls, parts: Iterable[Detections]) -> Detections:
        """One result from one for each text, in the texts' order."""
        parts = list(parts)
        return cls.of_frames([part._as_class(number, parts) for number, part in enumerate(parts)])

    def _as_class(self, number: int, parts: Sequence[Detections]) -> Detections:
        apart = self._apart(lambda part: part._as_class(number, parts))
        return replace(
            self, class_id=self.class_id + number, texts=tuple(part.texts[0] for part in parts), **apart
        )

    @classmethod
    def of_frames(cls, parts: Sequence[Detections]) -> Detections:
        """One result from several with the same texts."""
        apart = {name: [p for part in parts if (p := getattr(part, name)) is not None] for name in _APART}
        arrays = (
            "xyxy",
            "confidence",
            "class_id",
            "accepted",
            *(["times"] if parts[0].times is not None else []),
        )
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays
        }
        columns |= {name: cls.of_frames(own) if own else None for name, own in apart.items()}
        joined = replace(
            parts[0],
            **columns,
            reasons=tuple(reason for part in parts for reason in part.reasons),
        )
        joined = joined[np.argsort(-joined.confidence, kind="stable")]
        return replace(joined, time=next(iter(joined.seconds), joined.time))

    def to_supervision(self) -> Any:
        """The same boxes as `supervision.Detections`, with the texts as class names."""
        names = np.array(self.texts, str)[self.class_id]
        return require("supervision", "supervision").Detections(
            self.xyxy, confidence=self.confidence, class_id=self.class_id, data={"class_name": names}
        )
