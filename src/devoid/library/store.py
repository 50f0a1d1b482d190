"""The SQLite file that holds every indexed folder. docs/index-format.md describes it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from devoid.models.checkpoint import data_folder

APPLICATION_ID = int.from_bytes(b"dvoi")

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
)


class StoreError(OSError):
    """An index that cannot be read or written."""


@dataclass(frozen=True)
class Record:
    """What indexing learnt about one file. `vectors` is None if its content was known or is unusable."""

    path: bytes
    size: int
    mtime: int
    digest: bytes | None = None
    problem: str | None = None
    width: int = 0
    height: int = 0
    times: bytes | None = None
    vectors: bytes | None = None
    regions: bytes | None = None


def under(folder: bytes) -> tuple[bytes, bytes]:
    """The bounds of the paths inside a folder, which ends with a slash."""
    return folder, folder[:-1] + b"0"


class Store:
    """Each use opens a connection of its own, so threads and processes may share the file."""

    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or data_folder()).absolute() / "index.sqlite"

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing a descriptor drops this process's locks, so an existing file is never opened here.
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite's side files copy the mode
        try:
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as db:
                self._prepare(db)
                yield db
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
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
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
                db.execute("PRAGMA journal_mode = WAL")
                steps = ";".join(MIGRATIONS[db.execute(state).fetchone()[1] :])
                marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(MIGRATIONS)}"
                db.executescript(f"BEGIN IMMEDIATE; {steps}; {marks}; COMMIT")


@contextmanager
def changing(db: sqlite3.Connection) -> Iterator[None]:
    """One transaction, which readers notice."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
        db.execute("UPDATE changes SET count = count + 1")
        db.execute("UPDATE folders SET settled = NULL WHERE settled IS NOT NULL")


def change_count(db: sqlite3.Connection) -> int:
    return db.execute("SELECT count FROM changes").fetchone()[0]


def model_id(db: sqlite3.Connection, key: str, name: str | None = None) -> int | None:
    """A model's row, which is added if its name is given."""
    row = db.execute("SELECT id FROM models WHERE key = ?", [key]).fetchone()
    if row is None and name is not None:
        db.execute("INSERT OR IGNORE INTO models (key, name) VALUES (?, ?)", [key, name])
        return model_id(db, key)
    return row and row[0]


def has_content(db: sqlite3.Connection, digest: bytes, model: int | None, detector: int | None) -> bool:
    """Whether this content has a vector, and regions too if a detector is given."""
    query = """SELECT 1 FROM photos WHERE digest = ?1 AND model = ?2
               AND (?3 IS NULL OR EXISTS (SELECT 1 FROM regions WHERE photo = id AND detector = ?3))"""
    return db.execute(query, [digest, model, detector]).fetchone() is not None


def save(db: sqlite3.Connection, record: Record, model: int | None, detector: int | None) -> None:
    """Write one file's record, inside `changing`."""
    db.execute(
        "INSERT OR REPLACE INTO files (path, size, mtime, digest, problem) VALUES (?, ?, ?, ?, ?)",
        [record.path, record.size, record.mtime, record.digest, record.problem],
    )
    if record.vectors:
        db.execute(
            """INSERT INTO photos (model, digest, width, height, times, vectors) VALUES (?, ?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET vectors = excluded.vectors, times = excluded.times WHERE ?""",
            [
                model,
                record.digest,
                record.width,
                record.height,
                record.times,
                record.vectors,
                bool(record.regions),
            ],
        )
    if record.regions:
        db.execute(
            "INSERT OR IGNORE INTO regions SELECT id, ?, ? FROM photos WHERE digest = ? AND model = ?",
            [detector, record.regions, record.digest, model],
        )
