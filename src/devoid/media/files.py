"""Which files are read, and whose fault it is when that fails."""

from __future__ import annotations

import errno
import hashlib
import io
import os
import stat
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq k25 kdc mef mos mrw nef nrw orf ori pef raf raw rw2 rwl sr2 srf "
    "srw x3f"
)
PHOTO_SUFFIXES = RAW_SUFFIXES | _suffixes(
    "apng avif avifs bmp dds dib dpx exr fits gif hdr heic heics heif hif icns ico insp j2c j2k jfif jif jp2 "
    "jpe jpeg jpf jpg jps jpx jxl mpo pam pbm pcx pfm pgm png pnm ppm psd qoi ras sgi tga tif tiff "
    "webp xbm xpm"
)
VIDEO_SUFFIXES = _suffixes(
    "3g2 3gp 3gpp asf avi divx dv f4v flv insv ivf m1v m2t m2ts m2v m4v mkv mov mp4 mpe mpeg mpg mts mxf "
    "ogv qt rm rmvb tod ts vob webm wmv y4m"
)


class MediaError(ValueError):
    """The file itself is at fault, so reading it again is useless until it changes."""


def is_video(path: str | bytes | os.PathLike) -> bool:
    return Path(os.fsdecode(path)).suffix.lower() in VIDEO_SUFFIXES


def digest_of(source: Any) -> bytes:
    """The hash by which a path's or some bytes' content is known. Bare pixels have none."""
    if isinstance(source, str | os.PathLike):
        with _open_regular(os.fsdecode(source)) as file:
            return hashlib.file_digest(file, "sha256").digest()[:16]  # type: ignore[call-overload]
    return hashlib.sha256(source).digest()[:16] if isinstance(source, bytes) else bytes(16)


class Stream(io.RawIOBase, BinaryIO):
    """A file as the decoders see it.

    They report a failed read as damage, or take it for the end of the file, so it is kept here instead.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.size = file.seek(0, os.SEEK_END)
        self.position = 0
        self.failure: OSError | None = None
        self.padding = b""  # read once after the last byte

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def read(self, size: int | None = -1) -> bytes:
        if self.failure or size == 0:
            return b""
        left = self.size - self.position
        if left <= 0:
            padding, self.padding = self.padding, b""
            return padding
        size = left if size is None or size < 0 else min(size, left)
        try:
            self.file.seek(self.position)
            data = self.file.read(size)
            if len(data) < size:
                raise OSError(errno.EIO, "The file ended early while it was being read")
        except OSError as error:
            self.failure = error
            return b""
        self.position += size
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def opened(source: str | os.PathLike | bytes) -> Iterator[Stream]:
    """Open a path or a file's content. A failed read leaves as OSError, a failed decode as MediaError."""
    name = "the image data" if isinstance(source, bytes) else os.fsdecode(source)
    with io.BytesIO(source) if isinstance(source, bytes) else _open_regular(name) as file:
        stream = Stream(file)
        try:
            if not stream.size:
                raise MediaError("the file is empty")
            yield stream
        except (MemoryError, ImportError, CancelledError):
            raise
        except Exception as error:  # each decoder has its own errors, and Pillow's include OSError
            if not stream.failure:
                detail = " ".join(str(error).split())[:200]
                if "out of memory" in detail.lower() or "memory allocation" in detail.lower():
                    raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM), name) from error
                cause = detail if isinstance(error, MediaError) else f"the file is damaged ({detail})"
                raise MediaError(f"{name}: {cause}") from error
        if stream.failure:
            failure = stream.failure
            raise OSError(failure.errno or errno.EIO, failure.strerror or str(failure), name) from failure


def _open_regular(name: str) -> IO[bytes]:
    if not stat.S_ISREG(Path(name).stat().st_mode):  # opening a pipe would wait for ever
        raise MediaError(f"{name}: not a regular file; name a photo or a video")
    return Path(name).open("rb")
