"""Rows written one at a time as CSV, JSON Lines or Parquet, in a way that survives a kill."""

from __future__ import annotations

import csv
import io
import json
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from devoid.models.extras import require

FORMATS = ("csv", "jsonl", "parquet")
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")  # apostrophes too, so that the guard can be undone
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]|\\(?=u(?:d[89a-f][0-9a-f]{2}|005c))")
_ESCAPE = re.compile(r"\\u(d[89a-f][0-9a-f]{2}|005c)")
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str | bytes | os.PathLike) -> str:
    """Text for a terminal, with control characters and undecodable bytes spelled out."""

    def spelled(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]

    return _UNSAFE.sub(spelled, os.fsdecode(text))


class RowWriter:
    """Appends rows to a file, a binary stream or (None) standard output. Use it in a `with` block.

    `written` holds the `path` of each row that the file had already. A Parquet file cannot be appended to,
    so its rows gather as JSON Lines in FILE.part until the writer is closed.
    """

    def __init__(
        self, target: str | os.PathLike | IO[bytes] | None, columns: Sequence[str], format: str | None = None
    ) -> None:
        self.columns = list(columns)
        self.written: set[str] = set()
        self._target = Path(target) if isinstance(target, str | os.PathLike) else target or sys.stdout.buffer
        suffix = self._target.suffix[1:].lower() if isinstance(self._target, Path) else ""
        self.format = format or ("jsonl" if suffix == "ndjson" else suffix)
        if self.format not in FORMATS:
            raise ValueError(f"{target}: rows are written as .csv, .jsonl or .parquet; name one of these")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError(f"the columns {self.columns} repeat a name; give each once")
        if self.format == "parquet":
            require("pyarrow", "parquet")
        self._file: IO[bytes]
        if isinstance(self._target, Path):
            self._file = self._resume(self._target)
        else:
            self._file = io.BytesIO() if self.format == "parquet" else self._target
        if self.format == "csv" and (self._file is self._target or not self._file.tell()):
            self._append(_csv_line(self.columns))

    def write(self, row: Mapping[str, Any]) -> None:
        """Write a row; once this returns, a kill cannot lose it. Columns that it lacks stay empty."""
        if unknown := row.keys() - set(self.columns):
            raise ValueError(f"{sorted(unknown)} are not among the columns {self.columns}")
        values = {column: _plain(row.get(column)) for column in self.columns}
        self._append(_csv_line(list(values.values())) if self.format == "csv" else _json_line(values))

    def close(self) -> None:
        if self._file is self._target or self._file.closed:
            return
        with self._file:
            if self.format != "parquet":
                return
            self._file.seek(0)
            if not isinstance(self._target, Path):
                self._write_parquet(self._target)
                return
            unfinished = _beside(self._target, ".tmp")
            with unfinished.open("wb") as file:
                self._write_parquet(file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._target)
        _beside(self._target, ".part").unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()

    def _resume(self, path: Path) -> IO[bytes]:
        if self.format == "parquet":
            if path.is_file() and path.stat().st_size:
                self._unpack_parquet(path)
            path = _beside(path, ".part")
        end = 0
        if path.is_file():
            with path.open("rb") as file:
                try:
                    for row, end in self._csv_rows(file) if self.format == "csv" else self._json_rows(file):  # noqa: B007
                        if row.get("path") is not None:
                            self.written.add(row["path"])
                except (ValueError, TypeError, csv.Error) as error:
                    raise self._foreign(path) from error
            os.truncate(path, end)
        return path.open("a+b")

    def _foreign(self, path: Path) -> ValueError:
        return ValueError(
            f"{path}: this file is there already and does not hold rows of {', '.join(self.columns)}; "
            "choose another file or delete this one"
        )

    def _csv_rows(self, file: IO[bytes]) -> Iterator[tuple[dict[str, Any], int]]:
        """Each whole row, with the offset at which it ends."""
        header = _csv_line(self.columns)
        if header.startswith(start := file.read(len(header))) and start != header:
            return
        file.seek(0)
        ended = False

        def lines() -> Iterator[str]:
            nonlocal ended
            yield from (line.decode("utf-8-sig") for line in file if line.endswith(b"\n"))
            ended = True

        reader = csv.reader(lines())
        if [_csv_text(cell) for cell in next(reader, [])] != self.columns or ended:
            raise ValueError("another header")
        yield {}, file.tell()
        for cells in reader:
            if cells and not ended:  # or the lines ran out inside a quoted cell
                yield dict(zip(self.columns, map(_csv_text, cells), strict=True)), file.tell()

    def _json_rows(self, file: IO[bytes]) -> Iterator[tuple[dict[str, Any], int]]:
        opening = _json_line({self.columns[0]: 0})[:-3]
        for line in filter(bytes.strip, file):
            whole = line.endswith(b"\n")
            try:
                row = json.loads(line)
            except ValueError:
                if not whole and opening.startswith(line[: len(opening)]):
                    return
                raise
            if not isinstance(row, dict) or row.keys() != set(self.columns):
                raise ValueError("other keys")
            if whole:
                yield row, file.tell()

    def _unpack_parquet(self, path: Path) -> None:
        """Copy a finished file's rows into FILE.part, unless that is left from a killed run and has them."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        part, unfinished = _beside(path, ".part"), _beside(path, ".tmp")
        with path.open("rb") as source:
            try:
                table = pq.ParquetFile(source)
            except pa.ArrowInvalid as error:
                raise self._foreign(path) from error
            if list(map(_unescaped, table.schema_arrow.names)) != self.columns:
                raise self._foreign(path)
            if not part.exists():
                with unfinished.open("wb") as file:
                    for batch in table.iter_batches():
                        file.writelines(_json_line(_mapped(_unescaped, row)) for row in batch.to_pylist())
                unfinished.replace(part)

    def _write_parquet(self, file: IO[bytes]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        tables = [pa.table({_escaped(column): pa.nulls(0) for column in self.columns})]
        while lines := list(islice(filter(bytes.strip, self._file), 10_000)):
            tables.append(pa.Table.from_pylist([_mapped(_escaped, json.loads(line)) for line in lines]))
        pq.write_table(pa.concat_tables(tables, promote_options="permissive"), file)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _plain(value: Any) -> Any:
    """A value as JSON can hold it."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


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


def _json_line(row: dict[str, Any]) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _csv_line(values: Sequence[Any]) -> bytes:
    cells = [
        json.dumps(each, ensure_ascii=False) if isinstance(each, list | dict) else each for each in values
    ]
    cells = _mapped(lambda text: "'" * bool(_FORMULA.match(text)) + _escaped(text), cells)
    # Spreadsheets may also split at these, which would let a formula start inside a cell.
    risky = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in cells)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL).writerow(cells)
    return line.getvalue().encode()


def _csv_text(cell: str) -> str:
    return _unescaped(cell.removeprefix("'") if _FORMULA.match(cell) else cell)
