"""One finding for each subject in a video, judged on all the frames that show it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from devoid.detection.detections import Detections
from devoid.scoring import Reasons
from devoid.system import require

FRAMES_APART = 1 / 3  # seconds
_LOST_FOR = 2  # seconds, after which a subject that comes back is a new one
_AGREEMENT = 2 / 3  # of the frames in which it could be judged

Outcome = Literal["match", "unsure", "other"]


@dataclass(frozen=True)
class Sighting:
    """One subject in one photo or frame."""

    outcome: Outcome
    xyxy: tuple[float, ...]
    confidence: float
    reasons: Reasons
    time: float | None


@dataclass(frozen=True)
class Subject:
    """One subject of a description in one file. In a photo it has one sighting."""

    text: str
    outcome: Outcome
    sightings: tuple[Sighting, ...]

    @property
    def best(self) -> Sighting:
        """The sighting that shows best what it was judged to be."""
        return max(self.sightings, key=lambda each: (each.outcome == self.outcome, each.confidence))

    @property
    def times(self) -> tuple[float, float] | None:
        start, end = self.sightings[0].time, self.sightings[-1].time
        return None if start is None or end is None else (start, end)

    def box_at(self, time: float) -> list[float] | None:
        times, boxes = [each.time or 0 for each in self.sightings], [each.xyxy for each in self.sightings]
        if not times[0] - FRAMES_APART / 2 <= time <= times[-1] + FRAMES_APART / 2:
            return None
        return [float(np.interp(time, times, corner)) for corner in zip(*boxes, strict=True)]


def _sightings(found: Detections, class_id: int) -> list[Sighting]:
    parts: dict[Outcome, Detections | None] = {"match": found, "unsure": found.unsure, "other": found.others}
    return [
        Sighting(
            outcome,
            tuple(part.xyxy[row].tolist()),
            float(part.confidence[row]),
            part.reasons[row],
            found.time,
        )
        for outcome, part in parts.items()
        if part is not None
        for row in np.flatnonzero(part.class_id == class_id).tolist()
    ]


def subjects_in(found: Detections) -> list[Subject]:
    """Those of one photo, or of one frame on its own."""
    return [
        Subject(text, each.outcome, (each,))
        for class_id, text in enumerate(found.texts)
        for each in _sightings(found, class_id)
    ]


def new_tracker() -> Any:
    """Cascaded buffered IoU: it widens boxes before matching them, which suits a few frames a second."""
    return require("trackers", "video").CBIoUTracker(
        lost_track_buffer=30 * _LOST_FOR,
        frame_rate=1 / FRAMES_APART,
        track_activation_threshold=0.5,
        high_conf_det_threshold=0.5,
        minimum_consecutive_frames=0,
        minimum_iou_threshold_first_assoc=0.1,
        minimum_iou_threshold_unconfirmed_assoc=0.1,
        buffer_ratio_first=0.5,
        buffer_ratio_second=0.8,
    )


def tracked(frames: Sequence[Detections]) -> list[Subject]:
    """The subjects of a video's frames, which are `FRAMES_APART`, in the order in which they appear."""
    subjects = []
    for class_id, text in enumerate(frames[0].texts if frames else ()):
        tracker, tracks = new_tracker(), defaultdict(list)
        for found in frames:
            seen = _sightings(found, class_id)
            boxes = np.reshape([each.xyxy for each in seen], (-1, 4))
            rows = np.arange(len(seen))
            given = require("supervision", "video").Detections(
                boxes, confidence=np.ones(len(seen)), class_id=rows
            )
            followed = tracker.update(given)
            ids = (
                dict(zip(followed.class_id.tolist(), followed.tracker_id.tolist(), strict=True))
                if seen
                else {}
            )
            for row, each in enumerate(seen):
                tracks[ids[row] if ids.get(row, -1) >= 0 else (found.time, row)].append(each)
        subjects += _judged(text, _with_their_beginnings(tracks), len(frames))
    return sorted(subjects, key=lambda subject: subject.times or ())


def _with_their_beginnings(tracks: dict[Any, list[Sighting]]) -> list[list[Sighting]]:
    """The tracker names a subject only in its second frame, so its first is joined to it here."""
    named = [track for key, track in tracks.items() if isinstance(key, int)]
    single = [track[0] for key, track in tracks.items() if not isinstance(key, int)]
    for track in named:
        first = np.array(track[0].xyxy)
        before = [each for each in single if 0 < (track[0].time or 0) - (each.time or 0) < 1.5 * FRAMES_APART]
        distances = [np.abs(each.xyxy - first).max() for each in before]
        if before and min(distances) < max(first[2:] - first[:2]):
            track.insert(0, before[int(np.argmin(distances))])
            single.remove(track[0])
    return named + [[each] for each in single]


def _judged(text: str, tracks: list[list[Sighting]], frame_count: int) -> list[Subject]:
    """What only one frame shows is most often a flicker: unsure if it matches, and else not counted."""
    subjects = []
    for track in tracks:
        matches, others = (sum(each.outcome == outcome for each in track) for outcome in ("match", "other"))
        is_a_flicker = len(track) == 1 and frame_count > 2
        enough = max(_AGREEMENT * (matches + others), len(track) / 4)
        outcome: Outcome = "match" if matches >= enough else "other" if others >= enough else "unsure"
        if not is_a_flicker or matches:
            subjects.append(Subject(text, "unsure" if is_a_flicker else outcome, tuple(track)))
    return subjects
