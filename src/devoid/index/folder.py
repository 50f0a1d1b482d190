"""A photo folder as the index knows it: its place, what is left out of it, and whether it is there."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from devoid.index.tables import Tables
from devoid.media.scanning import Scan, excluded, holds_media, relative_globs, scan


class Folder:
    def __init__(self, path: str | os.PathLike, exclude: Sequence[str] | None = None) -> None:
        self.path = Path(os.path.realpath(Path(path).expanduser()))
        self.prefix = os.fsencode(self.path.as_posix()).rstrip(b"/") + b"/"
        globs = [exclude] if isinstance(exclude, str) else exclude
        self.own = None if globs is None else [glob for glob in relative_globs(self.path, globs) if glob]

    @classmethod
    def each(cls, paths: Sequence[str | os.PathLike], exclude: Sequence[str] | None = None) -> list["Folder"]:
        """Each folder once. One that lies inside another is left to that one."""
        every = {folder.prefix: folder for folder in (cls(path, exclude) for path in paths)}
        return [
            folder
            for own, folder in every.items()
            if not any(own != top and own.startswith(top) for top in every)
        ]

    def resolve(self, file: Path) -> Path:
        """A file inside the folder, however its path is spelt, as the index spells it."""
        top = next((p for p in Path(file).absolute().parents if Path(os.path.realpath(p)) == self.path), None)
        return self.path / Path(file).absolute().relative_to(top) if top else Path(file)

    def remember_exclusions(self, tables: Tables) -> None:
        """Its own globs replace those that the index holds for it."""
        if self.own is not None and self.own != tables.exclusions().get(self.prefix, []):
            tables.set_exclusions(self.prefix, self.own)
        self.own = None

    def exclude(self, tables: Tables) -> list[str]:
        return [glob for globs in self.rules(tables).values() for glob in globs]

    def rules(self, tables: Tables) -> dict[bytes, list[str]]:
        """The globs of this folder and of those around and inside it, unless they leave all of it out.

        Its own globs add to those that are remembered. An empty list of them sets those aside.
        """
        rules = {
            path: globs
            for path, globs in tables.exclusions().items()
            if path.startswith(self.prefix)
            or (self.prefix.startswith(path) and not excluded(self.prefix[len(path) :], globs))
        }
        remembered = rules.pop(self.prefix, [])
        own = remembered if self.own is None else self.own and [*remembered, *self.own]
        return rules | ({self.prefix: own} if own else {})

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
            kept = {name: stamp for name, stamp in found.files.items() if not left_out(self.prefix + name)}
            found.left_out.excluded += len(found.files) - len(kept)
            found.files, found.left_out.globs = kept, self.exclude(tables)
        return found

    def is_away(self) -> bool:
        """An unmounted drive leaves no folder, or one without photos."""
        return not holds_media(self.path)


def is_behind_link(path: Path) -> bool:
    """Whether a missing file is reached through a link that now leads nowhere."""
    return any(part.is_symlink() and not part.exists() for part in path.parents)
