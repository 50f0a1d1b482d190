"""The frames of a clip: a video, an animation, or a file of several pages."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from devoid.media import video
from devoid.media.colour import from_pillow
from devoid.media.files import RAW_SUFFIXES, MediaError, Stream, is_video, opened
from devoid.media.heif import heic_pages, is_avif, is_heic, read_heic
from devoid.media.limits import DEVELOPING, admit, admit_file, reduction
from devoid.media.photo import Frame, Photo
from devoid.media.sampling import MAX_FRAMES, THIN_FRAMES, THUMBNAIL, Plan, choose, evenly
from devoid.media.streaming import is_tiff, read_streamed, tiff_pages
from devoid.system import check_stop

T = TypeVar("T")
Source = str | os.PathLike | bytes
_SHORT = 60  # frames, up to which an animation has every change looked at
_SHORTEST_FRAME = 0.02  # seconds


class Frames(Iterator[T]):
    """`thin` says that the clip is too long for each second and each cut to be among them."""

    def __init__(self, frames: Iterator[T], thin: bool) -> None:
        self._frames, self.thin = frames, thin

    def __next__(self) -> T:
        return next(self._frames)


def is_clip(source: Any) -> bool:
    """Whether a path or a file's content has several frames. A damaged file has not."""
    if not isinstance(source, Source):
        return False
    if not isinstance(source, bytes) and (is_video(source) or Path(source).suffix.lower() in RAW_SUFFIXES):
        return is_video(source)
    with suppress(MediaError), opened(source) as stream:
        return bool(_animation(stream)) or len(_pages(stream)) > 1
    return False


def read_frames(
    source: Source, side: int | None = None, count: int | None = None, apart: float | None = None
) -> Frames[Frame]:
    """A frame for each second and each cut, without those that did not change. A page counts as a second.

    `count` asks for so many frames of a video, evenly spread, and `apart` for one every so many seconds.
    """
    if count is not None and count < 1:
        raise ValueError(f"count is {count}; ask for at least one frame")
    if not isinstance(source, bytes) and is_video(source):
        plan = video.plan(source, count, apart)
        return Frames(video.frames_at(source, plan.times, side, repeat=bool(count)), plan.thin)
    with opened(source) as stream:
        if image := _animation(stream):
            thumbnails = (
                (time, np.asarray(image.convert("RGBA").resize(THUMBNAIL, 4))) for time, _ in _played(image)
            )
            plan = choose(thumbnails, 0 if image.n_frames <= _SHORT else 1)
        elif (pages := len(_pages(stream))) > MAX_FRAMES:
            plan = Plan([float(int(page)) for page in evenly(pages, THIN_FRAMES)], thin=True)
        else:
            plan = Plan([float(page) for page in range(pages)])
    return Frames(_stills_at(source, plan.times, side), plan.thin)


def read_frame(path: str | os.PathLike, time: float, side: int | None = None) -> Photo:
    """The frame on screen at `time` seconds."""
    if not 0 <= time <= video.MAX_HOURS * 3600:
        raise ValueError(f"time is {time}; give the seconds from the start of the video")
    frames = video.frames_at(path, [time], side) if is_video(path) else _stills_at(path, [time], side)
    return list(frames)[0].photo  # noqa: RUF015


def _stills_at(source: Source, times: Sequence[float], side: int | None) -> Iterator[Frame]:
    with opened(source) as stream:
        if image := _animation(stream):
            played = _played(image)
            start, end = next(played)
            for time in times:
                while end <= time + video.PRECISION:
                    start, end = next(played, (start, np.inf))
                yield Frame(start, from_pillow(image, image.size, reduction(image.width, image.height, side)))
            return
        pages, head = _pages(stream), _head(stream)
        for time in times:
            page = pages[min(int(time), len(pages) - 1)]
            stream.seek(0)
            photo = (
                read_heic(stream, side, page) if is_heic(head) else read_streamed(stream, side, "tiff", page)
            )
            yield Frame(time, photo)


def _played(image: Any) -> Iterator[tuple[float, float]]:
    """Step through an animation, and give each frame's start and end."""
    admit(image.width, image.height, (12 + DEVELOPING) * image.width * image.height)
    start = 0.0
    for number in range(image.n_frames):
        check_stop()
        image.seek(number)
        image.load()
        end = start + max((image.info.get("duration") or 0) / 1000, _SHORTEST_FRAME)
        yield start, end
        start = end


def _head(stream: Stream) -> bytes:
    stream.seek(0)
    head = stream.read(4096)
    stream.seek(0)
    return head


def _animation(stream: Stream) -> Any:
    head = _head(stream)
    kinds = {
        "Gif": head.startswith(b"GIF8"),
        "Png": head.startswith(b"\x89PNG"),
        "WebP": head[8:16] == b"WEBPVP8X" and head[20] & 2,
        "Avif": is_avif(head) and b"avis" in head[:64],
    }
    if not (kind := next((name for name, fits in kinds.items() if fits), None)):
        return None
    if kind in ("WebP", "Avif"):
        admit_file(stream.size)
    image = getattr(import_module(f"PIL.{kind}ImagePlugin"), f"{kind}ImageFile")(stream)
    return image if image.is_animated else None


def _pages(stream: Stream) -> Sequence[int]:
    head = _head(stream)
    return tiff_pages(stream) if is_tiff(head) else range(heic_pages(stream) if is_heic(head) else 1)
