"""The SQLite file that holds every indexed folder. docs/index-format.md describes it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from devoid.index.tables import Tables
from devoid.system import data_folder

APPLICATION_ID = int.from_bytes(b"dvoi")
_NETWORK_DRIVES = "nfs|cifs|smb|afp|afs|dav|sshfs|9p|lustre|gpfs|ceph|gluster|beegfs|virtiofs|vboxsf"

# MIGRATIONS[n] takes format n to n + 1. A released entry never changes.
MIGRATIONS = (
    """
    CREATE TABLE models (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL);
    CREATE TABLE files (
        path BLOB PRIMARY KEY, size INTEGER NOT NULL, mtime INTEGER NOT NULL,
        digest BLOB, problem TEXT, gone INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT, model INTEGER NOT NULL REFERENCES models, digest BLOB NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL, times BLOB, vectors BLOB NOT NULL,
        UNIQUE (digest, model)
    );
    CREATE TABLE regions (
        photo INTEGER NOT NULL REFERENCES photos, detector INTEGER NOT NULL REFERENCES models,
        records BLOB NOT NULL, UNIQUE (photo, detector)
    );
    CREATE TABLE folders (path BLOB PRIMARY KEY, exclude TEXT NOT NULL DEFAULT '[]', settled BLOB);
    CREATE TABLE changes (count INTEGER NOT NULL);
    INSERT INTO changes VALUES (0)
    """,
    """
    ALTER TABLE regions ADD COLUMN recipe INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE files ADD COLUMN facts TEXT;
    ALTER TABLE files ADD COLUMN changed INTEGER;
    ALTER TABLE photos ADD COLUMN thin INTEGER NOT NULL DEFAULT 0;
    UPDATE files SET size = -1 WHERE problem NOT NULL;
    CREATE INDEX recipes ON regions (photo, detector, recipe);
    UPDATE changes SET count = abs(random() % 1000000000000);
    UPDATE folders SET settled = NULL
    """,
)


class StoreError(OSError):
    """An index that cannot be read or written."""


def on_a_network(path: Path) -> bool:
    """SQLite's write-ahead log needs shared memory, which a network drive does not give."""
    import psutil

    real = Path(os.path.realpath(path))
    drives = [each for each in psutil.disk_partitions(all=True) if real.is_relative_to(each.mountpoint)]
    drive = max(drives, key=lambda each: len(each.mountpoint), default=None)
    is_remote = drive and (re.search(_NETWORK_DRIVES, drive.fstype) or "remote" in drive.opts.split(","))
    return bool(is_remote) or real.drive.startswith("\\\\")


class Store:
    """Each use opens a connection of its own, so threads and processes may share the file."""

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or data_folder()).absolute() / "index.sqlite"
        self.derived = self.path.with_name("derived")  # what can be made again from the index

    @contextmanager
    def open(self) -> Iterator[Tables]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing a descriptor drops this process's locks, so an existing file is never opened here.
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite's side files copy the mode
        try:
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as db:
                self._prepare(db)
                yield Tables(db)
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                cause = "the index is damaged; restore it, or move it away and index again"
            elif code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                cause = f"cannot write the index ({error}); free some disk space, and the next run resumes"
            else:
                cause = f"cannot use the index ({error})"
            raise StoreError(f"{self.path}: {cause}") from error

    def _prepare(self, db: sqlite3.Connection) -> None:
        state = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        owner, version, tables = db.execute(state).fetchone()
        if tables and owner != APPLICATION_ID:
            raise StoreError(f"{self.path}: this is not a devoid index; move it away or set DEVOID_INDEX_DIR")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path}: the index is in format {version}, from a newer devoid; upgrade devoid"
            )
        db.execute("PRAGMA synchronous = NORMAL")
        if version < len(MIGRATIONS):
            from filelock import FileLock

            with FileLock(f"{self.path}.lock", mode=0o600):  # a change of journal does not wait its turn
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
                db.execute(f"PRAGMA journal_mode = {'DELETE' if on_a_network(self.path) else 'WAL'}")
                steps = ";".join(MIGRATIONS[db.execute(state).fetchone()[1] :])
                marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(MIGRATIONS)}"
                db.executescript(f"BEGIN IMMEDIATE; {steps}; {marks}; COMMIT")
