"""The frames that are looked at: one each second and one after each cut, unless nothing has changed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

MAX_FRAMES = 900
THIN_FRAMES = 150  # of a clip that would need more
THUMBNAIL = 128, 72
_CHANGED = 14  # levels, in one pixel of a thumbnail. Noise and compression stay below it.
_CUT = 12  # levels, on average


class Plan(NamedTuple):
    times: list[float]
    thin: bool = False  # some seconds or cuts go unseen


def evenly(duration: float, count: int) -> list[float]:
    """The middles of equal parts."""
    return [(part + 0.5) * duration / count for part in range(count)]


def choose(thumbnails: Iterable[tuple[float, np.ndarray]], apart: float = 1) -> Plan:
    """From every frame's time and thumbnail. The first and the last frame count too."""
    times: list[float] = []
    kept = previous = None
    looked, motion, time = -np.inf, 0.0, 0.0

    def look(pixels: np.ndarray) -> None:
        nonlocal kept, looked
        looked = time
        if kept is None or np.abs(pixels - kept).max() > _CHANGED:
            times.append(time)
            kept = pixels

    for time, thumbnail in thumbnails:
        pixels = thumbnail.astype(np.int16)
        earlier, motion = motion, 0.0 if previous is None else float(np.abs(pixels - previous).mean())
        # A quick pan changes much in every frame, and is no cut. A flash of one frame is two.
        if time - looked > apart - 1e-3 or motion > max(_CUT, 2 * earlier) or motion > 3 * _CUT:
            look(pixels)
        previous = pixels
    if previous is not None:
        look(previous)
    if len(times) <= MAX_FRAMES:
        return Plan(times)
    return Plan([times[int(place)] for place in evenly(len(times), THIN_FRAMES)], thin=True)
