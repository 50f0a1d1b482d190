"""Verdicts as a table. Each run writes it anew from the index, and keeps all that a person wrote in it."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from devoid.datasets.rows import Row, format_of, read_rows, write_rows
from devoid.library.filtering import OUTCOMES, Verdict
from devoid.query import Query
from devoid.system import cache_folder
from devoid.system.files import replacing

_COLUMNS = ("path", "verdict", "score", "problem", "query", "stamp")
_STAMP = re.compile(r"v2-(?P<content>\w*)-(?P<verdict>\w+)")


def set_aside(out: Path) -> Path:
    """Where the rows go that a person wrote in, while their photos are gone, changed or left out."""
    return out.with_stem(f"{out.stem}.set-aside")


def write_verdicts(
    verdicts: Iterable[Verdict],
    query: Query,
    folders: Sequence[Path],
    out: Path | None = None,
    format: str | None = None,
) -> list[Verdict]:
    """Write a row for each verdict on `folders`, to a file or to standard output. Returns them as corrected.

    A file is replaced only when every row is ready. Its rows for other folders stay.
    """
    format, every = format_of(out, format), list[Verdict]()

    def rows() -> Iterator[Row]:
        for verdict in verdicts:
            every.append(verdict)
            yield _row(verdict, query)

    if not out:
        write_rows(rows(), sys.stdout.buffer, format, lambda first: _columns([first]))
        return every
    from filelock import FileLock

    _earlier_rows(out, format, query)  # refuse another file before the work, not after it
    if not out.absolute().parent.is_dir():
        raise FileNotFoundError(f"{out}: there is no such folder; make it, or name another file")
    fresh = list(rows())
    (locks := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    with FileLock(locks / hashlib.sha256(os.fsencode(os.path.realpath(out))).hexdigest()):
        # Read again, since a person or another run may have saved it in the meantime.
        earlier, aside = _earlier_rows(out, format, query), _earlier_rows(set_aside(out), format, query)
        if any(str(row["stamp"]).startswith("v1-") and _lies_in(row, folders) for row in earlier):
            # Version 1 did not record the model's own verdict, so a correction cannot be told from it.
            copies = (out.with_stem(f"{out.stem}.v1{f'-{n}' if n else ''}") for n in range(sys.maxsize))
            shutil.copyfile(out, next(copy for copy in copies if not os.path.lexists(copy)))
        elsewhere = _of_other_folders(earlier, folders, fresh)
        written = [row for row in (*aside, *earlier) if _by_a_person(row) and id(row) not in elsewhere]
        orphans = _carry_over(written, fresh)
        if orphans:  # first, and with all that it had, so that a kill between the two files loses nothing
            _write(set_aside(out), _distinct([*aside, *orphans]), format)
        _write(out, [*elsewhere.values(), *fresh], format, kept=earlier)
        if orphans:
            _write(set_aside(out), _distinct(orphans), format)
        elif aside:
            set_aside(out).unlink()
    return [_as_corrected(verdict, row) for verdict, row in zip(every, fresh, strict=True)]


def _write(path: Path, rows: list[Row], format: str, kept: Sequence[Row] = ()) -> None:
    """In path order. A column that a person added to the `kept` rows stays even while it is empty."""
    columns = _columns([*rows, *(dict.fromkeys(_notes(row, empty=True), "") for row in kept[:1])])
    with replacing(path) as file:
        write_rows(sorted(rows, key=lambda row: row["path"]), file, format, lambda _: columns)
        file.flush()
        os.fsync(file.fileno())


def _columns(rows: Iterable[Row]) -> list[str]:
    others = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _COLUMNS]
    reasons = [name for name in others if name.startswith("p_")]
    return [*_COLUMNS[:3], *reasons, *_COLUMNS[3:], *(name for name in others if name not in reasons)]


def _row(verdict: Verdict, query: Query) -> Row:
    numbers = {"score": verdict.score} | {f"p_{name}": p for name, p in verdict.reasons.items()}
    row: dict[str, Any] = {name: value and float(f"{value:.5g}") for name, value in numbers.items()}
    row |= {"path": os.fsdecode(verdict.path), "verdict": verdict.verdict, "problem": verdict.problem}
    return row | {"query": query.typed, "stamp": f"v2-{verdict.content[:16]}-{verdict.verdict}"}


def _as_corrected(verdict: Verdict, row: Row) -> Verdict:
    """A word that is none of the verdicts keeps nothing."""
    word: Any = str(row["verdict"]).strip().lower()
    if word == verdict.verdict or verdict.problem:
        return verdict
    return replace(verdict, verdict=word if word in OUTCOMES else "unsure")


def _earlier_rows(out: Path, format: str, query: Query) -> list[Row]:
    if not out.is_file():
        return []
    try:
        rows = read_rows(out, format, _COLUMNS)
    except ValueError as error:
        raise ValueError(f"{out}: this is no file of verdicts ({error}); choose another file") from error
    is_ours = not rows or any("stamp" in row for row in rows)
    rows = [dict.fromkeys(_COLUMNS) | row | {"path": row.get("path") or ""} for row in rows]
    asked = {str(row["query"] or query.typed).strip() for row in rows}
    if not is_ours or asked - {query.typed} or not all(isinstance(row["path"], str) for row in rows):
        raise ValueError(
            f"{out}: this file holds something other than verdicts for {query.typed!r}; choose another file"
        )
    return rows


def _lies_in(row: Row, folders: Sequence[Path]) -> bool:
    return any(map(Path(row["path"]).is_relative_to, folders))


def _content(row: Row) -> str:
    """Empty for an error, and in a row that a person added."""
    return stamp["content"] if (stamp := _STAMP.fullmatch(str(row["stamp"]).strip())) else ""


def _is_corrected(row: Row) -> bool:
    stamp = _STAMP.fullmatch(str(row["stamp"]).strip())
    word = str(row["verdict"] or "").strip().lower()
    return bool(word) and (stamp["verdict"] != word if stamp else not str(row["stamp"]).startswith("v1-"))


def _notes(row: Row, empty: bool = False) -> Row:
    """The cells of columns that a person added, and what one wrote as the problem of a file that has none."""
    own = {name: cell for name, cell in row.items() if name not in _COLUMNS and not name.startswith("p_")}
    own |= {"problem": row["problem"]} if _content(row) and not empty else {}
    return {name: cell for name, cell in own.items() if empty or cell not in (None, "")}


def _by_a_person(row: Row) -> bool:
    return _is_corrected(row) or bool(_notes(row)) or not row["stamp"]


def _of_other_folders(earlier: list[Row], folders: Sequence[Path], fresh: list[Row]) -> dict[int, Row]:
    """Without the rows of files that have moved here, or that are gone from a folder which is still there."""
    others = [row for row in earlier if Path(row["path"]).is_absolute() and not _lies_in(row, folders)]
    missing = [row for row in others if not os.path.lexists(row["path"])]
    here = {(_content(row), Path(row["path"]).name): Path(row["path"]) for row in fresh if _content(row)}
    moved = set()  # the folders, as they were called
    for row in missing:
        old = Path(row["path"])
        if new := here.get((_content(row), old.name)):
            depth = next((len(new.relative_to(top).parts) for top in folders if new.is_relative_to(top)), 1)
            moved.add(old.parents[depth - 1] if old.parts[-depth:] == new.parts[-depth:] else old)
    contents, is_there = set(map(_content, fresh)) - {""}, cache(lambda folder: any(folder.glob("*")))

    def is_gone(row: Row) -> bool:
        path = Path(row["path"])
        return _content(row) in contents or is_there(path.parent) or not moved.isdisjoint(path.parents)

    gone = {id(row) for row in missing if is_gone(row)}
    return {id(row): _with_numbers(row) for row in others if id(row) not in gone}


def _with_numbers(row: Row) -> Row:
    """CSV gives text, and text that starts with a minus would be guarded like a formula."""
    for name in row:
        if isinstance(row[name], str) and (name == "score" or name.startswith("p_")):
            with suppress(ValueError):
                row[name] = float(row[name].replace(",", "."))
    return row


def _carry_over(written: list[Row], fresh: list[Row]) -> list[Row]:
    """Put what a person wrote into the row of the same photo, wherever that is now. Returns the rest."""
    by_path = {row["path"]: row for row in fresh}
    by_content = {_content(row): row for row in reversed(fresh)}
    written_at, orphans = {row["path"] for row in written}, []
    for old in written:
        new = by_path.get(old["path"])
        if _content(old) and (not new or _content(new) != _content(old)):
            new = by_content.get(_content(old))
            # Its new place may have words of its own.
            is_taken = new and new["path"] in written_at and _by_a_person(new)
            new = None if is_taken else new
        if new is None:
            orphans.append(_with_numbers(old))
            continue
        new |= _notes(old) | ({"verdict": old["verdict"]} if _is_corrected(old) else {})
        if _is_corrected(old) and not _is_corrected(new):  # the models agree now, and may not next time
            new["stamp"] = f"v2-{_content(new)}-corrected"
    return orphans


def _distinct(rows: list[Row]) -> list[Row]:
    return list(
        {repr([(k, str(v)) for k, v in row.items() if v not in (None, "")]): row for row in rows}.values()
    )
