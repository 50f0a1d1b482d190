"""Upright frames sampled through a video file."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from devoid.media.colour import array_image, develop
from devoid.media.files import MediaError, opened
from devoid.media.hdr import Signal
from devoid.media.limits import admit, reduction
from devoid.media.photo import MARK, Frame, Photo
from devoid.media.sampling import THIN_FRAMES, THUMBNAIL, Plan, choose, evenly
from devoid.system import check_stop

PRECISION = 2e-3  # seconds, to which a stored time finds its frame
_LONGEST_WATCHED = 900  # seconds; of a longer video only some frames are decoded
MAX_HOURS = 12
_BATCH_PIXELS = 16_000_000
_OPTIONS = {
    # Containers that hold their own data. A playlist could name other files, or a server.
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,dv,rm,ivf,yuv4mpegpipe",
    "protocol_whitelist": "none",
    "max_pixels": str(8192 * 4352),  # for the frames that FFmpeg decodes while opening
}


def plan(path: str | os.PathLike, count: int | None = None, apart: float | None = None) -> Plan:
    """The times to look at. `frames.read_frames` describes the arguments."""
    with _video(path) as video:
        duration = _duration(video)
    if count:
        return Plan(evenly(duration, count))
    if apart:
        return Plan(evenly(duration, max(1, round(duration / apart))))
    if duration > _LONGEST_WATCHED:
        return Plan(evenly(duration, THIN_FRAMES), thin=True)
    from av.video.reformatter import VideoReformatter

    shrink = partial(VideoReformatter().reformat, format="rgb24", interpolation="AREA", threads=1)
    with _video(path) as video:
        chosen = choose(
            (max(time, 0), shrink(frame, *THUMBNAIL).to_ndarray()) for time, frame in _decoded(video)
        )
        if not chosen.times:
            raise MediaError("no frame of the video can be decoded")
    return chosen


def frames_at(
    path: str | os.PathLike, times: Sequence[float], side: int | None, repeat: bool = False
) -> Iterator[Frame]:
    """The frame on screen at each of these rising times. Without `repeat`, each frame comes once."""
    with _video(path) as video:
        width, height = video.codec_context.width, video.codec_context.height
    # Decoding in batches frees the decoder, and its turn at the memory, while the caller works.
    batch = max(1, _BATCH_PIXELS * reduction(width, height, side) ** 2 // (width * height))
    previous = None
    for start in range(0, len(times), batch):
        for frame in _frames_at(path, times[start : start + batch], side):
            if repeat or frame.time != previous:
                yield frame
            previous = frame.time


def played(path: str | os.PathLike, side: int | None = None) -> Iterator[Frame]:
    """Every frame. Nothing else that is large may be read meanwhile."""
    with _video(path) as video:
        for time, frame in _decoded(video):
            yield Frame(max(time, 0.0), _upright(video, frame, side))


def read_tags(path: str | os.PathLike) -> dict[str, str]:
    """The container's own tags, and those of its video stream."""
    with _video(path) as video:
        tags = {**video.metadata, **video.container.metadata}
    return {name: text.encode(errors="replace").decode() for name, text in tags.items()}


@contextmanager
def _video(path: str | os.PathLike) -> Iterator[Any]:
    import av

    with opened(path) as stream:
        try:
            container = av.open(stream, "r", options=_OPTIONS)
        except (av.FFmpegError, EOFError) as error:
            if isinstance(error, MemoryError):
                raise
            raise MediaError("not a video in a known format, or cut short") from error
        with container:
            cover = av.stream.Disposition.attached_pic
            video = next((each for each in container.streams.video if not each.disposition & cover), None)
            codec = video.codec_context if video else None
            if codec is None or not codec.width * codec.height:
                raise MediaError("the file holds no video that can be decoded, of 8K or less")
            codec.thread_count, codec.options = 1, {"max_pixels": _OPTIONS["max_pixels"]}
            bits = codec.format.padded_bits_per_pixel if codec.format else 24
            with admit(codec.width, codec.height, 14 * codec.width * codec.height * bits / 8):
                yield video


def _duration(video: Any) -> float:
    container = video.container
    seconds = float(video.duration * video.time_base) if video.duration else (container.duration or 0) / 1e6
    if seconds <= 0:  # browsers and interrupted recorders write no length
        for packet in container.demux(video):
            seconds = max(seconds, _seconds(video, (packet.pts or 0) + (packet.duration or 0)))
            if seconds > MAX_HOURS * 3600:
                break
    if seconds > MAX_HOURS * 3600:
        raise MediaError(f"the video is longer than the limit of {MAX_HOURS} hours; split it")
    return seconds


def _seconds(video: Any, timestamp: int) -> float:
    return float((timestamp - (video.start_time or 0)) * video.time_base)


def _frames_at(path: str | os.PathLike, times: Sequence[float], side: int | None) -> list[Frame]:
    frames = []
    with _video(path) as video:
        decoded = _decoded(video)
        shown = upcoming = None
        position, reach = 0.0, 3.0
        for time in times:
            if time - position > reach:
                decoded, upcoming = _seek(video, time)
                if upcoming and upcoming[0] < position:  # key frames are sparse, so seeking repeats work
                    reach = 2 * (time - upcoming[0])
            upcoming = upcoming or next(decoded, None)
            while upcoming and (shown is None or upcoming[0] <= time + PRECISION):
                shown, upcoming = upcoming, next(decoded, None)
            if shown is None:
                raise MediaError("no frame of the video can be decoded")
            position = upcoming[0] if upcoming else math.inf
            frames.append(Frame(max(shown[0], 0.0), _upright(video, shown[1], side)))
    return frames


def _seek(video: Any, time: float) -> tuple[Iterator[tuple[float, Any]], tuple[float, Any] | None]:
    """The frames from a key frame before `time`, and the first of them."""
    back = 0
    while True:  # MPEG streams have no index, and land after the key frame
        start = time - back if back < time else -1
        video.container.seek(int(start / video.time_base) + (video.start_time or 0), stream=video)
        decoded = _decoded(video)
        first = next(decoded, None)
        if start < 0 or (first and first[0] <= time + PRECISION):
            return decoded, first
        back = 4 * back + 1


def _decoded(video: Any) -> Iterator[tuple[float, Any]]:
    import av

    for packet in video.container.demux(video):
        check_stop()
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a player skips a damaged packet too
            continue
        for frame in frames:
            if (timestamp := frame.pts if frame.pts is not None else frame.dts) is not None:
                yield _seconds(video, timestamp), frame


def _upright(video: Any, frame: Any, side: int | None) -> Photo:
    size = max(1, round(frame.width * (video.sample_aspect_ratio or 1))), frame.height
    admit(*size, 0)
    factor = reduction(*size, side)
    width, height = (max(1, length // factor) for length in size)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    quarter_turns = round(frame.rotation / 90) % 4  # anticlockwise
    signal = Signal(frame.color_primaries, frame.color_trc)
    is_ours = video.container.metadata.get("comment") == MARK
    return develop(array_image(pixels), size, 1, None, (1, 8, 3, 6)[quarter_turns], is_ours, signal)
