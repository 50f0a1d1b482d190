"""A folder's stored evidence at one moment. Whole-photo vectors sit in memory, and regions on disk."""

import os
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from devoid.detection.observer import Observer
from devoid.library import store
from devoid.library.folder import Folder
from devoid.library.packing import FULL_SCALE, unpack_regions, unpack_whole
from devoid.library.store import Store, StoreError
from devoid.scoring import Evidence

_CHUNK = 128  # frames scored at once


class Snapshot:
    """Files are numbered in path order. A photo is one frame, and a clip is several."""

    def __init__(self, index: Store, db: sqlite3.Connection, folder: Folder, observer: Observer) -> None:
        self._index = index
        self.change_count = store.change_count(db)
        self.names: list[bytes] = []
        self.times: dict[int, np.ndarray] = {}
        self.detector = None
        model = None
        if folder.is_known(db):
            model = store.model_id(db, observer.photos.key)
            if db.execute("SELECT 1 FROM regions LIMIT 1").fetchone():  # or the detector need not be fetched
                self.detector = store.model_id(db, observer.regions.key)
        rows = db.execute(
            """SELECT path, times, vectors, id, width, height,
                      ifnull((SELECT rowid FROM regions WHERE photo = id AND detector = ?4), 0)
               FROM files CROSS JOIN photos ON photos.digest = files.digest AND model = ?3
               WHERE path > ?1 AND path < ?2 AND NOT gone ORDER BY path""",
            [*folder.bounds, model, self.detector],
        )
        left_out, vectors, numbers = folder.left_out(db), bytearray(), []
        for row in rows:
            if not (left_out and left_out(row[0])):
                if row[1]:
                    self.times[len(self.names)] = np.frombuffer(row[1], "<f4")
                self.names.append(row[0])
                vectors += row[2]
                numbers += row[3:]
        table = np.array(numbers, np.int64).reshape(-1, 4)
        self.ids, self.sizes, self.has_regions = table[:, 0], table[:, 1:3], table[:, 3] > 0
        self.counts = np.ones(len(table), np.int64)
        self.counts[list(self.times)] = [len(times) for times in self.times.values()]
        self.starts = np.cumsum(self.counts) - self.counts
        self.whole = np.frombuffer(vectors, "<i2").reshape(self.counts.sum(), -1 if vectors else 0)

    def __len__(self) -> int:
        return len(self.names)

    def path(self, file: int) -> Path:
        return Path(os.fsdecode(self.names[file]))

    def find(self, path: Path) -> int:
        name = os.fsencode(Path(path).as_posix())
        file = bisect_left(self.names, name)
        if self.names[file : file + 1] != [name]:
            raise ValueError(f"{path}: not an indexed file; take one from the library's paths")
        return file

    @cached_property
    def paths(self) -> list[Path]:
        return [self.path(file) for file in range(len(self))]

    def frames(self, files: np.ndarray) -> np.ndarray:
        """The rows of `whole` for these files, one file after another."""
        counts = self.counts[files]
        return np.repeat(self.starts[files] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())

    def vectors(self, files: np.ndarray | None = None) -> np.ndarray:
        """A unit vector for each file. A clip's is the mean of its frames."""
        files = np.arange(len(self)) if files is None else files
        vectors, counts = unpack_whole(self.whole[self.frames(files)]), self.counts[files]
        if self.times:
            vectors = np.add.reduceat(vectors, np.cumsum(counts) - counts)
            vectors[counts > 1] /= np.linalg.norm(vectors[counts > 1], axis=1, keepdims=True)
        return vectors

    def __matmul__(self, vectors: np.ndarray) -> np.ndarray:
        """Every frame's vector times some columns, a block at a time, so that no float copy is ever made."""
        result = np.empty((len(self.whole), vectors.shape[1]), np.float32)
        other = np.ascontiguousarray(vectors / np.float32(FULL_SCALE), np.float32)
        for start in range(0, len(result), 256):
            np.matmul(
                self.whole[start : start + 256].astype(np.float32), other, out=result[start : start + 256]
            )
        return result

    def file_cosines(self, vectors: np.ndarray) -> np.ndarray:
        """(files, vectors), with each clip's frames pooled."""
        cosines = self @ vectors.T
        if self.times:
            cosines, clips = cosines[self.starts], np.array(list(self.times))
            cosines[clips] = self.vectors(clips) @ vectors.T
        return cosines

    def chunks(self, files: np.ndarray) -> list[np.ndarray]:
        """Positions in `files`, in small groups that either all have regions or all lack them."""
        groups = []
        for kind in (True, False):
            places = np.flatnonzero(self.has_regions[files] == kind)
            places = places[np.argsort(self.ids[files[places]], kind="stable")]  # the order on disk
            blocks = np.cumsum(self.counts[files[places]]) // _CHUNK
            groups += [group for group in np.split(places, np.flatnonzero(np.diff(blocks)) + 1) if len(group)]
        return groups

    def evidence(self, files: np.ndarray) -> Evidence:
        """The frames of one of `chunks`."""
        whole = unpack_whole(self.whole[self.frames(files)])
        if not self.has_regions[files[0]]:
            return Evidence(whole)
        with self._index.open() as db:
            return Evidence(whole, unpack_regions(list(self._records(db, files))))

    def _records(self, db: sqlite3.Connection, files: np.ndarray) -> Iterator[bytes]:
        ids = self.ids[files].tolist()
        query = (
            f"SELECT photo, records FROM regions WHERE detector = ? AND photo IN ({','.join('?' * len(ids))})"
        )
        records = dict(db.execute(query, [self.detector, *ids]))
        if len(records) < len(set(ids)):
            raise StoreError(f"{self._index.path}: the index was pruned during this search; search again")
        return (records[photo] for photo in ids)
