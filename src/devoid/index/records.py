"""`Record`: what is stored of one file, as the index and Ray's shards hold it."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from devoid.encoding import RECIPE, ModelPair, encode_photo
from devoid.index.packing import pack_regions, pack_whole, unpack_regions, unpack_whole
from devoid.media import DRAWN, MediaError, Photo, is_video, read_facts, read_frames, read_photo
from devoid.scoring import Evidence
from devoid.system import cause_of

RETRY = -1  # as a file's size: it never matches, so the file is read again


@dataclass(frozen=True)
class Record:
    """`vectors` is None if the file's content was known or is unusable."""

    path: bytes = b""
    size: int = 0
    mtime: int = 0
    digest: bytes | None = None
    problem: str | None = None
    width: int = 0
    height: int = 0
    times: bytes | None = None
    vectors: bytes | None = None
    regions: bytes | None = None
    recipe: int | None = None  # of the regions
    facts: str | None = None  # JSON, or None if they have not been read

    @property
    def frame_count(self) -> int:
        return len(self.times) // 4 if self.times else 1

    def known_facts(self) -> dict[str, Any]:
        shape = {"width": self.width, "height": self.height, "video": self.times is not None}
        return json.loads(self.facts or "{}") | shape

    def with_frame(self, models: ModelPair, photo: Photo, fast: bool = False) -> "Record":
        evidence = encode_photo(models, photo, regions=not fast)
        vectors = (self.vectors or b"") + pack_whole(evidence.whole)
        record = replace(self, width=photo.width, height=photo.height, vectors=vectors)
        if not evidence.regions:
            return record
        return replace(record, regions=(self.regions or b"") + pack_regions(evidence.regions), recipe=RECIPE)


def batches(records: Sequence[Record]) -> Iterator[tuple[list[int], Evidence]]:
    """The records' evidence, with their positions. Those of one recipe, or with no regions, go together."""
    by_recipe = defaultdict(list)
    for position, record in enumerate(records):
        by_recipe[record.recipe].append(position)
    for recipe, positions in by_recipe.items():
        group = [records[position] for position in positions]
        counts = np.array([record.frame_count for record in group])
        codes = np.frombuffer(b"".join(record.vectors or b"" for record in group), "<i2")
        regions = unpack_regions([record.regions or b"" for record in group], recipe) if recipe else None
        evidence = Evidence(unpack_whole(codes).reshape(counts.sum(), -1), regions, outdated=recipe != RECIPE)
        evidence = replace(evidence, facts=partial(_facts_of, group))
        if any(record.times for record in group):
            times = [np.frombuffer(record.times, "<f4") if record.times else [np.nan] for record in group]
            evidence = replace(evidence, frames=counts, times=np.concatenate(times))
        yield positions, evidence


def _facts_of(records: Sequence[Record]) -> list[dict[str, Any]]:
    return [record.known_facts() for record in records]


def stored_facts(source: Any) -> str:
    """The facts of a path or of a file's content, as a record holds them. Bare pixels have none."""
    source = Path(source) if isinstance(source, str | os.PathLike) else source
    return json.dumps(read_facts(source) if isinstance(source, Path | bytes) else {})


def examine(
    path: Path, models: ModelPair, fast: bool, known: Callable[[bytes], bool] = lambda _: False
) -> Record:
    """Read and embed one file, unless its content is `known`. A file's faults end up in the record."""
    side, name = models.side(regions=not fast), os.fsencode(path.as_posix())
    try:
        before = path.stat()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()[:16]
    except OSError as error:
        return Record(name, RETRY, problem=cause_of(error, path))
    record = unread = Record(name, before.st_size, before.st_mtime_ns, digest)
    if known(digest):
        return record

    def frames() -> Iterable[tuple[float, Photo]]:
        yield from read_frames(path, side) if is_video(path) else [(0.0, read_photo(path, side))]
        after = path.stat()
        if (after.st_size, after.st_mtime_ns) != (unread.size, unread.mtime):
            raise OSError("it changed while it was read")

    times: list[float | None] = []
    reading = iter(frames())
    while True:
        try:
            time, photo = next(reading, (None, None))
        except MediaError as error:
            return replace(unread, digest=None, problem=cause_of(error, path))
        except OSError as error:
            return Record(name, RETRY, problem=cause_of(error, path))
        if photo is None:
            return replace(record, times=np.array(times, "<f4").tobytes() if is_video(path) else None)
        if photo.marked:
            return replace(unread, digest=None, problem=DRAWN)
        times.append(time)
        record = record.with_frame(models, photo, fast)
