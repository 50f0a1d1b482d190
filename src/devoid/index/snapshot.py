"""Some folders' indexed files at one moment. Their evidence stays on disk until it is scored."""

import json
import os
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from devoid.encoding import RECIPE, ModelPair
from devoid.index.catalogue import Strings, catalogue
from devoid.index.folder import Folder
from devoid.index.mapped import Arrays
from devoid.index.packing import PackedWholes, unpack_whole, whole_codes
from devoid.index.records import Record, batches
from devoid.index.segments import Segments, writing
from devoid.index.store import Store, StoreError
from devoid.index.tables import ModelIds, Tables
from devoid.media import digest_of
from devoid.media.scanning import stamp_of
from devoid.query import Fact
from devoid.scoring import Answer, Answers, Evidence, Scorer
from devoid.scoring.lessons import content_keys
from devoid.system import Progress, cores, in_parallel

_CHUNK = 128  # frames scored at once
T = TypeVar("T")


class Snapshot:
    """Files are numbered in path order. A photo is one frame, and a clip is several."""

    def __init__(self, store: Store, tables: Tables, folders: Sequence[Folder], models: ModelPair) -> None:
        self.store, self.models, self.change_count = store, models, tables.change_count()
        is_known = any(tables.has_files(folder.prefix, usable=True) for folder in folders)
        self._ids = tables.find_models(models) if is_known else ModelIds()
        files = catalogue(store, tables, folders, self._ids, self.change_count)
        self.names, self._facts, times = (Strings(files, name) for name in ("names", "facts", "times"))
        self.ids, self.recipes = files["numbers"][:, 0].copy(), files["numbers"][:, 3].copy()
        self.sizes, self.digests = files["numbers"][:, 1:3], files["digests"]
        self._stamps, self.thin = files["numbers"][:, 5:], files["numbers"][:, 4] > 0
        self.has_regions, self.is_current = self.recipes > 0, self.recipes >= RECIPE
        frames = np.diff(times.edges) // 4
        self.times = {file: np.frombuffer(times[file], "<f4") for file in np.flatnonzero(frames).tolist()}
        self.counts = np.maximum(frames, 1)
        self._deriving = threading.RLock()
        self._groups: dict[tuple[str, ...], tuple[np.ndarray, list[dict[str, Any]]]] = {}

    def __len__(self) -> int:
        return len(self.names)

    def path(self, file: int) -> Path:
        return Path(os.fsdecode(self.names[file]))

    def content(self, file: int) -> str:
        """The hash of a file's content."""
        return self.digests[file].tobytes().hex()

    def find(self, path: Path) -> int:
        name = os.fsencode(Path(path).as_posix())
        file = bisect_left(self.names, name)
        if file == len(self) or self.names[file] != name:
            raise ValueError(f"{path}: not an indexed file; take one from the library's paths")
        return file

    def among(self, paths: Iterable[Path]) -> Iterator[int]:
        """The files of those paths that are indexed."""
        for path in paths:
            with suppress(ValueError):
                yield self.find(path)

    @cached_property
    def contents(self) -> np.ndarray:
        return content_keys(self.digests)

    @cached_property
    def _by_photo(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.ids, kind="stable")
        return order, self.ids[order]

    def same_content(self, file: int) -> list[int]:
        order, ids = self._by_photo
        return order[slice(*ids.searchsorted([self.ids[file], self.ids[file] + 1]))].tolist()

    def has_changed(self, file: int) -> bool:
        """Whether the file is no longer the one that was indexed. Raises OSError if it cannot be reached."""
        size, mtime, changed = self._stamps[file].tolist()
        now = stamp_of(os.stat(self.names[file]))  # noqa: PTH116
        if now[:2] == (size, mtime) and changed not in (0, now[2]):  # a new link or owner changes it too
            return digest_of(self.path(file)) != self.digests[file].tobytes()
        return now[:2] != (size, mtime)

    def size(self, file: int) -> tuple[int, int]:
        width, height = self.sizes[file].tolist()
        return width, height

    @cached_property
    def paths(self) -> list[Path]:
        return [self.path(file) for file in range(len(self))]

    def facts(self, file: int) -> dict[str, Any]:
        return self._record(file).known_facts()

    def holds(self, fact: Fact) -> np.ndarray:
        """Each file's `Fact.sign`. Files that say the same, down to the day, are judged once."""
        if fact.keys not in self._groups:
            numbers: dict[str, int] = {}
            said = (self.facts(file) for file in range(len(self)))
            relevant = (
                {k: each[k][:10] if k == "taken" else each[k] for k in fact.keys if k in each}
                for each in said
            )
            groups = np.array([numbers.setdefault(json.dumps(each), len(numbers)) for each in relevant], int)
            self._groups[fact.keys] = groups, [json.loads(text) for text in numbers]
        groups, distinct = self._groups[fact.keys]
        return np.array([fact.sign(each) for each in distinct], np.int8)[groups]

    def frame_rows(self, first: np.ndarray, files: np.ndarray) -> np.ndarray:
        """The rows of these files' frames, given the `first` of each."""
        if not self.times:
            return first
        counts = self.counts[files]
        return np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())

    def derived(
        self,
        folder: Path,
        files: np.ndarray,
        derive: Callable[[Evidence], Arrays],
        regions: bool,
        progress: Progress | None = None,
    ) -> tuple[Segments, np.ndarray]:
        """The segments in a folder, with what they lacked of these files added, and each file's first row."""
        ids = self.ids[files]
        checks = self.contents[files] + (self.counts[files] + (self.recipes[files] << 32)).astype(np.uint64)

        def missing(first: np.ndarray) -> Iterator[Arrays]:
            places = np.flatnonzero(first < 0)
            places, done = places[np.unique(ids[places], return_index=True)[1]], 0
            for positions, arrays in self.scan(files[places], derive, 16 if regions else 1024, regions):
                own = places[positions]
                counts = self.counts[files[own]]
                photo = np.full(counts.sum(), -1)
                photo[np.cumsum(counts) - counts] = ids[own]
                yield {**arrays, "photo": photo, "check": np.repeat(checks[own], counts)}
                if progress and len(places) > 1000:
                    progress(done := done + len(own), len(places))

        segments = Segments(folder)
        if ((first := segments.locate(ids, checks)) < 0).any():
            with self._deriving, writing(self.store):
                segments = Segments(folder)  # another process may have been quicker
                segments.add(missing(segments.locate(ids, checks)))
            first = segments.locate(ids, checks)
        return segments, first

    @cached_property
    def wholes(self) -> tuple[Segments, np.ndarray]:
        folder = self.store.derived / f"wholes-{self.models.photos.key}"
        return self.derived(
            folder, np.arange(len(self)), lambda each: {"whole": whole_codes(each.whole)}, False
        )

    def frame_cosines(self, vectors: np.ndarray, files: np.ndarray) -> np.ndarray:
        """(frames, vectors), one file's frames after another's."""
        segments, first = self.wholes
        rows = self.frame_rows(first[files], files)
        return segments.scan(rows, ["whole"], lambda block: PackedWholes(block["whole"]) @ vectors.T)

    def frames(self, files: np.ndarray) -> np.ndarray:
        """The whole-photo embeddings of these files' frames."""
        parts = (self.records(part, regions=False) for part in np.array_split(files, len(files) // 5000 + 1))
        codes = b"".join(record.vectors or b"" for part in parts for record in part)
        return unpack_whole(np.frombuffer(codes, "<i2")).reshape(self.counts[files].sum(), -1)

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
        cosines = self.frame_cosines(vectors, np.arange(len(self)))
        if self.times:
            cosines, clips = cosines[np.cumsum(self.counts) - self.counts], np.array(list(self.times))
            cosines[clips] = self.vectors(clips) @ vectors.T
        return cosines

    def scan(
        self, files: np.ndarray, work: Callable[[Evidence], T], frames: int = _CHUNK, regions: bool = True
    ) -> Iterator[tuple[np.ndarray, T]]:
        """`work` on the files' evidence, some `frames` at a time, with each batch's positions in `files`."""

        def read(chunk: np.ndarray) -> list[tuple[np.ndarray, T]]:
            return [
                (chunk[own], work(evidence)) for own, evidence in batches(self.records(files[chunk], regions))
            ]

        on_disk = np.argsort(self.ids[files], kind="stable")
        ends = np.cumsum(self.counts[files[on_disk]])
        blocks = (ends - 1) // int(np.clip(-(-ends[-1:].sum() // cores()), min(frames, 24), frames))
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

    def records(self, files: np.ndarray, regions: bool = True) -> list[Record]:
        photos = self.ids[files].tolist()
        with self.store.open() as tables:
            stored = tables.evidence(photos, self._ids if regions else ModelIds())
        if len(stored) < len(set(photos)):
            raise StoreError(f"{self.store.path}: the index was pruned during this search; search again")
        kept = np.where(
            self.has_regions[files], 3, 1
        ).tolist()  # regions that came since are not this moment's
        return [
            self._record(f, *stored[photo][:n])
            for f, photo, n in zip(files.tolist(), photos, kept, strict=True)
        ]

    def _record(self, file: int, *evidence: Any) -> Record:
        times = self.times[file].tobytes() if file in self.times else None
        facts = self._facts[file].decode() or None
        return Record(
            b"",
            0,
            0,
            self.digests[file].tobytes(),
            None,
            *self.size(file),
            times,
            *evidence,
            facts=facts,
            thin=bool(self.thin[file]),
        )  # type: ignore[misc]
