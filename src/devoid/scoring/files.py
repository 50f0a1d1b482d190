"""From frames to files. A clip shows what any of its frames shows, so "no X" has to hold throughout."""

from functools import cached_property

import numpy as np

from devoid.scoring.evidence import Evidence
from devoid.scoring.geometry import iou

_SAME_SCENE = 0.9  # the cosine of two frames
_SAME_OBJECT = 0.5  # the IoU of two boxes


class Files:
    def __init__(self, evidence: Evidence, frame_count: int) -> None:
        self.evidence = evidence
        self.counts = np.broadcast_to(1, frame_count) if evidence.frames is None else evidence.frames
        self.times = np.broadcast_to(np.nan, frame_count) if evidence.times is None else evidence.times

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def file_of_frame(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def greatest(self, values: np.ndarray) -> np.ndarray:
        return values if self.evidence.frames is None else np.maximum.reduceat(values, self.starts)

    def best_frames(self, values: np.ndarray) -> np.ndarray:
        """Each file's frame with the greatest value."""
        if self.evidence.frames is None:
            return self.starts
        return np.lexsort((-values, self.file_of_frame))[self.starts]

    def novel_frames(self, boxes: np.ndarray, merit: np.ndarray, listed: np.ndarray) -> np.ndarray:
        """Whether each frame holds a listed box that no better frame of the same scene has in that place."""
        novel = np.ones(len(boxes), bool)
        for start, count in zip(self.starts[self.counts > 1], self.counts[self.counts > 1], strict=True):
            kept: list[int] = []
            for frame in start + np.argsort(-merit[start : start + count].max(1), kind="stable"):
                scene = [k for k in kept if self.evidence.whole[k] @ self.evidence.whole[frame] > _SAME_SCENE]
                known = boxes[scene][listed[scene]]
                is_new = (iou(boxes[frame, listed[frame]], known) <= _SAME_OBJECT).all(1)
                novel[frame] = not kept or is_new.any()
                kept += [frame] * bool(novel[frame])
        return novel
