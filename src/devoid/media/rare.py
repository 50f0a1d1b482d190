"""The less common photo formats: JPEG XL, and those that Pillow or FFmpeg decode whole."""

from __future__ import annotations

import io
import re
from contextlib import closing
from importlib import import_module
from typing import Any

import numpy as np

from devoid.media.colour import array_image, develop, from_pillow
from devoid.media.files import MediaError, Stream
from devoid.media.jpeg import open_jpeg
from devoid.media.limits import DEVELOPING, admit, admit_file, fitting, reduction
from devoid.media.photo import Photo

# A file's first bytes, and Pillow's plugin for it. Image.open would also try those that run other programs.
_PILLOW = {
    rb"BM": "Bmp",
    rb"8BPS\0\x01.{16}\0[\x01\x08]": "Psd",
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": "Jpeg2K",
    rb"P[1-6f]\s": "Ppm",
    rb"qoif": "Qoi",
    rb"DDS ": "Dds",
    rb"\0\0\x01\0": "Ico",
    rb"icns": "Icns",
    rb"\x0a[\0-\x05]\x01": "Pcx",
    rb"\x01\xda": "Sgi",
    rb"\x59\xa6\x6a\x95": "Sun",
    rb"/\* XPM": "Xpm",
    rb"\s*#define": "Xbm",
    rb"SIMPLE": "Fits",
    rb"[\x0c\x28\x6c\x7c]\0\0\0": "Dib",
    rb".[\0\x01][\x01-\x03\x09-\x0b]": "Tga",
}
_FFMPEG = {
    rb"8BPS": "psd",
    rb"v/1\x01": "exr",
    rb"#\?(RADIANCE|RGBE)": "hdr",
    rb"SDPX|XPDS": "dpx",
    rb"P7\s": "pam",
    rb"PF\s": "pfm",
}
_JXL = rb"\xff\x0a|\0\0\0\x0cJXL "
_JXL_SHAPES = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)


def read_rare(stream: Stream, head: bytes, side: int | None) -> Photo:
    if re.match(_JXL, head):
        return _jpeg_xl(stream, side)
    if kind := next((name for start, name in _PILLOW.items() if re.match(start, head, re.DOTALL)), None):
        plugin = import_module(f"PIL.{'Bmp' if kind == 'Dib' else kind}ImagePlugin")
        admit_file(stream.size)
        image = getattr(plugin, f"{kind}ImageFile")(stream)
        if kind == "Psd" and image.mode == "RGBA":  # it is laid on white already, so the rest is a saved mask
            admit(image.width, image.height, 12 * image.width * image.height)
            image = image.convert("RGB")
        return read_whole(image, side, 17 if kind == "Jpeg2K" else 5)
    if codec := next((name for start, name in _FFMPEG.items() if re.match(start, head)), None):
        return _by_ffmpeg(stream, codec, side)
    raise MediaError("not an image in a known format")


def read_whole(image: Any, side: int | None, depth: int, extra: int = 0, signal: Any = None) -> Photo:
    """Read what Pillow can only decode at full size, which takes `depth` bytes a pixel."""
    pixels = image.width * image.height
    memory = extra + pixels * (depth + 4 * image.has_transparency_data)
    factor = fitting(reduction(image.width, image.height, side), memory, DEVELOPING * pixels)
    with admit(image.width, image.height, memory + DEVELOPING * pixels / factor**2), closing(image):
        return from_pillow(image, image.size, factor, signal)


def _by_ffmpeg(stream: Stream, codec: str, side: int | None) -> Photo:
    import av

    most = 25_000_000  # pixels, at 30 bytes each
    admit_file(stream.size)
    with admit(1, 1, 30 * most):
        decoder: Any = av.CodecContext.create(codec, "r")
        decoder.options, decoder.thread_count = {"max_pixels": str(most)}, 1
        (frame,) = decoder.decode(av.Packet(stream.read()))
        factor = reduction(frame.width, frame.height, side)
        shrunk = {"width": max(1, frame.width // factor), "height": max(1, frame.height // factor)}
        has_alpha = codec != "psd" and any(part.is_alpha for part in frame.format.components)
        values = frame.to_ndarray(
            format="rgba64le" if has_alpha else "rgb48le", interpolation="AREA", **shrunk
        )
    if codec in ("exr", "hdr", "pfm"):  # linear light
        values[..., :3] = 65535 * (values[..., :3] / np.float32(65535)) ** (1 / 2.2)
    return develop(array_image(values), (frame.width, frame.height))


def _jpeg_xl(stream: Stream, side: int | None) -> Photo:
    from pillow_jxl import Decoder

    admit_file(stream.size)
    content = stream.read()
    width, height, is_animated = _jpeg_xl_header(content)
    if is_animated:
        raise MediaError(
            "only the first frame of an animated JPEG XL can be read; save it as WebP or a video"
        )
    with admit(width, height, stream.size + 14 * width * height):
        is_jpeg, info, pixels, profile, _ = Decoder(num_threads=0)(content)  # it turns the picture upright
        if is_jpeg:
            image = open_jpeg(Stream(io.BytesIO(pixels)))
            return from_pillow(image, image.size, reduction(image.width, image.height, side))
        dtype = {"I;16": "u2", "F": "f4", "F;16": "f4"}.get(info.mode, "u1")
        image = array_image(np.frombuffer(pixels, dtype).reshape(info.height, info.width, -1))
        return develop(image, image.size, reduction(image.width, image.height, side), bytes(profile or b""))


def _jpeg_xl_header(content: bytes) -> tuple[int, int, bool]:
    """The size, and whether it is animated. The decoder tells neither before it has taken the memory."""
    start = 0
    while not content.startswith(b"\xff\x0a", start):  # step through the container's boxes
        length, kind = int.from_bytes(content[start : start + 4]), content[start + 4 : start + 8]
        if len(kind) < 4:
            raise MediaError("the file is cut short; copy it again")
        header = 16 if length == 1 else 8
        start += header + 4 * (kind == b"jxlp") if kind in (b"jxlc", b"jxlp") else max(length, 8)
    bits = int.from_bytes(content[start + 2 : start + 40], "little")

    def take(count: int) -> int:
        nonlocal bits
        value, bits = bits & ((1 << count) - 1), bits >> count
        return value

    def size(small: tuple[int, ...] = (), large: tuple[int, ...] = (9, 13, 18, 30)) -> tuple[int, int]:
        in_eighths = take(1)

        def length() -> int:
            return 8 * (1 + take(small[take(2)] if small else 5)) if in_eighths else 1 + take(large[take(2)])

        height, shape = length(), take(3)
        return (
            height * _JXL_SHAPES[shape - 1][0] // _JXL_SHAPES[shape - 1][1] if shape else length()
        ), height

    width, height = size()
    if take(1) or not take(1):  # all is default, or there are no extra fields
        return width, height, False
    take(3)  # the orientation
    if take(1):
        size()  # at which to show it
    if take(1):
        size((0, 0, 5, 9), (6, 8, 10, 12))  # of its preview
    return width, height, bool(take(1))
