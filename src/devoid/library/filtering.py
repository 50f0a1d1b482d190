"""Keep, drop or unsure for every file. Not seen is not the same as absent."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from devoid.library.indexing import Progress, Report
from devoid.library.ranking import Scorer
from devoid.library.snapshot import Snapshot
from devoid.query import Concept, Condition, Node, Not, Query, Subject
from devoid.query.reading import walk
from devoid.scoring import Calibration, Prompt, logic
from devoid.scoring.odds import holds, sigmoid
from devoid.scoring.prompts import prompt_of

if TYPE_CHECKING:
    from devoid.library.library import Library

ABSENT = 0.05  # a concept below this probability counts as absent, unless it has a threshold of its own
LACKING = 0.2  # the same for what one subject lacks
_BLOCK = 4096  # files judged at once

Outcome = Literal["keep", "drop", "unsure", "error"]


@dataclass(frozen=True)
class Verdict:
    path: Path
    verdict: Outcome
    score: float | None = None  # as in a search
    reasons: dict[str, float] = field(default_factory=dict)  # each concept's probability
    problem: str | None = None  # of an error


def decide(tree: Node, odds: logic.Odds, numbers: Calibration, regions: bool = True) -> np.ndarray:
    """Three-valued logic: "keep" where the query surely holds, "drop" where it surely fails, else "unsure".

    A concept is surely there above one half, and surely absent below its threshold. Without regions nothing
    is kept and nothing is absent, and an uncalibrated model is sure of nothing.
    """

    def seen(prompt: Prompt, truth: bool) -> np.ndarray:
        p = sigmoid(odds[prompt] + numbers.shown)
        return p > 0.5 if truth else (p < min(numbers.thresholds.get(prompt.text, ABSENT), 0.5)) & regions

    def some(subject: Subject, truth: bool) -> np.ndarray:
        p = sigmoid(odds[logic.Instance(subject, True)])
        if not truth:
            return (p < ABSENT) & regions
        return p > (1 - LACKING if any(isinstance(n, Not) for n in walk(subject.conditions)) else 0.5)

    def surely(node: Node, goal: bool, whole: bool) -> np.ndarray:
        def leaf(part: Concept | Condition | Subject, truth: bool) -> np.ndarray:
            if isinstance(part, Concept):
                sure = seen(prompt_of(part), truth)
            elif isinstance(part, Condition):
                sure = seen(Prompt("thing", part.target), truth)
            else:
                # "A street with no cars" allows no car at all, but "no man without a hat" is about each man.
                each = logic.is_bound(part) or truth != whole
                conditions = some(part, truth) if each else surely(part.conditions, truth, whole)
                noun = surely(part.concept, truth, whole)
                sure = noun & conditions if truth else noun | conditions
            return np.where(sure & numbers.fitted, 0.0, -1.0)

        return holds(node, leaf, goal, weakest=True) == 0

    return np.select(
        [surely(tree, False, False), surely(tree, True, True) & regions], ["drop", "keep"], "unsure"
    )


def judge(
    paths: Sequence[Path], tree: Node, odds: logic.Odds, numbers: Calibration, regions: bool = True
) -> list[Verdict]:
    """A verdict for each path, from the log-odds that `logic.measure` gives. It reads nothing else."""
    outcomes, scores = decide(tree, odds, numbers, regions).tolist(), logic.rank(tree, odds, numbers).tolist()
    reasons = logic.reasons(tree, odds, numbers) if numbers.fitted else {}
    return [
        Verdict(path, outcomes[row], scores[row], {name: float(p[row]) for name, p in reasons.items()})
        for row, path in enumerate(paths)
    ]


def concepts(tree: Node) -> list[str]:
    """The names in a verdict's `reasons`."""
    return list(logic.reasons(tree, dict.fromkeys(logic.needs(tree), np.zeros(1)), Calibration()))


def verdicts(
    library: Library,
    query: Query,
    fast: bool = False,
    done: Collection[str] = (),
    progress: Progress | None = None,
    on_report: Callable[[Report], None] | None = None,
) -> Generator[Verdict, None, None]:
    """A verdict for each photo and video whose path is not in `done`, as soon as it is indexed.

    Errors come last. Closing the iterator stops the indexing.
    """
    if library.folder.is_away():
        raise ValueError(f"{library.folder.path}: the folder is empty or unreachable; name another")
    judged = set(map(os.fsencode, done))
    with closing(_growing(library, fast, progress)) as steps:
        for held, report in steps:
            ready = held.has_regions | (fast or report is not None)
            files = np.array([f for f in np.flatnonzero(ready) if held.names[f] not in judged], np.int64)
            judged.update(held.names[file] for file in files)
            yield from _of_files(library, held, query.tree, files)
    assert report
    with library.store.open() as db:
        left_out = library.folder.left_out(db)
    for path, cause in sorted((library.status().skipped | report.skipped).items()):
        if (name := os.fsencode(path)) not in judged and not (left_out and left_out(name)):
            judged.add(name)
            yield Verdict(path, "error", problem=cause)
    if not judged:
        raise ValueError(f"{library.folder.path}: no photos or videos in this folder; name another")
    if on_report:
        on_report(report)


def _of_files(library: Library, held: Snapshot, tree: Node, files: np.ndarray) -> Iterator[Verdict]:
    if not len(files):
        return
    scorer = Scorer(held, library.observer, [tree])
    for regions in (True, False):
        group = files[held.has_regions[files] == regions]
        for start in range(0, len(group), _BLOCK):
            block = group[start : start + _BLOCK]
            yield from judge(list(map(held.path, block)), tree, scorer.odds(block), scorer.numbers, regions)


def _growing(
    library: Library, fast: bool, progress: Progress | None
) -> Generator[tuple[Snapshot, Report | None], None, None]:
    """Snapshots while another thread updates the index. The last comes with the update's report."""
    moved, stopped = threading.Event(), threading.Event()

    def advance(done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError
        if progress:
            progress(done, total)
        moved.set()  # from the first call on, edited files no longer answer with their old evidence

    with ThreadPoolExecutor(1) as pool:
        update = pool.submit(library.update, fast, advance)
        update.add_done_callback(lambda _: moved.set())
        try:
            while moved.wait() and not update.done():
                moved.clear()
                start = time.monotonic()
                held = library.snapshot()
                pause = 20 * (time.monotonic() - start)  # a large library is looked at less often
                yield held, None
                if wait([update], pause).done:
                    break
            report = update.result()
        finally:
            stopped.set()
    yield library.snapshot(), report
