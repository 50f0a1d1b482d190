"""Verdicts from shards, judged on Ray workers."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from devoid.index import Report
from devoid.index.records import Record, batches, stored_facts
from devoid.integrations.ray.cluster import Crew, connect, spread
from devoid.integrations.ray.indexing import Location, Run
from devoid.integrations.ray.places import Place
from devoid.integrations.ray.shards import Shards
from devoid.library import Verdict
from devoid.query import Query, as_query
from devoid.scoring import Answer, Reason, Reasons, Scorer
from devoid.system import Progress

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
    on_report: Callable[[Report], None] | None = None,
) -> Generator[Verdict, None, None]:
    """`Library.filter` for a folder or URL on a cluster. Only files that the shards lack are embedded."""
    run = Run(folder, shards, model, detector, exclude, fast)
    return _verdicts(
        run, address, run.models.scorer([as_query(query)], regions=not fast), progress, on_report
    )


def _verdicts(
    run: Run,
    address: str,
    scorer: Scorer,
    progress: Progress | None,
    on_report: Callable[[Report], None] | None,
) -> Generator[Verdict, None, None]:
    nodes = scorer.nodes_by_name()
    with connect(address):
        report = run.update(address, progress)
        errors = dict(report.skipped)
        with closing(
            spread(_Judge(run.source, run.shards, scorer), run.shards.names(), Crew.for_arrays())
        ) as results:
            for name, problem, *judged in (row for rows in results for row in rows):
                if (
                    os.fsencode(name) not in run.found.files
                ):  # deleted or excluded since its shard was written
                    continue
                path = run.path(os.fsencode(name))
                if problem:
                    errors[path] = problem
                    continue
                content, score, verdict, reasons = judged
                details = Reasons(Reason(concept, nodes.get(concept), *rest) for concept, *rest in reasons)
                yield Verdict.of(Answer(score, details, verdict=verdict), path, content)
    yield from (Verdict(path, "error", problem=cause) for path, cause in sorted(errors.items()))
    if on_report:
        on_report(report)


@dataclass(frozen=True)
class _Judge:
    """A worker's job: one shard to its answers, as JSON. The scorer holds the query, so no model loads."""

    source: Place
    shards: Shards
    scorer: Scorer

    def __call__(self, shard: str) -> list[tuple]:
        records = self.shards.records(shard)
        rows: list[tuple] = [
            (os.fsdecode(record.path), record.problem) for record in records if record.problem
        ]
        usable = [record for record in records if not record.problem]
        if self.scorer.needs_facts:
            usable = list(map(self._with_facts, usable))
        for block in (usable[start : start + _BLOCK] for start in range(0, len(usable), _BLOCK)):
            for positions, evidence in batches(block):
                (answers,) = self.scorer(evidence)
                for row, record in enumerate(block[position] for position in positions):
                    answer, content = answers.at(row), (record.digest or b"").hex()
                    reasons = [
                        (each.name, each.wanted, each.probability, each.seen)
                        for each in answer.reasons.details
                    ]
                    rows.append(
                        (os.fsdecode(record.path), None, content, answer.score, answer.verdict, reasons)
                    )
        return rows

    def _with_facts(self, record: Record) -> Record:
        """The shards hold no dates or places, so a query that names one reads them from the files."""
        with suppress(OSError), self.source.fetched(os.fsdecode(record.path)) as path:
            return replace(record, facts=stored_facts(path))
        return record
