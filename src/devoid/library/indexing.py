"""Bring the index up to date with a folder, and forget what has left it."""

import hashlib
import marshal
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from devoid.detection.observer import STORED_REGIONS, Observer
from devoid.library import store
from devoid.library.folder import Folder, looks_empty
from devoid.library.packing import pack_regions, pack_whole
from devoid.library.scan import Scan
from devoid.library.store import Record, Store, changing
from devoid.media import MediaError, Photo, is_video, read_frames, read_photo
from devoid.models.runtime import in_parallel

Progress = Callable[[int, int], None]
DRAWN = "a picture that devoid drew"
_RETRY = -1  # as a file's size: it never matches, so the file is read again


@dataclass
class Report:
    """What an update did. `skipped` names new problems; an unusable file is named once."""

    added: int = 0
    reused: int = 0  # moved, copied or back again, so not embedded
    unchanged: int = 0
    removed: int = 0
    skipped: dict[Path, str] = field(default_factory=dict)
    other: Counter[str] = field(default_factory=Counter)  # files of other kinds, by suffix
    away: bool = False  # the folder is unreachable or empty, and the index was left as it was


def examine(
    path: Path, observer: Observer, fast: bool, known: Callable[[bytes], bool] = lambda _: False
) -> Record:
    """Read and embed one file, unless its content is `known`. A file's faults end up in the record."""
    side, name = observer.side(regions=not fast), os.fsencode(path.as_posix())
    try:
        before = path.stat()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()[:16]
    except OSError as error:
        return Record(name, _RETRY, 0, problem=cause_of(error, path))
    record = Record(name, before.st_size, before.st_mtime_ns, digest)
    if known(digest):
        return record

    def frames() -> Iterable[tuple[float, Photo]]:
        yield from read_frames(path, side) if is_video(path) else [(0.0, read_photo(path, side))]
        after = path.stat()
        if (after.st_size, after.st_mtime_ns) != (record.size, record.mtime):
            raise OSError("it changed while it was read")

    times: list[float | None] = []
    vectors, regions, reading = b"", b"", iter(frames())
    while True:
        try:
            time, photo = next(reading, (None, None))
        except MediaError as error:
            return replace(record, digest=None, problem=cause_of(error, path))
        except OSError as error:
            return Record(name, _RETRY, 0, problem=cause_of(error, path))
        if photo is None:
            return replace(
                record,
                times=np.array(times, "<f4").tobytes() if is_video(path) else None,
                vectors=vectors,
                regions=regions or None,
            )
        if photo.marked:
            return replace(record, digest=None, problem=DRAWN)
        evidence = observer.observe(photo, 0 if fast else STORED_REGIONS)
        record = replace(record, width=photo.width, height=photo.height)
        times.append(time)
        vectors += pack_whole(evidence.whole)
        regions += pack_regions(evidence.regions) if evidence.regions else b""


def cause_of(error: Exception, path: Path) -> str:
    text = getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
    return text.encode(errors="replace").decode()


def model_ids(db: sqlite3.Connection, observer: Observer, fast: bool) -> tuple[int | None, int | None]:
    """The rows of the whole-photo model and the detector, added if they are new."""
    model = store.model_id(db, observer.photos.key, observer.photos.name)
    return model, None if fast else store.model_id(db, observer.regions.key, observer.regions.name)


