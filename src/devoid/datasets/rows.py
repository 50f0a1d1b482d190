"""Rows as CSV, JSON Lines or Parquet, in which any file name survives and no cell is a formula."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO, Any

from devoid.datasets.tables import find_header
from devoid.system import require

Row = dict[str, Any]
FORMATS = ("csv", "jsonl", "parquet")
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")  # apostrophes too, so that the guard can be undone
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]|\\(?=u(?:d[89a-f][0-9a-f]{2}|005c))")
_ESCAPE = re.compile(r"\\u(d[89a-f][0-9a-f]{2}|005c)")


def format_of(path: Path | None, format: str | None = None) -> str:
    """The format that was named, or else the one that the suffix names. Standard output gets CSV."""
    suffix = path.suffix[1:].lower() if path else "csv"
    format = format or ("jsonl" if suffix == "ndjson" else suffix)
    if format not in FORMATS:
        raise ValueError(f"{path}: rows are written as .csv, .jsonl or .parquet; name one of these")
    if format == "parquet":
        require("pyarrow", "parquet")
    return format


def write_rows(
    rows: Iterable[Row], file: IO[bytes], format: str, columns: Callable[[Row], Sequence[str]]
) -> None:
    """`columns` names the columns, given the first row or an empty one. Text is flushed row by row."""
    rows = iter(rows)
    first = next(rows, {})
    names = columns(first)
    table = ({name: row.get(name) for name in names} for row in chain(filter(None, [first]), rows))
    if format == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        parts = [pa.table({_escaped(name): pa.nulls(0) for name in names})]
        while batch := [_mapped(_escaped, row) for row in islice(table, 10_000)]:
            parts.append(pa.Table.from_pylist(batch))
        pq.write_table(pa.concat_tables(parts, promote_options="permissive"), file)
        return
    if format == "csv":
        file.write(_csv_line(names))
    for row in table:
        file.write(_csv_line(list(row.values())) if format == "csv" else json.dumps(row).encode() + b"\n")
        file.flush()


def read_rows(path: Path, format: str, columns: Collection[str]) -> list[Row]:
    """The rows that `write_rows` wrote, also as a spreadsheet saved them, less one that was cut short."""
    if not path.stat().st_size:
        return []
    if format == "parquet":
        with path.open("rb") as file:
            return _mapped(_unescaped, require("pyarrow.parquet", "parquet").read_table(file).to_pylist())
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text, so save it again as that") from None
    if format == "jsonl":
        *lines, last = text.split("\n")
        is_torn = lines and last.startswith("{") and not last.rstrip().endswith("}")
        rows = [json.loads(line) for line in [*lines, *([] if is_torn else [last])] if line.strip()]
        if not all(isinstance(row, dict) for row in rows):
            raise ValueError("not objects")
        return rows
    with_newlines = io.StringIO(text, newline=None).read()
    delimiter, number, _ = find_header(path, with_newlines, [[name] for name in columns])
    if any(line.strip(f"{delimiter} ") for line in with_newlines.split("\n", number)[: number - 1]):
        raise ValueError("there is text above the header, which would be lost")
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        header, *records = [list(map(_csv_text, cells)) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise ValueError(error) from error
    names: list[str] = []
    for place in range(max(map(len, [header, *records]))):  # a person may have written beside the last column
        name = "".join(header[place : place + 1]).strip()
        name = name.lower() if name.lower() in columns or name.startswith("P_") else name
        names.append(name if name and name not in names else f"{name or 'column'} {place + 1}")
    # A person who adds a row may write only its first two cells.
    final = dict(zip(names, records[-1], strict=False)) if records else {}
    if final and not text.endswith("\n") and len(final) != 2 and not final.keys() >= set(columns):
        records.pop()
    rows = [
        dict(zip_longest(names, cells, fillvalue=""))
        for cells in records
        if [*map(str.lower, cells)] != [*map(str.lower, header)]
    ]
    unused = [name for name in names if name.startswith("column ") and not any(row[name] for row in rows)]
    return [{name: cell for name, cell in row.items() if name not in unused} for row in rows]


def _mapped(change: Any, value: Any) -> Any:
    """A JSON value with `change` applied to all its text."""
    if isinstance(value, dict):
        return {change(key): _mapped(change, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_mapped(change, each) for each in value]
    return change(value) if isinstance(value, str) else value


def _escaped(text: str) -> str:
    """Valid UTF-8: a file name's undecodable bytes are spelled as JSON spells them."""
    return _NOT_UTF8.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def _csv_line(values: Sequence[Any]) -> bytes:
    cells = _mapped(lambda text: "'" * bool(_FORMULA.match(text)) + _escaped(text), list(values))
    # Spreadsheets may also split at these, which would let a formula start inside a cell.
    risky = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in cells)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL).writerow(cells)
    return line.getvalue().encode()


def _csv_text(cell: str) -> str:
    return _unescaped(cell.removeprefix("'") if _FORMULA.match(cell) else cell)
