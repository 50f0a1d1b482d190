"""A photo folder as the index knows it: its place, what is left out of it, and whether it is there."""

import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

from devoid.library.scan import Scan, excluded, relative_globs, scan
from devoid.library.store import changing, under


class Folder:
    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(os.path.realpath(Path(path).expanduser()))
        self.prefix = os.fsencode(self.path.as_posix()).rstrip(b"/") + b"/"
        self.bounds = under(self.prefix)

    def resolve(self, file: Path) -> Path:
        """A file inside the folder, however its path is spelt, as the index spells it."""
        top = next((p for p in Path(file).absolute().parents if Path(os.path.realpath(p)) == self.path), None)
        return self.path / Path(file).absolute().relative_to(top) if top else Path(file)

    def set_exclude(self, db: sqlite3.Connection, exclude: Sequence[str]) -> None:
        globs = [glob for glob in relative_globs(self.path, exclude) if glob]
        if globs != self._rules(db).get(self.prefix, []):
            with changing(db):
                db.execute(
                    "INSERT OR REPLACE INTO folders VALUES (?, ?, NULL)", [self.prefix, json.dumps(globs)]
                )

    def exclude(self, db: sqlite3.Connection) -> list[str]:
        return self._rules(db).get(self.prefix, [])

    def _rules(self, db: sqlite3.Connection) -> dict[bytes, list[str]]:
        """The globs of this folder and of those around and inside it, unless they leave all of it out."""
        rows = db.execute("SELECT path, exclude FROM folders WHERE exclude != '[]'")
        return {
            path: globs
            for path, globs in ((path, json.loads(text)) for path, text in rows)
            if path.startswith(self.prefix)
            or (self.prefix.startswith(path) and not excluded(self.prefix[len(path) :], globs))
        }

    def left_out(self, db: sqlite3.Connection) -> Callable[[bytes], bool] | None:
        """A test for a full path, or None if nothing is excluded."""
        rules = self._rules(db).items()
        if not rules:
            return None
        return lambda path: any(
            path.startswith(top) and excluded(path[len(top) :], globs) for top, globs in rules
        )

    def scan(self, db: sqlite3.Connection) -> Scan:
        rules = self._rules(db)
        found = scan(self.path, rules.pop(self.prefix, []))
        if rules and (left_out := self.left_out(db)):
            found.files = {
                name: stat for name, stat in found.files.items() if not left_out(self.prefix + name)
            }
        return found

    def is_known(self, db: sqlite3.Connection) -> bool:
        query = "SELECT 1 FROM files WHERE path > ? AND path < ? AND NOT gone AND problem IS NULL LIMIT 1"
        return db.execute(query, self.bounds).fetchone() is not None

    def has_files(self, db: sqlite3.Connection) -> bool:
        return (
            db.execute("SELECT 1 FROM files WHERE path > ? AND path < ?", self.bounds).fetchone() is not None
        )

    def is_behind_link(self, path: Path) -> bool:
        """Whether a missing file is reached through a link that now leads nowhere."""
        return any(part.is_symlink() and not part.exists() for part in path.parents)

    def is_away(self) -> bool:
        """An unmounted drive leaves no folder, or an empty one."""
        return looks_empty(self.path)


def looks_empty(path: Path) -> bool:
    try:
        with os.scandir(path) as entries:
            return all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return True
