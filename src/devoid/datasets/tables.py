"""Tables and JSON as people save them, and the photos that they name."""

from __future__ import annotations

import ast
import csv
import io
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

_TITLE_ROWS = 20  # how far down the header may be
_EXPONENT = r"[+-]?\d(?:\.\d+)?[eE][+-]?0?\d"  # as NumPy writes; larger ones may have been rounded


@dataclass(frozen=True)
class Row:
    """One row's stripped cells, by column name in lower case with underscores."""

    file: Path
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[_name(column)]

    def __contains__(self, column: str) -> bool:
        return _name(column) in self.cells

    def column(self, names: Sequence[str]) -> str:
        """The first of these columns that the table has."""
        return next(name for name in names if name in self)

    def text(self, column: str) -> str:
        """A cell that may not be empty."""
        if not self[column]:
            raise self.error(f"{column} is empty; fill it in or delete the row")
        return self[column]

    def integer(self, column: str) -> int:
        # Three zeros are not accepted, since 1.000 and 1,000 may mean a thousand.
        if re.fullmatch(_EXPONENT, self[column]) and float(self[column]).is_integer():
            return int(float(self[column]))
        if not (match := re.fullmatch(r"([+-]?\d{1,30})(?:[.,]00?)?", self[column])):
            raise self.error(f"{column} is {self[column][:60]!r}; write a whole number in plain digits")
        return int(match[1])

    def decimal(self, column: str) -> float:
        # A comma before three digits may mark thousands or decimals.
        if not re.fullmatch(r"[+-]?\d{1,30}(?:\.\d*|,\d{1,2}|,\d{4,})?|" + _EXPONENT, self[column]):
            raise self.error(f"{column} is {self[column][:60]!r}; write a number like 12.5")
        return float(self[column].replace(",", "."))

    def strings(self, column: str) -> list[str]:
        """A cell such as `['cat', "dog"]`."""
        try:
            value = ast.literal_eval(self[column])
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            value = None
        if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
            raise self.error(f"{column} is {self[column][:60]!r}; write a list such as ['cat', 'dog']")
        return list(value)

    def error(self, cause: str) -> ValueError:
        """An error to raise, which names the file and the row."""
        return ValueError(f"{self.file}, row {self.number}: {cause}")


@contextmanager
def at(place: object) -> Iterator[None]:
    """Name the record in which a value is missing or of the wrong kind."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{place}: {error} is missing; add it") from error
    except (TypeError, AttributeError) as error:
        raise ValueError(f"{place}: a value is empty or of the wrong kind ({error}); correct it") from error
    except (ValueError, OverflowError, ElementTree.ParseError) as error:
        raise ValueError(f"{place}: {error}") from error


def normal(text: str) -> str:
    """One spelling for accents and spaces that look the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def read_text(path: str | os.PathLike) -> str:
    try:
        return normal(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text; save it again as UTF-8") from error


def read_json(path: str | os.PathLike) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg})") from error
    except RecursionError as error:
        raise ValueError(f"{path}: the JSON is nested too deeply") from error


def read_table(
    path: str | os.PathLike, required: Sequence[str | tuple[str, ...]], optional: Sequence[str] = ()
) -> list[Row]:
    """The rows of a CSV or TSV file, with all its columns. An `optional` column that it lacks is empty.

    A tuple among `required` lists the names that one column may go by.
    """
    path, text = Path(path), read_text(path)
    choices = [[_name(name) for name in ([each] if isinstance(each, str) else each)] for each in required]
    delimiter, start, header = find_header(path, text, choices)
    needed = [next(name for name in names if name in header) for names in choices]
    for name in (*needed, *map(_name, optional)):
        if header.count(name) > 1:
            raise ValueError(f"{path}, row {start}: two columns are called {name}; rename one")
    shortest = max((header.index(name) + 1 for name in needed), default=0)
    absent = dict.fromkeys(map(_name, optional), "")
    rows, number = [], start
    try:
        for number, cells in enumerate(islice(_records(text, delimiter), start, None), start + 1):
            row = Row(
                path, number, absent | {n: cell for n, cell in zip_longest(header, cells, fillvalue="") if n}
            )
            if not any(cells) or all(name == _name(cell) for name, cell in zip(header, cells, strict=False)):
                continue  # blank, or the header again where two files were joined
            if len(cells) < shortest or any(cells[len(header) :]):
                raise row.error(
                    f"it has {len(cells)} cells for {len(header)} columns; "
                    f"complete or delete it, and quote any cell that holds {delimiter!r}"
                )
            rows.append(row)
    except csv.Error as error:
        raise ValueError(f"{path}, row {number + 1}: {error}; check the quotation marks there") from error
    if not rows:
        raise ValueError(f"{path}: there are no rows under the header")
    return rows


