"""PNG, TIFF, GIF and WebP through libvips, which shrinks them a few rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.media.colour import array_image, develop, eight_bits
from devoid.media.files import MediaError, Stream
from devoid.media.hdr import Signal
from devoid.media.limits import DEVELOPING, admit, admit_file, fitting, reduction
from devoid.media.photo import MARK, Photo

if TYPE_CHECKING:
    from PIL import Image

_SAMPLE_BYTES = {"uchar": 1, "char": 1, "ushort": 2, "short": 2, "double": 8}  # the others take 4
_EXTRA_SAMPLES, _SUBFILE_TYPE = 338, 254  # TIFF tags
_MOST_PAGES = 100_000
_STRIP = 16  # rows that are computed at once
_ROWS = 1600  # that a pipeline may hold
_WHOLE = {"gif": 5, "webp": 8.5}  # measured bytes a pixel, for decoders that hold the picture


@cache
def _vips() -> Any:
    import pyvips

    pyvips.cache_set_max(0)  # cached operations keep their decoders' memory
    return pyvips


def read_streamed(
    stream: Stream, side: int | None, kind: str, page: int = 0, signal: Signal | None = None
) -> Photo:
    """Decode with the loader of that name. Letting libvips choose could run SVG or PDF code."""
    source = _vips().SourceCustom()
    source.on_read(stream.read)
    source.on_seek(stream.seek)
    load = getattr(_vips().Image, f"{kind}load_source")
    options: dict[str, Any] = {}
    if kind == "tiff":  # its limit refuses a photo saved as one strip
        options = {"unlimited": True, "page": page}
    with admit_file(stream.size if kind in _WHOLE else 0):
        image = load(source, access="sequential", fail_on="error", **options)

    def field(name: str, default: Any = None) -> Any:
        return image.get(name) if image.get_typeof(name) else default

    width, height = size = image.width, image.height
    sample = _SAMPLE_BYTES.get(image.format, 4)
    rows = min(height, _ROWS) + (height if field("interlaced") else 0)
    memory = stream.size + _WHOLE[kind] * width * height if kind in _WHOLE else 0
    if kind == "tiff":
        tags = next(islice(_directories(stream), page, None))
        block_rows, memory = _tiff_block(tags, height)
        rows += 2 * min(block_rows, height)
    memory += rows * width * image.bands * sample
    if kind == "tiff" and (extra := tags.get(_EXTRA_SAMPLES)):
        # Only the first can be transparency, and only if it says so. The others are masks or inks.
        image = image[: max(1, image.bands - len(extra) + (extra[0] in (1, 2)))]
    kept = width * height * (DEVELOPING if image.format in ("uchar", "ushort") else 20 * image.bands)
    factor = fitting(reduction(width, height, side), memory, kept)
    marked = field("exif-ifd0-Software", "").startswith(f"{MARK} (")
    profile, orientation = field("icc-profile-data"), field("orientation", 1)
    with admit(width, height, memory + kept / factor**2):
        try:
            return develop(_shrunk(image, factor), size, 1, profile, orientation, marked, signal)
        finally:
            image = None  # frees the decoder before the next reader's turn


def is_tiff(head: bytes) -> bool:
    return head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def _directories(stream: Stream) -> Iterator[Any]:
    """Each page's tags. The stream stays where its decoder left it."""
    from PIL import TiffImagePlugin as tiff

    position = stream.tell()
    stream.seek(0)
    head = stream.read(16)
    tags, seen = tiff.ImageFileDirectory_v2(head if b"+" in head[2:4] else head[:8]), set[int]()
    while tags.next and tags.next not in seen:
        if len(seen) == _MOST_PAGES:
            raise MediaError(f"the file is past the limit of {_MOST_PAGES:,} pages; split it")
        seen.add(tags.next)
        stream.seek(tags.next)
        tags.load(stream)
        stream.seek(position)
        yield tags


def tiff_pages(stream: Stream) -> list[int]:
    """Those that are no smaller copy and no mask of another."""
    kinds = [tags.get(_SUBFILE_TYPE, 0) for tags in _directories(stream) if tags]
    return [page for page, kind in enumerate(kinds) if not page or not kind & 0b101]


def _tiff_block(tags: Any, height: int) -> tuple[int, int]:
    """The rows in a block that a TIFF's decoder must hold whole, and the bytes that it needs besides."""
    from PIL import TiffImagePlugin as tiff

    compression = tags.get(tiff.COMPRESSION, 1)
    by_row = compression in (1, 2, 3, 4, 5, 8, 32773, 32946) and tags.get(tiff.PLANAR_CONFIGURATION, 1) == 1
    by_row = by_row and tags.get(tiff.PHOTOMETRIC_INTERPRETATION) != 6  # YCbCr
    rows = tags.get(tiff.TILELENGTH) or (0 if by_row else tags.get(tiff.ROWSPERSTRIP, height))
    blocks = tags.get(tiff.STRIPBYTECOUNTS) or tags.get(tiff.TILEBYTECOUNTS) or (0,)
    tile = 4 * tags.get(tiff.TILELENGTH, 0) * tags.get(tiff.TILEWIDTH, 0)
    return rows, tile + (max(blocks) if compression != 1 else 0)


def shrunk_array(padded: np.ndarray, width: int, factor: int, premultiplied: bool = False) -> Image.Image:
    """The first `width` columns of 8-bit or 16-bit pixels, shrunk without a full-size copy."""
    rows, columns = padded.shape[:2]
    format = "uchar" if padded.itemsize == 1 else "ushort"
    image = _vips().Image.new_from_memory(padded.data, columns, rows, padded[0, 0].size, format)
    image = image.crop(0, 0, width, rows).cast("uchar", shift=True)
    image = image.copy(interpretation="srgb" if image.bands > 2 else "b-w")
    return _shrunk(image.unpremultiply().cast("uchar") if premultiplied else image, factor)


def _pixels(image: Any) -> np.ndarray:
    """Computed in this thread. A forked child would wait forever for libvips's own threads."""
    region, dtype = _vips().Region.new(image), _vips().vimage.FORMAT_TO_TYPESTR[image.format]
    values = np.empty((image.height, image.width, image.bands), dtype)
    for top in range(0, image.height, _STRIP):
        strip = values[top : top + _STRIP]
        strip[:] = np.frombuffer(region.fetch(0, top, image.width, len(strip)), dtype).reshape(strip.shape)
    return values


def _shrunk(image: Any, factor: int) -> Image.Image:
    from PIL import Image

    if image.interpretation in ("lab", "labs", "labq", "xyz"):
        image = image.colourspace("srgb")
    cmyk = image.interpretation == "cmyk"
    if image.format == "ushort":
        image = image.cast("uchar", shift=True)
    if cmyk and image.bands > 4 and image.format == "uchar":
        image = image[:5].flatten(background=0, max_alpha=255)
    image = image[:4]
    if image.format == "uchar" and image.bands in (2, 4) and not cmyk:
        image = image.flatten(background=255, max_alpha=255)
    if factor > 1:
        image = image.shrink(min(factor, image.width), min(factor, image.height))
    values = _pixels(image)
    if cmyk:
        return Image.frombytes("CMYK", (image.width, image.height), eight_bits(values).tobytes())
    return array_image(values)
