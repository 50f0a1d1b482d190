"""Pictures to files and to bytes."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from devoid.media.files import MediaError
from devoid.media.photo import MARK, SOFTWARE_TAG, Photo
from devoid.media.reading import read_photo
from devoid.system import write_atomically

if TYPE_CHECKING:
    from PIL import Image

PICTURE_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}
_LONGEST = {"JPEG": 65_500, "PNG": 100_000, "WEBP": 16_383}  # pixels that the format can hold


def jpeg_bytes(photo: Photo | Image.Image, side: int | None = None) -> bytes:
    """A JPEG without metadata, its longer side at most `side`."""
    return _encoded(photo, "JPEG", side)


def save_picture(image: Photo | Image.Image, path: str | os.PathLike) -> None:
    """Save a picture marked as devoid's. Only another such picture is ever replaced."""
    from PIL import Image

    path = Path(path)
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise ValueError(
            f"{path}: pictures are saved as {', '.join(PICTURE_FORMATS)}; use one of these suffixes"
        )
    if path.exists() and not is_ours(path):
        raise FileExistsError(f"{path}: a file that devoid did not draw is there; choose another folder")
    exif = Image.Exif()
    exif[SOFTWARE_TAG] = MARK
    data = _encoded(image, PICTURE_FORMATS[path.suffix.lower()], exif=exif.tobytes())
    write_atomically(path, data)


def is_ours(path: Path) -> bool:
    try:
        return read_photo(path, side=32).marked
    except MediaError:
        return False


def _encoded(photo: Photo | Image.Image, format: str, side: int | None = None, exif: bytes = b"") -> bytes:
    image = read_photo(photo).image()
    side = min(side or _LONGEST[format], _LONGEST[format])
    image.thumbnail((side, side))
    buffer = io.BytesIO()
    image.save(buffer, format, quality=90, exif=exif)
    return buffer.getvalue()
