"""Pictures and videos to files and to bytes."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devoid.media.colour import exif_tags
from devoid.media.files import MediaError, is_video, opened
from devoid.media.frames import read_frame
from devoid.media.jpeg import open_jpeg
from devoid.media.photo import MARK, SOFTWARE_TAG, Photo
from devoid.media.reading import read_photo
from devoid.system import write_atomically
from devoid.system.files import replacing

if TYPE_CHECKING:
    from PIL import Image

PICTURE_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}
_LONGEST = {"JPEG": 65_500, "PNG": 100_000, "WEBP": 16_383}  # pixels that the format can hold
_MILLISECOND = Fraction(1, 1000)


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
        return (read_frame(path, 0, side=32) if is_video(path) else read_photo(path, side=32)).marked
    except MediaError:
        return False


def is_plain(path: Path) -> bool:
    """Whether any program reads it as devoid does: an upright 8-bit JPEG or PNG, without transparency."""
    from PIL.PngImagePlugin import PngImageFile

    openers: dict[str, Any] = {".jpg": open_jpeg, ".jpeg": open_jpeg, ".png": PngImageFile}
    kind = openers.get(path.suffix.lower())
    with suppress(MediaError, OSError), opened(path) as stream:
        image = kind and kind(stream)
        return bool(image and image.mode in ("RGB", "L") and exif_tags(image.info.get("exif", b""))[0] == 1)
    return False


def save_video(frames: Iterable[tuple[float, Image.Image]], path: Path) -> None:
    """An MP4 without sound, from each frame's time and picture, and marked as devoid's."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, av.open(file, "w", "mp4") as container:
        container.metadata["comment"] = MARK
        stream: Any = None
        last = -1
        for time, image in frames:
            if stream is None:
                stream = container.add_stream("h264", 30, {"preset": "veryfast"}, time_base=_MILLISECOND)
                codec = stream.codec_context
                codec.width, codec.height = (length + length % 2 for length in image.size)
                codec.time_base = _MILLISECOND
            frame = av.VideoFrame.from_image(image)
            frame.time_base, frame.pts = _MILLISECOND, (last := max(last + 1, round(1000 * time)))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _encoded(photo: Photo | Image.Image, format: str, side: int | None = None, exif: bytes = b"") -> bytes:
    image = read_photo(photo).image()
    side = min(side or _LONGEST[format], _LONGEST[format])
    image.thumbnail((side, side))
    buffer = io.BytesIO()
    image.save(buffer, format, quality=90, exif=exif)
    return buffer.getvalue()
