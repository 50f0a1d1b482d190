"""Some folders' files and whole-photo embeddings at one moment. Regions stay on disk until scored."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from devoid.encoding import RECIPE, ModelPair
from devoid.index.folder import Folder
from devoid.index.packing import PackedWholes, unpack_whole
from devoid.index.records import Record, batches
from devoid.index.store import Store, StoreError
from devoid.index.tables import ModelIds, Tables
from devoid.scoring import Answer, Answers, Evidence, Scorer
from devoid.system import in_parallel

_CHUNK = 128  # frames scored at once
T = TypeVar("T")


class Snapshot:
    """Files are numbered in path order. A photo is one frame, and a clip is several."""

    def __init__(self, store: Store, tables: Tables, folders: Sequence[Folder], models: ModelPair) -> None:
        self._store, self.change_count = store, tables.change_count()
        is_known = any(tables.has_files(folder.prefix, usable=True) for folder in folders)
        self._models = tables.find_models(models) if is_known else ModelIds()
        self.names: list[bytes] = []
        self.times: dict[int, np.ndarray] = {}
        self._facts: list[str | None] = []
        vectors, digests, numbers = bytearray(), bytearray(), []
        for folder in sorted(folders, key=lambda folder: folder.prefix):
            left_out = folder.left_out(tables)
            for path, digest, facts, times, whole, *others in tables.photos(folder.prefix, self._models):
                if not (left_out and left_out(path)):
                    if times:
                        self.times[len(self.names)] = np.frombuffer(times, "<f4")
                    self.names.append(path)
                    self._facts.append(facts)
                    vectors += whole
                    digests += digest
                    numbers += others
        table = np.array(numbers, np.int64).reshape(-1, 4)
        self.ids, self.sizes, recipes = table[:, 0], table[:, 1:3], table[:, 3]
        self.has_regions, self.is_current = recipes > 0, recipes >= RECIPE
        self._digests = np.frombuffer(digests, np.uint8).reshape(-1, 16)
        self.counts = np.ones(len(table), np.int64)
        self.counts[list(self.times)] = [len(times) for times in self.times.values()]
        self.starts = np.cumsum(self.counts) - self.counts
        self.whole = PackedWholes(
            np.frombuffer(vectors, "<i2").reshape(self.counts.sum(), -1 if vectors else 0)
        )

    def __len__(self) -> int:
        return len(self.names)

    def path(self, file: int) -> Path:
        return Path(os.fsdecode(self.names[file]))

    def content(self, file: int) -> str:
        """The hash of a file's content."""
        return self._digests[file].tobytes().hex()

    def find(self, path: Path) -> int:
        name = os.fsencode(Path(path).as_posix())
        file = bisect_left(self.names, name)
        if self.names[file : file + 1] != [name]:
            raise ValueError(f"{path}: not an indexed file; take one from the library's paths")
        return file

    def among(self, paths: Iterable[Path]) -> Iterator[int]:
        """The files of those paths that are indexed."""
        for path in paths:
            with suppress(ValueError):
                yield self.find(path)

    def size(self, file: int) -> tuple[int, int]:
        width, height = self.sizes[file].tolist()
        return width, height

    @cached_property
    def paths(self) -> list[Path]:
        return [self.path(file) for file in range(len(self))]

    def frames(self, files: np.ndarray) -> np.ndarray:
        """The whole-photo embeddings of these files' frames, one file after another."""
        counts = self.counts[files]
        rows = np.repeat(self.starts[files] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return unpack_whole(self.whole.codes[rows])

    def vectors(self, files: np.ndarray | None = None) -> np.ndarray:
        """A unit vector for each file. A clip's is the mean of its frames."""
        files = np.arange(len(self)) if files is None else files
        vectors, counts = self.frames(files), self.counts[files]
        if self.times:
            vectors = np.add.reduceat(vectors, np.cumsum(counts) - counts)
            vectors[counts > 1] /= np.linalg.norm(vectors[counts > 1], axis=1, keepdims=True)
        return vectors

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """(files, vectors), with each clip's frames pooled."""
        cosines = self.whole @ vectors.T
        if self.times:
            cosines, clips = cosines[self.starts], np.array(list(self.times))
            cosines[clips] = self.vectors(clips) @ vectors.T
        return cosines

    def scan(self, files: np.ndarray, work: Callable[[Evidence], T]) -> Iterator[tuple[np.ndarray, T]]:
        """`work` on the files' evidence, a batch at a time, with the batch's positions in `files`."""

        def read(chunk: np.ndarray) -> list[tuple[np.ndarray, T]]:
            return [(chunk[own], work(evidence)) for own, evidence in batches(self.records(files[chunk]))]

        on_disk = np.argsort(self.ids[files], kind="stable")
        blocks = np.cumsum(self.counts[files[on_disk]]) // _CHUNK
        for results in in_parallel(read, np.split(on_disk, np.flatnonzero(np.diff(blocks)) + 1)):
            yield from results

    def answers(self, scorer: Scorer, files: np.ndarray) -> Answers:
        """The answers of a scorer of one query, in the order of `files`."""
        positions, parts = zip(*self.scan(files, lambda evidence: scorer(evidence)[0]), strict=True)
        return Answers.gathered(parts, positions)

    def each_answer(
        self, scorer: Scorer, files: np.ndarray, boxes: float | None = None
    ) -> Iterator[tuple[int, Answer]]:
        """The same a file at a time, and in no fixed order."""
        for positions, answers in self.scan(files, lambda evidence: scorer(evidence, boxes)[0]):
            yield from (
                (file, answers.at(row, self.size(file))) for row, file in enumerate(files[positions].tolist())
            )

    def records(self, files: np.ndarray) -> list[Record]:
        with_regions = self.ids[files[self.has_regions[files]]].tolist()
        with self._store.open() as tables:
            stored = tables.regions(with_regions, self._models)
        if len(stored) < len(set(with_regions)):
            raise StoreError(f"{self._store.path}: the index was pruned during this search; search again")
        with_evidence = (
            (file, *stored.get(photo, (None, None)))
            for file, photo in zip(files.tolist(), self.ids[files].tolist(), strict=True)
        )
        return [self._record(*each) for each in with_evidence]

    def facts(self, file: int) -> dict[str, Any]:
        return self._record(file).known_facts()

    def _record(self, file: int, regions: bytes | None = None, recipe: int | None = None) -> Record:
        times = self.times[file].tobytes() if file in self.times else None
        vectors = self.whole.codes[self.starts[file] : self.starts[file] + self.counts[file]].tobytes()
        return Record(
            b"", 0, 0, None, None, *self.size(file), times, vectors, regions, recipe, self._facts[file]
        )