def _name(column: str) -> str:
    return re.sub(r"[\s_-]+", "_", column.strip("\ufeff# \t").casefold())


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    # Many TSV writers never quote, so there a quotation mark is text unless the whole file reads as quoted.
    quoted = delimiter != "\t" or not re.search(r'(?:^|\t)"(?!(?:[^"]|"")*+"(?:\t|$))', text, re.MULTILINE)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text)
    for cells in csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True):  # type: ignore[arg-type]
        yield [cell.strip() for cell in cells]


def find_header(path: Path, text: str, needed: list[list[str]]) -> tuple[str, int, list[str]]:
    """The delimiter, number and names of the first row that has the needed columns."""
    candidates = []
    for delimiter in ",;\t|":
        for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], 1):
            names = [
                _name(cell)
                for cell in next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            ]
            if any(names):
                rank = sum(not set(names).isdisjoint(each) for each in needed), -number, len(names)
                candidates.append((rank, delimiter, number, names))
    if not candidates:
        raise ValueError(f"{path}: the file is empty")
    _, delimiter, number, names = max(candidates, key=lambda candidate: candidate[0])
    if missing := [name for each in needed if set(names).isdisjoint(each) for name in each]:
        raise ValueError(
            f"{path}, row {number}: no column is called {' or '.join(missing)} among "
            f"{', '.join(names)[:200]!r}; add or rename it"
        )
    return delimiter, number, names


def find_files(
    names: Iterable[str],
    folder: str | os.PathLike,
    source: str | os.PathLike = "",
    suffixes: Collection[str] = (),
) -> list[Path]:
    """For each path from someone else's machine, the file under `folder` with the longest same ending.

    With `suffixes`, the names have none, and stand for a file with any of these.
    Raises unless every name has exactly one file; that message starts with `source`.
    """
    names = list(names)
    wanted = {name: _parts(name) for name in names}
    named = {part for parts in wanted.values() for part in enumerate(parts)}
    by_ending: dict[tuple[str, ...], list[tuple[Path, tuple[str, ...]]]] = defaultdict(list)
    present: set[tuple[int, str]] = set()
    for file in files_under(folder):
        if suffixes and file.suffix.lower() not in suffixes:
            continue
        parts = _parts(os.path.abspath(file.with_suffix("") if suffixes else file))  # noqa: PTH100
        present.update(enumerate(parts[: len(file.parts) - len(Path(folder).parts)]))
        if (0, parts[0]) in named:
            for length in range(1, len(parts) + 1):
                by_ending[parts[:length]].append((file, parts))

    where, found = f"{source}: " if source else "", {}
    for name, parts in wanted.items():
        length = next((n for n in range(len(parts), 0, -1) if parts[:n] in by_ending), 0)
        matches = by_ending[parts[:length]]
        if len(matches) > 1:  # a file right at the named place wins over deeper namesakes
            depth = len(Path(folder).parts) + len(parts)
            matches = [
                match for match in matches if length == len(parts) and len(match[0].parts) == depth
            ] or matches
        if len(matches) > 1:
            raise ValueError(
                f"{where}{name!r} could be {matches[0][0]} or {matches[1][0]}, or be missing; "
                "name the folder that holds just this set"
            )
        for file, own in matches:
            # negative/x.png is no stand-in for a missing positive/x.png.
            parted = length < min(len(parts), len(own))
            if not (parted and ((length, own[length]) in named or (length, parts[length]) in present)):
                found[name] = file
    if missing := [name for name in wanted if name not in found]:
        raise FileNotFoundError(
            f"{where}{len(missing)} of {len(wanted)} named files are not under {folder}, such as "
            f"{missing[0]!r}; name the folder that holds them all"
        )
    first: dict[Path, str] = {}
    for name, parts in wanted.items():
        if len(parts) > 1 and wanted[other := first.setdefault(found[name], name)][1] != parts[1]:
            raise FileNotFoundError(
                f"{where}{other!r} and {name!r} both lead to {found[name]}; name the folder that holds both"
            )
    return [found[name] for name in names]


def _parts(path: str) -> tuple[str, ...]:
    """A path's parts, last first."""
    parts = re.split(r"[\\/]", normal(path).strip())
    return tuple(part for part in reversed(parts) if part not in ("", ".", ".."))


def files_under(folder: str | os.PathLike) -> list[Path]:
    """Every file that is not hidden, in order, through links too."""
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"{folder}: no such folder; check its name")
    top = Path(folder).resolve()
    files, seen = [], {*top.parents}
    for parent, folders, names in os.walk(Path(folder), followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "@eaDir")))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return files
