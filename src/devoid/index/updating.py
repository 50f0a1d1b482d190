"""Bring the index up to date with a folder, and forget what has left it."""

import hashlib
import marshal
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from devoid.encoding import RECIPE, ModelPair
from devoid.index.folder import Folder
from devoid.index.records import RETRY, Record, examine, stored_facts
from devoid.index.segments import forget_derived
from devoid.index.store import Store
from devoid.index.tables import FileRow, ModelIds, Tables
from devoid.media import DRAWN, LeftOut
from devoid.media.scanning import Scan, Stamp
from devoid.system import Progress, in_parallel

_FACTS_AT_ONCE = 500


@dataclass
class Report:
    """What an update did. `skipped` names new problems; an unusable file is named once."""

    added: int = 0
    reused: int = 0  # moved, copied or back again, so not embedded
    unchanged: int = 0
    removed: int = 0
    skipped: dict[Path, str] = field(default_factory=dict)
    away: bool = False  # the folder is unreachable or holds no photos, and the index was left as it was
    left_out: LeftOut = field(default_factory=LeftOut)  # of the files that were not opened

    @property
    def other(self) -> Counter[str]:
        """Files of other kinds, by suffix."""
        return self.left_out.other

    def __add__(self, other: "Report") -> "Report":
        counts = {
            name: getattr(self, name) + getattr(other, name)
            for name in ("added", "reused", "unchanged", "removed", "left_out")
        }
        return Report(**counts, skipped=self.skipped | other.skipped, away=self.away or other.away)


def update(store: Store, folder: Folder, models: ModelPair, fast: bool, progress: Progress | None) -> Report:
    with store.open() as tables:
        is_known = tables.has_files(folder.prefix, usable=True)
        if is_known and folder.is_away():
            return Report(away=True)
        found = folder.scan(tables)
        report = Report(left_out=replace(found.left_out, unreadable=len(found.problems)))
        report.skipped = {folder.path / os.fsdecode(name): cause for name, cause in found.problems.items()}
        if found.files:
            models.download(regions=not fast)
        ids = tables.add_models(models, fast) if found.files else ModelIds()

        # Comparing file by file costs as much as the scan, so an unchanged folder is known by a hash.
        state = hashlib.sha256(
            marshal.dumps((found.files, found.problems, found.other[".json"], tuple(ids), RECIPE), 2)
        ).digest()
        if (settled := tables.settled(folder.prefix))[:32] == state:
            return replace(report, unchanged=int(settled[32:]))

        names, marks, earlier = _compare(tables, folder, found, ids, report)
        if marks:
            tables.mark_gone(marks)

        def known(digest: bytes) -> bool:
            with store.open() as own:
                return own.has_content(digest, ids)

        def read(path: Path) -> Record:
            record = examine(path, models, fast, known)
            return record if record.problem else replace(record, facts=stored_facts(path))

        _add_facts(tables, folder, found, ids)
        complete = True
        if names:
            models.prepare(regions=not fast)
            progress = progress or (lambda done, total: None)
            progress(0, len(names))
            paths = (folder.path / os.fsdecode(name) for name in names)
            for done, record in enumerate(in_parallel(read, paths), 1):
                with tables.changing():
                    tables.save(record, ids)
                complete &= record.size != RETRY
                report.added += bool(record.vectors)
                if record.digest and not record.vectors:
                    as_before = earlier.get(record.path) == (record.size, record.mtime, record.digest)
                    report.unchanged, report.reused = (
                        report.unchanged + as_before,
                        report.reused + (not as_before),
                    )
                if record.problem and record.problem != DRAWN:
                    report.skipped[Path(os.fsdecode(record.path))] = record.problem
                progress(done, len(names))
        if complete and found.files:
            tables.set_settled(
                folder.prefix, state + b"%d" % (report.unchanged + report.added + report.reused)
            )
    return report


