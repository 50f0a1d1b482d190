"""A photo folder as the index knows it: its place, what is left out of it, and whether it is there."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from devoid.index.tables import Tables
from devoid.media.scanning import Scan, excluded, relative_globs, scan


class Folder:
    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(os.path.realpath(Path(path).expanduser()))
        self.prefix = os.fsencode(self.path.as_posix()).rstrip(b"/") + b"/"

    @classmethod
    def each(cls, paths: Sequence[str | os.PathLike]) -> list["Folder"]:
        """Each folder once. One that lies inside another is left to that one."""
        every = {folder.prefix: folder for folder in map(cls, paths)}
        return [
            folder
            for own, folder in every.items()
            if not any(own != top and own.startswith(top) for top in every)
        ]

    def resolve(self, file: Path) -> Path:
        """A file inside the folder, however its path is spelt, as the index spells it."""
        top = next((p for p in Path(file).absolute().parents if Path(os.path.realpath(p)) == self.path), None)
        return self.path / Path(file).absolute().relative_to(top) if top else Path(file)

    def set_exclude(self, tables: Tables, exclude: Sequence[str]) -> None:
        globs = [glob for glob in relative_globs(self.path, exclude) if glob]
        if globs != self.rules(tables).get(self.prefix, []):
            tables.set_exclusions(self.prefix, globs)

    def exclude(self, tables: Tables) -> list[str]:
        return self.rules(tables).get(self.prefix, [])

    def rules(self, tables: Tables) -> dict[bytes, list[str]]:
        """The globs of this folder and of those around and inside it, unless they leave all of it out."""
        return {
            path: globs
            for path, globs in tables.exclusions().items()
            if path.startswith(self.prefix)
            or (self.prefix.startswith(path) and not excluded(self.prefix[len(path) :], globs))
        }

    def left_out(self, tables: Tables) -> Callable[[bytes], bool] | None:
        """A test for a full path, or None if nothing is excluded."""
        rules = self.rules(tables).items()
        if not rules:
            return None
        return lambda path: any(
            path.startswith(top) and excluded(path[len(top) :], globs) for top, globs in rules
        )

    def scan(self, tables: Tables) -> Scan:
        rules = self.rules(tables)
        found = scan(self.path, rules.pop(self.prefix, []))
        if rules and (left_out := self.left_out(tables)):
            found.files = {
                name: stat for name, stat in found.files.items() if not left_out(self.prefix + name)
            }
        return found

    def is_away(self) -> bool:
        """An unmounted drive leaves no folder, or an empty one."""
        return looks_empty(self.path)


def is_behind_link(path: Path) -> bool:
    """Whether a missing file is reached through a link that now leads nowhere."""
    return any(part.is_symlink() and not part.exists() for part in path.parents)


def looks_empty(path: Path) -> bool:
    try:
        with os.scandir(path) as entries:
            return all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return True
