"""Numbers that derive from each frame's evidence, in mapped files that a search scans.

A segment is a file that never changes, with a row for each frame of some contents. It is added or removed by
a rename, so no kill and no other process can leave half of one.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from devoid.index.mapped import Arrays, discard, read_arrays, write_arrays
from devoid.index.store import Store
from devoid.system import in_parallel

BY_COLUMN = "shown", "prominence"  # these are (things, frames), so that one thing is one short read
_SAVED_EVERY = 4096  # frames
_LARGE = 16_384  # frames, from which a segment is merged no further
_MERGED_AT_ONCE = 8
_SCANNED_AT_ONCE = 2048  # frames


class Segments:
    """The segments in a folder at one moment. Their rows are numbered through, one segment after another."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        opened = ((path, read_arrays(path)) for path in sorted(folder.glob("*.segment")))
        self.parts = {path: arrays for path, arrays in opened if arrays}

    def joined(self, read: Callable[[Arrays], np.ndarray]) -> np.ndarray:
        return np.concatenate([read(part) for part in self.parts.values()])

    def locate(self, photos: np.ndarray, checks: np.ndarray) -> np.ndarray:
        """The first row of each of these photo ids, or −1 where none was made from its evidence."""
        first = np.full(len(photos), -1)
        if not self.parts or not len(photos):
            return first
        ids, theirs = self.joined(lambda part: part["photo"]), self.joined(lambda part: part["check"])
        expected, by_id = np.zeros(photos.max() + 1, np.uint64), np.full(photos.max() + 1, -1)
        expected[photos] = checks
        rows = np.flatnonzero((ids >= 0) & (ids < len(by_id)))
        rows = rows[expected[ids[rows]] == theirs[rows]]
        by_id[ids[rows]] = rows
        return by_id[photos]

    def scan(
        self, rows: np.ndarray, names: Sequence[str], work: Callable[[Arrays], np.ndarray]
    ) -> np.ndarray:
        """`work` on blocks of the named arrays, giving a row for each frame, in the order of `rows`."""
        ends = np.cumsum([len(part["photo"]) for part in self.parts.values()])
        needed = np.zeros(ends[-1], bool)
        needed[rows] = True

        def blocks() -> Iterator[tuple[Arrays, np.ndarray]]:
            for part, own in zip(self.parts.values(), np.split(needed, ends[:-1]), strict=True):
                wanted = np.flatnonzero(own)
                for start in range(0, len(wanted), _SCANNED_AT_ONCE):
                    yield part, wanted[start : start + _SCANNED_AT_ONCE]

        def read(block: tuple[Arrays, np.ndarray]) -> np.ndarray:
            part, wanted = block
            span = slice(wanted[0], wanted[-1] + 1)
            if span.stop - span.start > 2 * len(wanted):
                return work({name: part[name][wanted] for name in names})
            return work({name: part[name][span] for name in names})[wanted - span.start]

        return np.concatenate(list(in_parallel(read, blocks())))[(np.cumsum(needed) - 1)[rows]]

    def add(self, batches: Iterable[Arrays]) -> None:
        """Inside `writing`. Each batch has `photo`, a content's id in its first row and −1 in any others."""
        waiting: list[Arrays] = []
        try:
            for batch in batches:
                waiting.append(batch)
                if sum(len(each["photo"]) for each in waiting) >= _SAVED_EVERY:
                    waiting, full = [], waiting
                    self._write(full)
        finally:  # also after Ctrl-C
            if waiting:
                self._write(waiting)

    def _write(self, parts: Sequence[Arrays]) -> None:
        small = {path: part for path, part in self.parts.items() if len(part["photo"]) < _LARGE}
        merged = small if len(small) + 1 >= _MERGED_AT_ONCE else {}
        self._replace(list(merged), [*merged.values(), *parts])

    def _replace(self, paths: Sequence[Path], parts: Sequence[Arrays]) -> None:
        if parts:
            write_arrays(path := self.folder / f"{os.urandom(8).hex()}.segment", parts, BY_COLUMN)
            self.parts |= {path: arrays} if (arrays := read_arrays(path)) else {}
        for path in paths:
            del self.parts[path]
            discard(path)

    def keep_only(self, photos: Sequence[int]) -> None:
        for path, part in list(self.parts.items()):
            ids = part["photo"]
            kept = np.isin(ids[ids >= 0], photos)[np.cumsum(ids >= 0) - 1]
            if not kept.all():
                rest = {
                    name: each[..., kept] if name in BY_COLUMN else each[kept] for name, each in part.items()
                }
                self._replace([path], [rest] if kept.any() else [])


@contextmanager
def writing(store: Store) -> Iterator[None]:
    """One process derives at a time, and clears away what a killed one left."""
    from filelock import FileLock

    with FileLock(f"{store.derived}.lock", mode=0o600):
        for partial in store.derived.glob("*-*/.devoid-*"):
            discard(partial)
        yield


def forget_derived(store: Store, kept_photos: Sequence[int]) -> None:
    """Delete all that was derived from any other content, and every list of files."""
    with writing(store):
        shutil.rmtree(store.derived / "catalogues", ignore_errors=True)
        for folder in store.derived.glob("*-*"):
            Segments(folder).keep_only(kept_photos)
