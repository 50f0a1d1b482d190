"""`Record`: what is stored of one file, as the index and Ray's shards hold it."""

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
from devoid.media import DRAWN, MediaError, Photo, digest_of, is_clip, read_facts, read_frames, read_photo
from devoid.media.scanning import stamp_of
from devoid.scoring import Evidence
from devoid.scoring.lessons import content_keys
from devoid.system import cause_of, in_parallel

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
    changed: int | None = None  # the file's ctime, or None if an earlier devoid did not note it
    thin: bool = False  # a clip of which some seconds were not looked at

    @property
    def frame_count(self) -> int:
        return len(self.times) // 4 if self.times else 1

    def known_facts(self) -> dict[str, Any]:
        shape = {"width": self.width, "height": self.height, "video": self.times is not None}
        return json.loads(self.facts or "{}") | shape

    def with_frames(self, models: ModelPair, photos: Iterable[Photo], fast: bool = False) -> "Record":
        """A clip's size is that of its first frame."""

        def packed(photo: Photo) -> tuple[int, int, bytes, bytes]:
            evidence = encode_photo(models, photo, regions=not fast)
            regions = pack_regions(evidence.regions) if evidence.regions else b""
            return photo.width, photo.height, pack_whole(evidence.whole), regions

        each = map(packed, photos) if isinstance(photos, list) else in_parallel(packed, photos)
        widths, heights, vectors, regions = zip(*each, strict=True)
        record = replace(self, width=widths[0], height=heights[0], vectors=b"".join(vectors))
        return record if fast else replace(record, regions=b"".join(regions), recipe=RECIPE)

    def with_content(
        self, models: ModelPair, source: Any, fast: bool = False, refuse_drawn: bool = False
    ) -> "Record":
        """With the evidence of a photo or a clip, from anything that `read_photo` takes."""
        side = models.side(regions=not fast)
        if not is_clip(source):
            if (photo := read_photo(source, side)).marked and refuse_drawn:
                raise MediaError(DRAWN)
            return self.with_frames(models, [photo], fast)
        frames, times = read_frames(source, side), list[float]()

        def photos() -> Iterator[Photo]:
            for time, photo in frames:
                if photo.marked and refuse_drawn:
                    raise MediaError(DRAWN)
                times.append(time)
                yield photo

        record = self.with_frames(models, photos(), fast)
        return replace(record, times=np.array(times, "<f4").tobytes(), thin=frames.thin)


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
        evidence = replace(evidence, contents=content_keys(b"".join(r.digest or bytes(16) for r in group)))
        if any(record.times for record in group):
            times = [np.frombuffer(record.times, "<f4") if record.times else [np.nan] for record in group]
            thin = np.array([bool(record.thin) for record in group])
            evidence = replace(evidence, frames=counts, times=np.concatenate(times), thin=thin)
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
    name = os.fsencode(path.as_posix())
    try:
        size, mtime, changed = before = stamp_of(path.stat())
        digest = digest_of(path)
    except (OSError, MediaError) as error:
        return Record(name, RETRY, problem=cause_of(error, path))
    record = Record(name, size, mtime, digest, changed=changed)
    try:
        if not known(digest):
            record = record.with_content(models, path, fast, refuse_drawn=True)
        if stamp_of(path.stat()) != before:
            return Record(name, RETRY, problem="it changed while it was read")
    except MediaError as error:
        return replace(record, digest=None, problem=cause_of(error, path))
    except OSError as error:
        if error.filename not in (
            None,
            str(path),
        ):  # a full disk or a missing model is not this file's problem
            raise
        return Record(name, RETRY, problem=cause_of(error, path))
    return record
