"""A folder on a disk or in an object store, behind pyarrow's filesystems."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devoid.media.scanning import MEDIA, RAW, SYSTEM_FOLDER, Scan, Walk, excluded, suffix_of
from devoid.system import require

_OBJECT_STORES = ("s3", "gcs", "abfs")  # where an upload shows whole or not at all


def is_url(location: str | os.PathLike) -> bool:
    return isinstance(location, str) and bool(re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", location))


def root_of(location: str | os.PathLike) -> Path:
    """What the paths of a folder's or a URL's files start with."""
    return Path(Place.at(location).path)


@dataclass(frozen=True)
class Place:
    filesystem: Any
    path: str

    @classmethod
    def at(cls, location: str | os.PathLike) -> "Place":
        fs = require("pyarrow.fs", "ray")
        filesystem, path = fs.LocalFileSystem(), os.fsdecode(location)
        if is_url(location):
            try:
                filesystem, path = fs.FileSystem.from_uri(location)
            except (ValueError, OSError, NotImplementedError) as error:
                # The URL may hold a secret, and Arrow's message repeats it.
                raise ValueError(
                    f"cannot open this {path.partition(':')[0]}:// URL; give a folder, or a reachable "
                    "s3://, gs://, abfs://, hdfs:// or file:// URL with its special characters escaped"
                ) from error
        if filesystem.type_name == "local":
            return cls(filesystem, Path(os.path.realpath(Path(path).expanduser())).as_posix())
        return cls(filesystem, path.rstrip("/"))

    @property
    def is_local(self) -> bool:
        return self.filesystem.type_name == "local"

    def __str__(self) -> str:
        """Its name, without the credentials that a URL may hold."""
        return self.path if self.is_local else f"{self.filesystem.type_name}://{self.path}"

    def inside(self, name: str) -> str:
        return f"{self.path.rstrip('/')}/{name}"

    def entries(self, recursive: bool = False) -> list[Any]:
        """Arrow's description of each file. A place that does not exist has none."""
        selector = require("pyarrow.fs", "ray").FileSelector(
            self.path, allow_not_found=True, recursive=recursive
        )
        return [entry for entry in self.filesystem.get_file_info(selector) if entry.is_file]

    def has(self, name: str) -> bool:
        return self.filesystem.get_file_info(self.inside(name)).is_file

    def write(self, name: str, content: Any) -> None:
        """Replace a file so that no reader ever sees a part of it."""
        final = partial = self.inside(name)
        if self.filesystem.type_name not in _OBJECT_STORES:
            self.filesystem.create_dir(self.path)
            partial = self.inside(f".{os.urandom(8).hex()}.partial")
        with self.filesystem.open_output_stream(partial, compression=None) as stream:
            stream.write(content)
        if self.is_local:
            with Path(partial).open("r+b") as file:
                os.fsync(file.fileno())
        if partial != final:
            self.filesystem.move(partial, final)

    def scan(self, exclude: Sequence[str]) -> Scan:
        """The photos and videos in an object store, by the rules for a folder."""
        walk = Walk(b"", ())
        for entry in self.entries(recursive=True):
            name = os.fsencode(entry.path.removeprefix(self.inside("")))
            *folders, last = parts = name.split(b"/")
            hidden = any(part.startswith(b".") for part in parts) or any(
                map(SYSTEM_FOLDER.fullmatch, folders)
            )
            if hidden:
                continue
            if excluded(name, exclude):
                walk.count_excluded(name, is_folder=False)
            elif suffix_of(last) in MEDIA:
                walk.found.files[name] = entry.size, entry.mtime_ns or 0, 0
                walk.raws += [name] * (suffix_of(last) in RAW)
            else:
                walk.count_other(last)
        walk.found.left_out.globs = list(exclude)
        return walk.finish()

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        """A file inside as a path on this machine."""
        if self.is_local:
            yield Path(self.inside(name))
            return
        with tempfile.TemporaryDirectory(prefix="devoid-") as folder:
            path = Path(folder, f"file{Path(name).suffix}")
            with (
                self.filesystem.open_input_stream(self.inside(name), compression=None) as source,
                path.open("wb") as copy,
            ):
                shutil.copyfileobj(source, copy, 1 << 23)
            yield path
