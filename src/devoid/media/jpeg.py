"""JPEG through Pillow, whose decoder can shrink a picture as it reads."""

from __future__ import annotations

import io
import os
import struct
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.media.colour import from_pillow
from devoid.media.files import MediaError, Stream
from devoid.media.limits import DEVELOPING, MAX_HELD, admit, admit_file, reduction
from devoid.media.photo import Photo

if TYPE_CHECKING:
    from PIL import Image

_FRAMES = range(0xFFC0, 0xFFC4)  # the markers that give the size
_SEGMENT = struct.Struct(">HHBHH")  # marker and length and, in a frame, bits, height and width
_REST_OF_HEADER = 1 << 20  # bytes after the frame


def open_jpeg(stream: Stream) -> Any:
    """The image before decoding. The caller applies devoid's limits to its size.

    Pillow's own limit is too low for 200-megapixel cameras, and only the whole process can change it. So a
    larger picture's header is parsed with a size of 1 x 1, and then given its own.
    """
    from PIL import Image
    from PIL.JpegImagePlugin import JpegImageFile

    end, width, height = _frame(stream)
    stream.seek(0)
    if not Image.MAX_IMAGE_PIXELS or width * height <= Image.MAX_IMAGE_PIXELS:
        return JpegImageFile(stream)
    start = stream.read(end + _REST_OF_HEADER)
    header = io.BytesIO(start[: end - 4] + struct.pack(">HH", 1, 1) + start[end:])
    image: Any = JpegImageFile(header)
    stream.seek(header.tell())
    image.fp, image._size = stream, (width, height)
    image.tile = [tile._replace(extents=tile.extents and (0, 0, width, height)) for tile in image.tile]
    return image


def _frame(stream: Stream) -> tuple[int, int, int]:
    """Where the size ends in the file, the width and the height. All are 0 if the header is irregular."""
    stream.seek(2)
    while len(segment := stream.read(_SEGMENT.size)) == _SEGMENT.size and segment[0] == 0xFF:
        marker, length, _, height, width = _SEGMENT.unpack(segment)
        if marker in _FRAMES:
            return stream.tell(), width, height
        stream.seek(2 + length - _SEGMENT.size, os.SEEK_CUR)
    return 0, 0, 0


def read_jpeg(stream: Stream, side: int | None) -> Photo:
    admit_file(stream.size)
    image = open_jpeg(stream)
    stream.seek(-4 - 2 * image.layers, os.SEEK_CUR)  # into the first scan's header, to its channel count
    in_one_scan = not image.info.get("progressive") and stream.read(1) == bytes([image.layers])
    width, height = size = image.size
    factor = reduction(width, height, side)
    scale = min(8, 1 << (factor.bit_length() - 1))
    if width * height > MAX_HELD * scale**2:
        scale *= 2
    image.draft(None, (max(1, width // scale), max(1, height // scale)))
    memory = DEVELOPING * image.width * image.height
    if not in_one_scan:  # the decoder then holds every coefficient
        samples = [across * down for _, across, down, _ in image.layer]
        memory = max(memory, 2 * width * height * sum(samples) / max(samples) + memory / 4)
    with admit(width, height, memory), closing(image):
        stream.padding = b"\xff\xd9"  # the end marker, which some cameras leave out
        image.load_seek = stream.seek  # without its own, Pillow stops at the file's length
        image.load()
        if not stream.padding and _ends_blank(image):
            raise MediaError("the file is cut short; copy it again")
        return from_pillow(image, size, max(1, factor // scale))


def _ends_blank(image: Image.Image) -> bool:
    """Whether the bottom tenth is the flat grey that stands in for missing JPEG data."""
    bottom = np.asarray(image.crop((0, image.height * 9 // 10, image.width, image.height)))
    return bool(bottom.min() >= 127 and bottom.max() <= 128)