def _add_facts(tables: Tables, folder: Folder, found: Scan, ids: ModelIds) -> None:
    """Read the facts of files that have none stored, and of those whose sidecar may have come since."""

    def is_due(row: FileRow) -> bool:
        is_there = row.problem is None and is_same(row, found.files.get(row.path[len(folder.prefix) :]))
        return is_there and (row.facts is None or (found.other[".json"] > 0 and '"taken"' not in row.facts))

    due, unnoted = [], []
    for row in tables.files(folder.prefix, ids):
        due += [row] * is_due(row)
        if (
            row.changed is None
            and is_same(row, stamp := found.files.get(row.path[len(folder.prefix) :]))
            and stamp
        ):
            unnoted.append((stamp[2], row.path))
    if unnoted:
        tables.set_changed(unnoted)
    for rows in (due[start : start + _FACTS_AT_ONCE] for start in range(0, len(due), _FACTS_AT_ONCE)):
        read = in_parallel(lambda row: stored_facts(os.fsdecode(row.path)), rows)
        if changed := [
            (facts, row.path) for facts, row in zip(read, rows, strict=True) if facts != row.facts
        ]:
            tables.set_facts(changed)


def not_opened(store: Store, folder: Folder) -> LeftOut:
    """What an update would leave out, without reading any file."""
    if not folder.path.is_dir():
        return LeftOut()
    with store.open() as tables:
        found = folder.scan(tables)
    return replace(found.left_out, unreadable=len(found.problems))


def waiting(store: Store, folder: Folder, models: ModelPair) -> int:
    """How many files have no evidence as they are now."""
    if folder.is_away():
        return 0
    with store.open() as tables:
        ids = ModelIds(tables.find_models(models).model) if tables.has_files(folder.prefix) else ModelIds()
        names, _, in_doubt = _compare(tables, folder, folder.scan(tables), ids, Report())
    return len(names) - len(in_doubt)


def is_same(row: FileRow, stamp: Stamp | None) -> bool:
    return stamp is not None and stamp == (row.size, row.mtime, row.changed or stamp[2])


def is_done(row: FileRow, stamp: Stamp | None) -> bool:
    """Whether the index has all that it can have of a file with this stamp."""
    return is_same(row, stamp) and (row.is_current or row.problem is not None)


def _compare(
    tables: Tables, folder: Folder, found: Scan, ids: ModelIds, report: Report
) -> tuple[list[bytes], list[tuple[bool, bytes]], dict[bytes, tuple]]:
    """The names that need reading, the paths that have gone or come back, and the rows in doubt."""
    earlier = {}
    unread, marks, left_out = set(found.files), [], folder.left_out(tables)
    unreachable = tuple(name + b"/" for name in found.problems)
    for row in tables.files(folder.prefix, ids):
        name = row.path[len(folder.prefix) :]
        stamp = found.files.get(name)
        if is_done(row, stamp):
            unread.remove(name)
            report.unchanged += row.problem is None
        elif stamp and stamp[:2] == (row.size, row.mtime):
            earlier[row.path] = row.size, row.mtime, row.digest
        if is_same(row, stamp):
            marks += [(False, row.path)] * row.gone
        elif (
            not row.gone
            and not (name + b"/").startswith(unreachable)
            and not (left_out and left_out(row.path))
        ):
            marks.append((True, row.path))  # deleted, or edited: its old evidence must not answer for it
            report.removed += stamp is None and row.problem is None
    return sorted(unread), marks, earlier


def prune(store: Store, folder: Folder, force: bool) -> int:
    """Forget the files that no longer exist or are excluded, and evidence that no file uses."""
    with store.open() as tables:
        left_out = folder.left_out(tables)
        names = [row.path for row in tables.files(folder.prefix, ModelIds())]
        missing = {name for name in names if not os.path.lexists(name)}
        for parent in () if force else {Path(os.fsdecode(name)).parent for name in missing}:
            nearest = next(p for p in (parent, *parent.parents) if p == folder.path or os.path.lexists(p))
            is_bare = all(each.name.startswith(".") for each in nearest.glob("*"))
            if is_bare or len(missing) == len(names):
                raise ValueError(
                    f"{nearest} is unreachable or empty, as if its drive were away; "
                    "to forget its photos all the same, add --force"
                )
        lost = [name for name in names if name in missing or (left_out and left_out(name))]
        tables.forget(lost)
        forget_derived(store, tables.photo_ids())
    return len(lost)
