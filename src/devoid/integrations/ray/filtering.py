"""Verdicts from shards, judged on Ray workers."""

import hashlib
import os
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from devoid.integrations.ray.cluster import Crew, connect, spread
from devoid.integrations.ray.indexing import Location, Run
from devoid.integrations.ray.shards import Shards, frames
from devoid.library.filtering import Verdict, judge
from devoid.library.indexing import Progress, Report
from devoid.library.packing import unpack_regions
from devoid.library.store import Record
from devoid.library.verdict_rows import VerdictWriter
from devoid.query import Node, Query, parse
from devoid.scoring import Calibration, Evidence, Probes, Responses, logic

_BLOCK = 128  # files judged at once


def filter_folder(
    query: str | Query,
    folder: Location,
    address: str,
    shards: Location | None = None,
    *,
    model: str | Path | None = None,
    detector: str | Path | None = None,
    exclude: Sequence[str] | None = None,
    fast: bool = False,
    progress: Progress | None = None,
) -> Generator[Verdict, None, None]:
    """`Library.filter` for a folder or URL on a cluster. Only files that the shards lack are embedded."""
    query = query if isinstance(query, Query) else parse(query)
    return verdicts(Run(folder, shards, model, detector, exclude, fast), address, query, progress=progress)


def verdicts(
    run: Run,
    address: str,
    query: Query,
    done: Collection[str] = (),
    progress: Progress | None = None,
    on_report: Callable[[Report], None] | None = None,
) -> Generator[Verdict, None, None]:
    """A verdict for each file whose path is not in `done`, in no fixed order. Errors come last."""
    regions = bool(run.shards.detector)
    numbers = run.observer.calibration(regions)
    work = _Judge(run.shards, query.tree, run.observer.probes([query.tree], numbers, regions), numbers)
    with connect(address):
        report = run.update(address, progress)
        errors = dict(report.skipped)
        with closing(spread(work, run.shards.names(), Crew.for_arrays())) as results:
            for row in (row for rows in results for row in rows):
                name = os.fsencode(row.pop("path"))
                if name not in run.found.files:  # deleted or excluded since its shard was written
                    continue
                if row["problem"]:
                    errors[run.path(name)] = row["problem"]
                elif str(run.path(name)) not in done:
                    yield Verdict(run.path(name), **row)
    for path, cause in sorted(errors.items()):
        if str(path) not in done:
            yield Verdict(path, "error", problem=cause)
    if on_report:
        on_report(report)


class RunWriter(VerdictWriter):
    """Rows for a run. An object store's files have no status on this machine, so the listing stamps them."""

    def __init__(
        self, target: Location | IO[bytes] | None, query: Query, run: Run, format: str | None
    ) -> None:
        self._run = run
        super().__init__(target, query, run.path(b""), run.observer, not run.shards.detector, format)

    def _stamp(self, path: Path) -> str | None:
        if self._run.source.is_local:
            return super()._stamp(path)
        listed = self._run.found.files.get(os.fsencode(path.relative_to(self._folder).as_posix()))
        return listed and "v1-" + hashlib.sha256(f"{self._settings} {listed}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class _Judge:
    """A worker's job: one shard to its verdicts' fields. The query comes as vectors, so no model loads."""

    shards: Shards
    tree: Node
    probes: Probes
    numbers: Calibration

    def __call__(self, shard: str) -> list[dict[str, Any]]:
        records = self.shards.records(shard)
        found = [Verdict(Path(os.fsdecode(r.path)), "error", problem=r.problem) for r in records if r.problem]
        usable = [record for record in records if not record.problem]
        for start in range(0, len(usable), _BLOCK):
            found += self._judge(usable[start : start + _BLOCK])
        return [vars(verdict) | {"path": verdict.path.as_posix()} for verdict in found]

    def _judge(self, records: Sequence[Record]) -> list[Verdict]:
        wholes, regions = list(map(frames, records)), [r.regions for r in records if r.regions]
        evidence = Evidence(np.concatenate(wholes), unpack_regions(regions) if regions else None)
        by_frame = logic.measure(Responses(evidence, self.probes), logic.needs(self.tree), self.numbers)
        starts = np.cumsum([0, *map(len, wholes)])[:-1]  # a clip shows what any of its frames shows
        odds = {key: np.maximum.reduceat(values, starts) for key, values in by_frame.items()}
        paths = [Path(os.fsdecode(record.path)) for record in records]
        return judge(paths, self.tree, odds, self.numbers, bool(regions))
