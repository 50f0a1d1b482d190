"""The one photo reader. A file's first bytes choose its decoder; only camera RAW goes by suffix."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from devoid.media.colour import array_image, develop, from_pillow
from devoid.media.files import RAW_SUFFIXES, MediaError, Stream, opened
from devoid.media.hdr import signal_in
from devoid.media.heif import is_avif, is_heic, read_heic
from devoid.media.jpeg import read_jpeg
from devoid.media.limits import admit, admit_file, reduction
from devoid.media.photo import Photo
from devoid.media.rare import read_rare, read_whole
from devoid.media.streaming import is_tiff, read_streamed

_FIRST_PROCESS = os.getpid()
_HEADER = 65_536  # bytes
_SMALLEST_PREVIEW = 256 * 256  # pixels


def each_image(images: Any) -> Iterator[Any]:
    """The images of a list or a batch. A single one would otherwise pass for its letters, lines or rows."""
    if (
        isinstance(images, str | bytes | os.PathLike)
        or hasattr(images, "read")
        or not hasattr(images, "__iter__")
    ):
        return iter([images])
    shape: Any = getattr(images, "shape", ())
    return iter([images] if len(shape) == 2 or (len(shape) == 3 and min(shape[0], shape[2]) <= 4) else images)


def read_photo(source: Any, side: int | None = None) -> Photo:
    """Read a path, a file's content, a binary file, a Pillow image, an RGB array or a tensor as upright sRGB.

    With `side`, a large photo is reduced, keeping at least 0.9 x `side` pixels each way.
    Raises MediaError when the file is at fault, and OSError when reading it failed.
    """
    if isinstance(source, Photo):
        return source
    if hasattr(source, "read"):
        if source.seekable():
            source.seek(0)
        source = source.read()
    if isinstance(source, bytearray | memoryview):
        source = bytes(source)
    if hasattr(source, "detach"):  # torch, where channels usually come first
        source = source.detach().cpu()
        source = np.asarray(source.float() if source.is_floating_point() else source)
    if isinstance(source, np.ndarray) and source.ndim == 3 and source.shape[0] <= 4 < source.shape[2]:
        source = source.transpose(1, 2, 0)
    if isinstance(source, str | os.PathLike | bytes):
        with opened(source) as stream:
            raw = not isinstance(source, bytes) and Path(source).suffix.lower() in RAW_SUFFIXES
            return _decode(stream, side, raw)
    from PIL import Image

    if isinstance(source, np.ndarray):
        if source.ndim < 2 or (source.dtype.kind == "f" and source.size and source.min() < -0.5):
            raise MediaError("the array is not a picture; give rows of pixels from 0 to 1, not normalised")
        source = array_image(source)
    if not isinstance(source, Image.Image):
        raise TypeError(
            f"a photo is a path, bytes, a file, an image or an array, not {type(source).__name__}"
        )
    if not source.width * source.height:
        raise MediaError("the image has no pixels")
    with admit(*source.size, 0):
        source.load()  # turns a TIFF upright, and drops its tag
        return from_pillow(source, source.size, reduction(*source.size, side))


def _decode(stream: Stream, side: int | None, raw: bool = False) -> Photo:
    _quiet_pillow()
    head = stream.read(64)
    stream.seek(0)
    if head.startswith(b"\xff\xd8\xff"):
        return read_jpeg(stream, side)
    if head.startswith(b"\x89PNG"):
        signal = signal_in(stream.read(_HEADER).partition(b"IDAT")[0])
        stream.seek(0)
        return read_streamed(stream, side, "png", signal=signal)
    if raw:
        return _raw(stream, side)
    if is_tiff(head):
        return read_streamed(stream, side, "tiff")
    if head.startswith(b"GIF8"):
        return read_streamed(stream, side, "gif")
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        if os.getpid() == _FIRST_PROCESS:
            return read_streamed(stream, side, "webp")
        from PIL.WebPImagePlugin import WebPImageFile  # libvips's loader needs threads, which a fork has lost

        admit_file(stream.size)
        return read_whole(WebPImageFile(stream), side, 17, stream.size)
    if is_avif(head):
        from PIL.AvifImagePlugin import AvifImageFile

        admit_file(stream.size)
        signal = signal_in(stream.read(_HEADER).partition(b"mdat")[0])
        stream.seek(0)
        return read_whole(AvifImageFile(stream), side, 13, stream.size, signal)
    return read_heic(stream, side) if is_heic(head) else read_rare(stream, head, side)


@cache
def _quiet_pillow() -> None:
    # Cameras write broken EXIF all the time, and these warnings name no file.
    warnings.filterwarnings("ignore", "(Possibly c|C)orrupt EXIF|Truncated File Read", module="PIL")


def _raw(stream: Stream, side: int | None) -> Photo:
    """The camera's own preview, or where it has none to speak of, the sensor data at half size."""
    import rawpy

    with admit_file(stream.size), rawpy.imread(stream) as raw:
        sizes = raw.sizes
        try:
            preview = raw.extract_thumb().data
        except rawpy.LibRawError:
            preview = None
    orientation = {3: 3, 5: 8, 6: 6}.get(sizes.flip, 1)
    photo = None
    if isinstance(preview, bytes):  # LibRaw gives it the camera's orientation tag
        photo = read_jpeg(Stream(io.BytesIO(preview)), side)
    elif preview is not None:
        image = array_image(preview)
        photo = develop(image, image.size, reduction(*image.size, side), orientation=orientation)
    if photo is None or photo.width * photo.height < _SMALLEST_PREVIEW:
        stream.seek(0)
        memory = stream.size + 10 * sizes.raw_width * sizes.raw_height
        with admit(sizes.width, sizes.height, memory), rawpy.imread(stream) as raw:
            image = array_image(raw.postprocess(half_size=True, use_camera_wb=True))
            photo = develop(image, image.size, reduction(*image.size, side))
    width, height = (sizes.height, sizes.width) if orientation > 4 else (sizes.width, sizes.height)
    whole = width > photo.width and abs(width / height * photo.height / photo.width - 1) < 0.02
    return replace(photo, width=width, height=height) if whole else photo
