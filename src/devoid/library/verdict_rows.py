"""Verdicts as a table. Each run writes it anew from the index, and keeps what a person corrected."""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from devoid.datasets.rows import Row, format_of, read_rows, write_rows
from devoid.library.filtering import Verdict
from devoid.query import Query
from devoid.system.files import replacing

_COLUMNS = ("path", "verdict", "score", "problem", "query", "stamp")
_STAMP = re.compile(r"v2-(?P<content>\w*)-\w+")


def write_verdicts(
    verdicts: Iterable[Verdict],
    query: Query,
    folders: Sequence[Path],
    out: Path | None = None,
    format: str | None = None,
) -> Counter[str]:
    """Write a row for each verdict on `folders`, to a file or to standard output, and count the verdicts.

    A file is replaced only when every row is ready. Its rows for other folders stay.
    """
    format = format_of(out, format)
    earlier = _earlier_rows(out, format, query) if out and out.is_file() else []
    counts: Counter[str] = Counter()

    def counted(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            counts[row["verdict"]] += 1
            yield row

    rows = counted(_merged((_row(verdict, query) for verdict in verdicts), earlier, folders))
    if not out:
        write_rows(rows, sys.stdout.buffer, format, _with_reasons)
        return counts
    with replacing(out) as file:
        write_rows(rows, file, format, _with_reasons)
        # Version 1 did not record the model's own verdict, so a correction cannot be told from it.
        if any(str(row["stamp"]).startswith("v1-") and _lies_in(row, folders) for row in earlier):
            copies = (out.with_stem(f"{out.stem}.v1{f'-{n}' if n else ''}") for n in range(sys.maxsize))
            shutil.copyfile(out, next(copy for copy in copies if not os.path.lexists(copy)))
    return counts


def _lies_in(row: Row, folders: Sequence[Path]) -> bool:
    return any(map(Path(row["path"]).is_relative_to, folders))


def _with_reasons(first: Row) -> list[str]:
    return [*_COLUMNS[:3], *(column for column in first if column.startswith("p_")), *_COLUMNS[3:]]


def _row(verdict: Verdict, query: Query) -> Row:
    numbers = {"score": verdict.score} | {f"p_{name}": p for name, p in verdict.reasons.items()}
    row: dict[str, Any] = {name: value and float(f"{value:.5g}") for name, value in numbers.items()}
    row |= {"path": os.fsdecode(verdict.path), "verdict": verdict.verdict, "problem": verdict.problem}
    return row | {"query": query.typed, "stamp": f"v2-{verdict.content[:16]}-{verdict.verdict}"}


def _earlier_rows(out: Path, format: str, query: Query) -> list[Row]:
    try:
        rows = read_rows(out, format, _COLUMNS)
        ours = all({name for name in row if not name.startswith("p_")} == set(_COLUMNS) for row in rows)
        if ours and all(row["query"] == query.typed and isinstance(row["path"], str) for row in rows):
            return rows
    except ValueError:
        pass
    raise ValueError(
        f"{out}: this file holds something other than verdicts for {query.typed!r}, or was saved with other "
        "columns or separators; choose another file, or restore those"
    )


def _merged(rows: Iterable[Row], earlier: list[Row], folders: Sequence[Path]) -> Iterator[Row]:
    """A corrected row stands until its photo's content changes, even if the photo is left out or deleted."""

    def content(row: Row) -> str | None:
        return stamp["content"] if (stamp := _STAMP.fullmatch(str(row["stamp"]))) else None

    def is_corrected(row: Row) -> bool:
        return content(row) is not None and not row["stamp"].endswith(f"-{row['verdict']}")

    corrected = {row["path"]: row for row in earlier if is_corrected(row)}
    for row in rows:
        own = corrected.pop(row["path"], None)
        stands = own is not None and content(row) in (content(own), "")
        yield row | {"verdict": own["verdict"], "stamp": own["stamp"]} if own and stands else row
    elsewhere = (row for row in earlier if not _lies_in(row, folders) and not is_corrected(row))
    yield from chain(corrected.values(), elsewhere)
