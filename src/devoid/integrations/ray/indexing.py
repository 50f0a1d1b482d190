"""Embed a folder's missing files on Ray workers, a shard for each batch."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from devoid.encoding import RECIPE, ModelPair
from devoid.index.folder import Folder
from devoid.index.records import RETRY, Record, examine
from devoid.index.store import Store
from devoid.index.updating import Report
from devoid.integrations.ray.cluster import Crew, connect, spread
from devoid.integrations.ray.places import Place
from devoid.integrations.ray.shards import MANIFEST, Shards
from devoid.media import DRAWN, digest_of, is_video
from devoid.media.scanning import Scan
from devoid.models import ModelError
from devoid.system import Progress, data_folder, in_parallel, require

Location = str | os.PathLike
File = tuple[str, int, int]  # name, size, mtime
Stale = dict[str, set[tuple[bytes, int, int]]]  # rows, by shard

_SHARD_PHOTOS = 1024
_CLIP_PHOTOS = 32  # what a clip counts for in a batch


@dataclass
class ShardReport(Report):
    """What an update of the shards did, and where they are."""

    shards: str = ""


def index_folder(
    folder: Location,
    address: str,
    shards: Location | None = None,
    *,
    model: str | Path | None = None,
    detector: str | Path | None = None,
    exclude: Sequence[str] | None = None,
    fast: bool = False,
    progress: Progress | None = None,
) -> ShardReport:
    """Bring the shards of a folder or URL up to date. Without a location, they go beside the index."""
    return Run(folder, shards, model, detector, exclude, fast).update(address, progress)


class Run:
    """A folder as it is now, with its shards."""

    def __init__(
        self,
        folder: Location,
        shards: Location | None,
        model: str | Path | None,
        detector: str | Path | None,
        exclude: Sequence[str] | None,
        fast: bool,
    ) -> None:
        self.source, self.models = Place.at(folder), ModelPair(model, detector)
        self.found = _scan(self.source, [exclude] if isinstance(exclude, str) else exclude)
        if not self.found.files:
            raise ValueError(f"{self.source}: no photos or videos here; check the name")
        identity = str(self.source), *_keys(self.models, fast)
        if shards is None:
            data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            (home := data_folder() / "shards").mkdir(mode=0o700, exist_ok=True)
            shards = home / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        self.shards = Shards(Place.at(shards), *identity)
        self.shards.claim()
        self._embed = _Embedder(self.source, self.shards, model, detector)

    def path(self, name: bytes) -> Path:
        """A file's path in full. An object's starts with its bucket."""
        return Path(self.source.path, os.fsdecode(name))

    def update(self, address: str, progress: Progress | None) -> ShardReport:
        report = ShardReport(left_out=self.found.left_out, shards=str(self.shards.place))
        report.skipped = {self.path(name): cause for name, cause in self.found.problems.items()}
        waiting, stale = self._compare(report)
        if waiting:
            self.models.prepare(regions=bool(self.shards.detector))  # a first export is announced here
            progress, done = progress or (lambda done, total: None), 0
            with connect(address):
                crew = Crew.for_photos(require("ray", "ray").cluster_resources())
                progress(0, len(waiting))
                for results in spread(self._embed, list(_batches(waiting, crew.size)), crew):
                    report.added += sum(not problem for problem in results.values())
                    report.skipped |= {
                        self.path(os.fsencode(n)): p for n, p in results.items() if p and p != DRAWN
                    }
                    progress(done := done + len(results), len(waiting))
        for shard, rows in stale.items():
            self.shards.drop(shard, rows)
        return report

    def _is_same(self, head: Record) -> bool:
        size, mtime, changed = self.found.files[head.path]
        if (size, mtime) != (head.size, head.mtime):
            return False
        if head.changed in (None, changed) or not self.source.is_local:
            return True
        with suppress(OSError):
            return digest_of(self.path(head.path)) == head.digest
        return False

    def _compare(self, report: Report) -> tuple[list[File], Stale]:
        """The files that no shard holds as they are, and the rows that are edited, outdated or repeated."""
        files, waiting, shards = self.found.files, dict(self.found.files), self.shards.names()
        stale: Stale = {}
        for shard, heads in zip(shards, in_parallel(self.shards.heads, shards, 16), strict=True):
            for head in heads:
                if head.path in waiting and self._is_same(head) and head.recipe in (None, RECIPE):
                    del waiting[head.path]
                    report.unchanged += not head.problem
                elif head.path in files:
                    stale.setdefault(shard, set()).add((head.path, head.size, head.mtime))
        return [(os.fsdecode(name), *stamp[:2]) for name, stamp in sorted(waiting.items())], stale


def _scan(source: Place, exclude: Sequence[str] | None) -> Scan:
    """A folder's remembered exclusions hold here too."""
    if not source.is_local:
        return source.scan(exclude or ())
    with Store().open() as tables:
        return Folder(source.path, exclude).scan(tables)


def _keys(models: ModelPair, fast: bool) -> tuple[str, str | None]:
    return models.photos.key, None if fast else models.regions.key


def _batches(files: Sequence[File], workers: int) -> Iterator[list[File]]:
    """Enough batches to keep every worker busy to the end, none past a few minutes' work."""
    room, batch, filled = min(_SHARD_PHOTOS, len(files) / (8 * workers)), [], 0
    for file in files:
        batch.append(file)
        filled += _CLIP_PHOTOS if is_video(Path(file[0])) else 1
        if filled >= room:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


@dataclass
class _Embedder:
    """A worker's job: a batch of files to one shard. Returns each file's problem, if it has one."""

    source: Place
    shards: Shards
    model: str | Path | None
    detector: str | Path | None

    def __call__(self, batch: list[File]) -> dict[str, str | None]:
        models = self._models
        records = list(in_parallel(lambda file: self._examine(models, *file), batch))
        if settled := [record for record in records if record.size >= 0]:  # a failed read is tried next time
            self.shards.write(settled)
        return {os.fsdecode(record.path): record.problem for record in records}

    @cached_property
    def _models(self) -> ModelPair:
        if not self.shards.place.has(MANIFEST):
            raise OSError(
                f"{self.shards.place} is not here; put the shards on storage that every node shares"
            )
        if self.source.is_local and not Path(self.source.path).is_dir():
            raise OSError(f"{self.source} is not here; mount it at that path on every node, or give a URL")
        models = ModelPair(self.model, self.detector)
        if _keys(models, not self.shards.detector) != (self.shards.model, self.shards.detector):
            raise ModelError("its models' files differ from this machine's; give every node the same ones")
        return models

    def _examine(self, models: ModelPair, name: str, size: int, mtime: int) -> Record:
        with ExitStack() as stack:
            try:
                path = stack.enter_context(self.source.fetched(name))
            except OSError as error:
                return Record(os.fsencode(name), RETRY, problem=error.strerror or str(error))
            record = replace(examine(path, models, fast=not self.shards.detector), path=os.fsencode(name))
        # A download has a time of its own.
        return record if self.source.is_local or record.size < 0 else replace(record, size=size, mtime=mtime)
