"""Where devoid keeps its files, and how it replaces one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import platformdirs


def cache_folder() -> Path:
    """Where compiled models live. Deleting it loses nothing."""
    return Path(os.environ.get("DEVOID_CACHE_DIR") or platformdirs.user_cache_dir("devoid")).expanduser()


def data_folder() -> Path:
    """Where the index and saved calibrations live."""
    return Path(os.environ.get("DEVOID_INDEX_DIR") or platformdirs.user_data_dir("devoid")).expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` when the block ends well. No reader ever sees a part of it."""
    path = Path(os.path.realpath(path))  # a link stays one
    partial = path.with_name(f".devoid-{os.urandom(8).hex()}")
    try:
        with partial.open("wb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)


def cause_of(error: Exception, path: Path) -> str:
    """What went wrong with a file, without its name."""
    text = getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
    return text.encode(errors="replace").decode()
