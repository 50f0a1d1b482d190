"""Every query of the index. docs/index-format.md describes the tables."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from devoid.encoding import RECIPE, ModelPair
from devoid.index.records import Record

# Whether the row of `photos` has all the evidence that `:detector`, which may be null, asks for.
_IS_CURRENT = f"""(:detector IS NULL OR EXISTS (SELECT 1 FROM regions INDEXED BY recipes
                   WHERE photo = id AND detector = :detector AND recipe >= {RECIPE}))"""
_UNDER = "path > :first AND path < :last"


class ModelIds(NamedTuple):
    """Rows of `models`. Without a detector, regions are neither read nor asked for."""

    model: int | None = None
    detector: int | None = None


class FileRow(NamedTuple):
    path: bytes
    size: int
    mtime: int
    changed: int | None
    digest: bytes | None
    problem: str | None
    gone: bool
    facts: str | None
    is_current: bool  # its content has all the evidence that was asked about


def _under(folder: bytes) -> dict[str, bytes]:
    """The bounds of the paths inside a folder, which ends with a slash."""
    return {"first": folder, "last": folder[:-1] + b"0"}


class Tables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction, which readers notice. Its random step tells a restored copy from the original."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            self.db.execute("UPDATE changes SET count = count + 1 + abs(random() % 1000000)")
            yield
            self.db.execute("UPDATE folders SET settled = NULL WHERE settled IS NOT NULL")

    def change_count(self) -> int:
        return self.db.execute("SELECT count FROM changes").fetchone()[0]

    def add_models(self, models: ModelPair, fast: bool) -> ModelIds:
        encoders = [models.photos] if fast else [models.photos, models.regions]
        for encoder in encoders:
            if self._model_id(encoder.key) is None:
                self.db.execute(
                    "INSERT OR IGNORE INTO models (key, name) VALUES (?, ?)", [encoder.key, encoder.name]
                )
        return ModelIds(*(self._model_id(encoder.key) for encoder in encoders))

    def find_models(self, models: ModelPair) -> ModelIds:
        """An index without regions does not need the detector to be fetched."""
        any_regions = self.db.execute("SELECT 1 FROM regions LIMIT 1").fetchone()
        return ModelIds(self._model_id(models.photos.key), any_regions and self._model_id(models.regions.key))

    def _model_id(self, key: str) -> int | None:
        return (self.db.execute("SELECT id FROM models WHERE key = ?", [key]).fetchone() or [None])[0]

    def exclusions(self) -> dict[bytes, list[str]]:
        rows = self.db.execute("SELECT path, exclude FROM folders WHERE exclude != '[]'")
        return {path: json.loads(globs) for path, globs in rows}

    def set_exclusions(self, folder: bytes, globs: Sequence[str]) -> None:
        with self.changing():
            self.db.execute("INSERT OR REPLACE INTO folders VALUES (?, ?, NULL)", [folder, json.dumps(globs)])

    def settled(self, folder: bytes) -> bytes:
        row = self.db.execute("SELECT settled FROM folders WHERE path = ?", [folder]).fetchone()
        return (row and row[0]) or b""

    def set_settled(self, folder: bytes, state: bytes) -> None:
        query = """INSERT INTO folders (path, settled) VALUES (?1, ?2)
                   ON CONFLICT (path) DO UPDATE SET settled = ?2"""
        self.db.execute(query, [folder, state])

    def has_files(self, folder: bytes, usable: bool = False) -> bool:
        query = f"SELECT 1 FROM files WHERE {_UNDER}" + " AND NOT gone AND problem IS NULL" * usable
        return self.db.execute(query, _under(folder)).fetchone() is not None

    def files(self, folder: bytes, ids: ModelIds) -> Iterator[FileRow]:
        query = f"""SELECT path, size, mtime, changed, files.digest, problem, gone, facts,
                        id IS NOT NULL AND {_IS_CURRENT}
                    FROM files LEFT JOIN photos ON photos.digest = files.digest AND model = :model
                    WHERE {_UNDER}"""
        return map(FileRow._make, self.db.execute(query, _under(folder) | ids._asdict()))

    def unusable(self, folder: bytes) -> list[tuple[bytes, str, bool]]:
        """The path, problem and whether it is gone, of each file that is gone or has a problem."""
        query = f"SELECT path, problem, gone FROM files WHERE {_UNDER} AND (gone OR problem NOT NULL)"
        return self.db.execute(query, _under(folder)).fetchall()

    def photos(self, folder: bytes, ids: ModelIds) -> Iterator[tuple]:
        """In path order: path, facts, times, digest, and then the numbers that `catalogue` lists."""
        query = f"""SELECT path, CAST(ifnull(facts, '') AS BLOB), ifnull(times, x''), files.digest,
                        id, width, height, ifnull((
                        SELECT recipe FROM regions INDEXED BY recipes
                        WHERE photo = id AND detector = :detector), 0),
                        times NOT NULL AND thin, size, mtime, ifnull(changed, 0)
                    FROM files CROSS JOIN photos ON photos.digest = files.digest AND model = :model
                    WHERE {_UNDER} AND NOT gone ORDER BY path"""
        return self.db.execute(query, _under(folder) | ids._asdict())

    def evidence(
        self, photos: Sequence[int], ids: ModelIds
    ) -> dict[int, tuple[bytes, bytes | None, int | None]]:
        """By photo: the vectors, the records of regions and their recipe."""
        query = f"""SELECT id, vectors, records, recipe
                    FROM photos LEFT JOIN regions ON photo = id AND detector = ?
                    WHERE id IN ({",".join(map(str, photos))})"""
        return {row[0]: row[1:] for row in self.db.execute(query, [ids.detector])}

    def by_content(self, digests: Sequence[bytes], ids: ModelIds) -> list[Record]:
        """The evidence of those contents that are indexed, in whichever folder."""
        query = """SELECT digest, NULL, width, height, times, vectors, records, recipe
                   FROM photos LEFT JOIN regions ON photo = id AND detector = ?
                   WHERE digest = ? AND model = ?"""
        rows = (
            row for digest in digests for row in self.db.execute(query, [ids.detector, digest, ids.model])
        )
        return [Record(b"", 0, 0, *row) for row in rows]

    def photo_ids(self) -> list[int]:
        return [id for (id,) in self.db.execute("SELECT id FROM photos")]

    def has_content(self, digest: bytes, ids: ModelIds) -> bool:
        query = f"SELECT 1 FROM photos WHERE digest = :digest AND model = :model AND {_IS_CURRENT}"
        return self.db.execute(query, {"digest": digest} | ids._asdict()).fetchone() is not None

    def save(self, record: Record, ids: ModelIds) -> None:
        """Write one file's record, inside `changing`. Evidence gives way only to that of a later recipe."""
        values = vars(record) | ids._asdict()
        self.db.execute(
            """INSERT OR REPLACE INTO files (path, size, mtime, changed, digest, problem, facts)
               VALUES (:path, :size, :mtime, :changed, :digest, :problem, :facts)""",
            values,
        )
        if record.vectors:
            if record.recipe and record.times:  # another detector's regions may be of other frames
                self.db.execute(
                    """DELETE FROM regions WHERE photo IN (
                       SELECT id FROM photos
                       WHERE digest = :digest AND model = :model AND times IS NOT :times)""",
                    values,
                )
            self.db.execute(
                """INSERT INTO photos (model, digest, width, height, times, vectors, thin)
                   VALUES (:model, :digest, :width, :height, :times, :vectors, :thin)
                   ON CONFLICT (digest, model)
                   DO UPDATE SET vectors = :vectors, times = :times, thin = :thin, width = :width,
                       height = :height WHERE :recipe""",
                values,
            )
        if record.regions:
            self.db.execute(
                """INSERT INTO regions (photo, detector, records, recipe)
                   SELECT id, :detector, :regions, :recipe
                   FROM photos WHERE digest = :digest AND model = :model ON CONFLICT (photo, detector)
                   DO UPDATE SET records = :regions, recipe = :recipe
                   WHERE recipe < :recipe""",
                values,
            )

    def set_facts(self, facts: Iterable[tuple[str, bytes]]) -> None:
        with self.changing():
            self.db.executemany("UPDATE files SET facts = ? WHERE path = ?", facts)

    def set_changed(self, times: Iterable[tuple[int, bytes]]) -> None:
        with self.changing():
            self.db.executemany("UPDATE files SET changed = ? WHERE path = ?", times)

    def mark_gone(self, marks: Iterable[tuple[bool, bytes]]) -> None:
        with self.changing():
            self.db.executemany("UPDATE files SET gone = ? WHERE path = ?", marks)

    def forget(self, paths: Iterable[bytes]) -> None:
        """Delete these files, and all evidence that no file uses."""
        unused = "SELECT id FROM photos WHERE digest NOT IN (SELECT digest FROM files WHERE digest NOT NULL)"
        with self.changing():
            self.db.executemany("DELETE FROM files WHERE path = ?", ([path] for path in paths))
            self.db.execute(f"DELETE FROM regions WHERE photo IN ({unused})")
            self.db.execute(f"DELETE FROM photos WHERE id IN ({unused})")
        self.db.executescript("PRAGMA incremental_vacuum")
