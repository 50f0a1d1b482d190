"""Keep, drop or unsure for every file, as soon as it is indexed."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, Protocol, get_args

import numpy as np

from devoid.index import FirstStage, Folder, Report, Snapshot, Store
from devoid.index.first_stage import USED_FROM
from devoid.library.searching import each_answer
from devoid.query import Query
from devoid.scoring import Answer, Reasons, Scorer
from devoid.system import Progress, cause_of, check_stop, stoppable_pool

Outcome = Literal["keep", "drop", "unsure", "error"]
OUTCOMES = get_args(Outcome)
_LABELS: dict[str, Outcome] = {"yes": "keep", "no": "drop", "unsure": "unsure"}


@dataclass(frozen=True)
class Verdict:
    path: Path
    verdict: Outcome
    score: float | None = None  # as in a search
    reasons: Reasons = field(default_factory=Reasons)
    problem: str | None = None  # of an error
    content: str = ""  # the hash of what was judged

    @classmethod
    def of(cls, answer: Answer, path: Path, content: str) -> Verdict:
        return cls(path, _LABELS[answer.verdict], answer.score, answer.reasons, content=content)


class Source(Protocol):
    """What filtering needs of a `Library`."""

    folders: list[Folder]
    store: Store

    def scorer(self, queries: Sequence[Query], regions: bool) -> Scorer: ...

    def snapshot(self) -> Snapshot: ...

    def first_stage(self, snapshot: Snapshot, progress: Progress | None) -> FirstStage | None: ...

    def update(self, fast: bool, progress: Progress) -> Report: ...


def verdicts(
    library: Source,
    query: Query,
    fast: bool,
    progress: Progress | None,
    on_report: Callable[[Report], None] | None,
) -> Generator[Verdict, None, None]:
    """Errors come last. Closing the iterator stops the indexing."""
    if away := [folder.path for folder in library.folders if folder.is_away()]:
        raise ValueError(f"{away[0]}: no photos or videos here, or its drive is away; name another folder")
    judged: set[bytes] = set()
    scorer = cache(lambda regions: library.scorer([query], regions))
    with closing(_growing(library, fast, progress)) as steps:
        for snapshot, report in steps:
            ready = snapshot.is_current | (fast or report is not None)
            files = np.array([f for f in np.flatnonzero(ready) if snapshot.names[f] not in judged], np.int64)
            judged.update(snapshot.names[file] for file in files)
            if len(files):
                # While an update runs, it is the one to derive the first stage.
                stage = (
                    library.first_stage(snapshot, progress) if report and len(files) >= USED_FROM else None
                )
                for file, answer in each_answer(
                    snapshot, stage, scorer(bool(snapshot.has_regions.any())), files
                ):
                    verdict = _as_it_is_now(snapshot, file, answer)
                    if verdict.problem and report is None:  # the update may still come to it
                        judged.remove(snapshot.names[file])
                    elif not (verdict.problem and report and report.skipped.keys() & verdict.path.parents):
                        yield verdict  # otherwise its unreachable folder gets the row
    assert report
    with library.store.open() as tables:
        exclusions = list(filter(None, (folder.left_out(tables) for folder in library.folders)))
        unusable = [row for folder in library.folders for row in tables.unusable(folder.prefix)]
    problems = {Path(os.fsdecode(path)): problem for path, problem, gone in unusable if not gone}
    for path, cause in sorted((problems | report.skipped).items()):
        if (name := os.fsencode(path)) not in judged and not any(left_out(name) for left_out in exclusions):
            judged.add(name)
            yield Verdict(path, "error", problem=cause)
    if not judged:
        raise ValueError(f"{library.folders[0].path}: no photos or videos in this folder; name another")
    if on_report:
        on_report(report)


def _as_it_is_now(snapshot: Snapshot, file: int, answer: Answer) -> Verdict:
    path = snapshot.path(file)
    try:
        if snapshot.has_changed(file):
            return Verdict(path, "error", problem="it changed during this run")
    except (OSError, ValueError) as error:
        return Verdict(path, "error", problem=cause_of(error, path))
    return Verdict.of(answer, path, snapshot.content(file))


def _growing(
    library: Source, fast: bool, progress: Progress | None
) -> Generator[tuple[Snapshot, Report | None], None, None]:
    """Snapshots while another thread updates the index. The last comes with the update's report."""
    moved = threading.Event()

    def advance(done: int, total: int) -> None:
        check_stop()
        if progress:
            progress(done, total)
        moved.set()  # from the first call on, edited files no longer answer with their old evidence

    with stoppable_pool(1) as submit:
        update = submit(library.update, fast, advance)
        update.add_done_callback(lambda _: moved.set())
        while moved.wait() and not update.done():
            moved.clear()
            start = time.monotonic()
            snapshot = library.snapshot()
            pause = 20 * (time.monotonic() - start)  # a large library is looked at less often
            yield snapshot, None
            if wait([update], pause).done:
                break
        report = update.result()
    yield library.snapshot(), report
