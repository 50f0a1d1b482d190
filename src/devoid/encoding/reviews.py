"""A person's answers about photos, and what they taught. docs/curating.md describes the files."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from devoid.scoring.claims import Claims
from devoid.scoring.lessons import Correction, Lessons, conjuncts, content_keys, key_of, together
from devoid.system import data_folder
from devoid.system.files import replacing

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Review:
    """A person's answer: whether `query` holds of the photo whose bytes have the hash `content`."""

    id: str
    content: str
    path: str  # where the photo was then
    query: str
    holds: bool
    time: str
    said: dict[str, bool]  # all that follows from it, by the claims' keys
    teaches: bool = True

    COLUMNS: ClassVar = "path", "query", "verdict", "time", "content", "id"

    def row(self) -> dict[str, Any]:
        return vars(self) | {"verdict": "keep" if self.holds else "drop"}


def read() -> Sequence[Review]:
    """Oldest first. A later one outranks an earlier."""
    return _cached(data_folder() / "answers.json", _reviews) or ()


def change(edit: Callable[[Sequence[Review]], Iterable[Review]]) -> None:
    from filelock import FileLock

    path = data_folder() / "answers.json"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{path}.lock", mode=0o600):
        _write(path, "answers", [asdict(review) for review in edit(read())])


def teaching(key: str) -> dict[str, Review]:
    """By content, the last answer about a claim, unless it has been told not to teach."""
    latest = {review.content: review for review in read() if key in review.said}
    return {content: review for content, review in latest.items() if review.teaches}


def keys_of(claims: Sequence[Claims]) -> set[str]:
    literals = [conjuncts(each.meaning) for each in claims]
    of_leaves = (key_of(leaf) for each in claims for leaf in each.leaves())
    return {*of_leaves, *map(together, literals), *(key for own in literals for key, _ in own)}


def corrections(models: str) -> dict[str, Any]:
    """By key: the ids of the `answers` that a `correction` was fitted on, and `when`."""
    return _cached(data_folder() / "taught" / f"{models}.json", dict) or {}


def save_corrections(models: str, fits: dict[str, Any]) -> None:
    (folder := data_folder() / "taught").mkdir(mode=0o700, exist_ok=True)
    _write(folder / f"{models}.json", "taught", fits)


def is_current(fit: dict[str, Any], key: str) -> bool:
    return fit["answers"] == sorted(review.id for review in teaching(key).values())


def lessons(keys: Collection[str], models: str) -> Lessons:
    said: dict[str, dict[int, bool]] = defaultdict(dict)
    for review in read():
        for key in review.said.keys() & keys:
            said[key][int(content_keys(bytes.fromhex(review.content))[0])] = review.said[key]
    fits = corrections(models)
    current = [key for key in said if key in fits and fits[key]["correction"] and is_current(fits[key], key)]
    return Lessons(dict(said), {key: Correction(*fits[key]["correction"]) for key in current})


def _reviews(rows: list[dict[str, Any]]) -> list[Review]:
    return [Review(**row) for row in rows]


def _cached(path: Path, build: Callable[[Any], Any]) -> Any:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return _read(path, build, status.st_mtime_ns, status.st_ino, status.st_size)


@lru_cache(4)
def _read(path: Path, build: Callable[[Any], Any], *_version: int) -> Any:
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("version") > FORMAT_VERSION:
            raise TypeError("a newer format")
        return build(*stored.values())
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ValueError(
            f"{path}: this file is damaged or from a newer devoid; restore it, or upgrade"
        ) from error


def _write(path: Path, name: str, value: Any) -> None:
    with replacing(path) as file:
        Path(file.name).chmod(0o600)
        file.write(json.dumps({"version": FORMAT_VERSION, name: value}).encode())
        file.flush()
        os.fsync(file.fileno())