def update(index: Store, folder: Folder, observer: Observer, fast: bool, progress: Progress | None) -> Report:
    with index.open() as db:
        if folder.is_away() and folder.is_known(db):
            return Report(away=True)
        found = folder.scan(db)
        if not found.files and not folder.left_out(db) and folder.is_known(db):
            return Report(away=True)  # a mount point may hold a note of its own
        report = Report(other=found.other)
        report.skipped = {folder.path / os.fsdecode(name): cause for name, cause in found.problems.items()}
        ids = model_ids(db, observer, fast) if found.files else (None, None)

        # Comparing file by file costs as much as the scan, so an unchanged folder is known by a hash.
        state = hashlib.sha256(marshal.dumps((found.files, found.problems, ids), 2)).digest()
        settled = db.execute("SELECT settled FROM folders WHERE path = ?", [folder.prefix]).fetchone()
        if settled and settled[0] and settled[0][:32] == state:
            return replace(report, unchanged=int(settled[0][32:]))

        waiting = _reconcile(db, folder, found, ids, report)

        def known(digest: bytes) -> bool:
            with index.open() as own:
                return store.has_content(own, digest, *ids)

        complete = True
        if waiting:
            observer.side(regions=not fast)  # any first export happens before the progress starts
            progress = progress or (lambda done, total: None)
            progress(0, len(waiting))
            paths = (folder.path / os.fsdecode(name) for name in waiting)
            for done, record in enumerate(in_parallel(lambda p: examine(p, observer, fast, known), paths), 1):
                with changing(db):
                    store.save(db, record, *ids)
                complete &= record.size != _RETRY
                report.added += bool(record.vectors)
                report.reused += bool(record.digest and not record.vectors)
                if record.problem and record.problem != DRAWN:
                    report.skipped[Path(os.fsdecode(record.path))] = record.problem
                progress(done, len(waiting))
        if complete and found.files:
            state += b"%d" % (report.unchanged + report.added + report.reused)
            db.execute(
                "INSERT INTO folders (path, settled) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET settled = ?2",
                [folder.prefix, state],
            )
    return report


def _reconcile(
    db: sqlite3.Connection, folder: Folder, found: Scan, ids: tuple[int | None, int | None], report: Report
) -> list[bytes]:
    """Mark what has gone or come back, and return the names that need reading."""
    rows = db.execute(
        """SELECT path, size, mtime, gone, problem IS NOT NULL, id IS NOT NULL
                  AND (?4 IS NULL OR EXISTS (SELECT 1 FROM regions WHERE photo = id AND detector = ?4))
           FROM files LEFT JOIN photos ON photos.digest = files.digest AND model = ?3
           WHERE path > ?1 AND path < ?2""",
        [*folder.bounds, *ids],
    )
    waiting, marks, left_out = dict(found.files), [], folder.left_out(db)
    unreachable = tuple(name + b"/" for name in found.problems)
    for path, size, mtime, gone, unusable, embedded in rows:
        name = path[len(folder.prefix) :]
        if waiting.get(name) == (size, mtime):
            if embedded or unusable:
                del waiting[name]
                report.unchanged += not unusable
            if gone:
                marks.append((False, path))
        elif not gone and not (name + b"/").startswith(unreachable) and not (left_out and left_out(path)):
            marks.append((True, path))  # deleted, or edited: its old vector must not answer for it
            report.removed += name not in waiting and not unusable
    if marks:
        with changing(db):
            db.executemany("UPDATE files SET gone = ? WHERE path = ?", marks)
    return sorted(waiting)


def prune(index: Store, folder: Folder, force: bool) -> int:
    """Forget the files that no longer exist or are excluded, and evidence that no file uses."""
    with index.open() as db:
        left_out = folder.left_out(db)
        names = [
            name
            for (name,) in db.execute("SELECT path FROM files WHERE path > ? AND path < ?", folder.bounds)
        ]
        missing = {name for name in names if not os.path.lexists(name)}
        for parent in () if force else {Path(os.fsdecode(name)).parent for name in missing}:
            nearest = next(p for p in (parent, *parent.parents) if p == folder.path or os.path.lexists(p))
            if looks_empty(nearest) or len(missing) == len(names):
                raise ValueError(
                    f"{nearest} is unreachable or empty, as if its drive were away; "
                    "to forget its photos all the same, add --force"
                )
        lost = [[name] for name in names if name in missing or (left_out and left_out(name))]
        with changing(db):
            db.executemany("DELETE FROM files WHERE path = ?", lost)
            unused = (
                "SELECT id FROM photos WHERE digest NOT IN (SELECT digest FROM files WHERE digest NOT NULL)"
            )
            db.execute(f"DELETE FROM regions WHERE photo IN ({unused})")
            db.execute(f"DELETE FROM photos WHERE id IN ({unused})")
        db.executescript("PRAGMA incremental_vacuum")
    return len(lost)
