"""The ids that stand for photos, and the pictures behind them."""

import hashlib
import secrets
import threading
from collections import OrderedDict
from functools import lru_cache
from pathlib import Path

from devoid.library import IndexedFile, Library
from devoid.media import Photo, jpeg_bytes, read_frame, read_photo
from devoid.system import cores, printable
from devoid.web.schema import Corners, Item

SIDES = {"small": 560, "large": 2048}
_EXAMPLES = 16


class Unknown(Exception):
    """An id that stands for nothing."""


def display_name(library: Library, path: Path) -> str:
    return printable(path.relative_to(library.path).as_posix())


class Gallery:
    """An id is a keyed hash of a file's path and content, and only those handed out can be asked for."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._key = secrets.token_bytes(32)
        self._entries: dict[str, IndexedFile] = {}
        self._examples: OrderedDict[str, Photo] = OrderedDict()
        self._decoding = threading.Semaphore(cores())
        self._thumbnail = lru_cache(512)(self._render)

    def item(self, file: IndexedFile) -> Item:
        id = hashlib.blake2b(
            file.content.encode() + bytes(file.path), key=self._key, digest_size=10
        ).hexdigest()
        self._entries[id] = file
        name = display_name(self.library, file.path)
        return Item(
            id=id,
            name=name,
            width=file.width,
            height=file.height,
            time=file.time,
            taken=file.taken,
            place=file.place,
        )

    def entry(self, id: str) -> IndexedFile:
        if id not in self._entries:
            raise Unknown("this photo is not known here, or no longer; search or drop it again")
        return self._entries[id]

    def add_example(self, content: bytes) -> str:
        """Keep an uploaded photo's pixels, in memory only, until newer ones push it out."""
        id = secrets.token_hex(10)
        with self._decoding:
            self._examples[id] = read_photo(content, self.library.example_side)
        if len(self._examples) > _EXAMPLES:
            self._examples.popitem(last=False)
        return id

    def example(self, id: str, time: float | None = None) -> Photo:
        return self._read(id, time, self.library.example_side)

    def picture(self, id: str, size: str, time: float | None, crop: Corners | None) -> bytes:
        """A new JPEG of the pixels. The file itself, with its metadata, is never sent."""
        # A deleted or edited photo is not served from memory.
        version = 0 if id in self._examples else self.entry(id).path.stat().st_ctime_ns
        return (self._thumbnail if size == "small" else self._render)(id, SIDES[size], time, crop, version)

    def _render(self, id: str, side: int, time: float | None, crop: Corners | None, _version: int) -> bytes:
        zoom = 1.0
        if entry := self._entries.get(id):
            x0, y0, x1, y1 = crop or (0, 0, entry.width, entry.height)
            zoom = min(entry.width, entry.height) / min(
                max(x1 - x0, y1 - y0, 1), max(entry.width, entry.height)
            )
        photo = self._read(id, time, max(1, round(side * zoom)))
        return jpeg_bytes(photo.crop(crop) if crop else photo, side)

    def _read(self, id: str, time: float | None, side: int) -> Photo:
        if example := self._examples.get(id):
            return example
        entry = self.entry(id)
        with self._decoding:
            if entry.time is not None:
                return read_frame(entry.path, entry.time if time is None else time, side)
            return read_photo(entry.path, side)
