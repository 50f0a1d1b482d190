"""The photos and videos under a folder. Paths are bytes throughout: any name fits, and nothing is decoded."""
# ruff: noqa: PTH100, PTH111, PTH114, PTH116, PTH118, PTH119, PTH120, PTH122

import fnmatch
import os
import re
import stat
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from devoid.media.files import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES

MEDIA = {suffix[1:].encode() for suffix in PHOTO_SUFFIXES | VIDEO_SUFFIXES}
RAW = {suffix[1:].encode() for suffix in RAW_SUFFIXES}
_TWINS = {b"jpg", b"jpeg", b"heic", b"heif", b"hif"}  # what a camera saves beside a RAW file
SYSTEM_FOLDER = re.compile(
    rb"@eaDir|[#@]recycle|#snapshot|@Recently-Snapshot|@__thumb|\$recycle\.bin|recycler|__MACOSX"
    rb"|System Volume Information|lost\+found|.*\.lrdata",
    re.IGNORECASE,
)


@dataclass
class Scan:
    """Paths are relative to the folder, with "/" between their parts."""

    files: dict[bytes, tuple[int, int]] = field(default_factory=dict)  # size, mtime_ns
    problems: dict[bytes, str] = field(default_factory=dict)
    other: Counter[str] = field(default_factory=Counter)  # by suffix, such as ".txt" or ""

    def paths(self, folder: Path) -> list[Path]:
        return [folder / os.fsdecode(name) for name in sorted(self.files)]


def scan(folder: Path, exclude: Sequence[str] = ()) -> Scan:
    """List each photo and video once, without opening any."""
    walk = Walk(os.fsencode(os.path.realpath(folder)), relative_globs(folder, exclude))
    try:
        walk.list_folder(b"", walk.root)
    except OSError as error:
        raise type(error)(
            f"{folder}: cannot read this folder ({error.strerror}); check its name and its drive"
        ) from error
    return walk.finish()


def excluded(relative: bytes, exclude: Sequence[str]) -> bool:
    """Whether a glob matches the file's name, its path or one of its folders, in any case."""
    matches = _matcher(tuple(exclude))
    folders = (relative[: slash.end()] for slash in re.finditer(b"/", relative))
    return bool(exclude) and (matches(relative) or any(map(matches, folders)))


def relative_globs(folder: Path, exclude: Sequence[str]) -> tuple[str, ...]:
    """The globs, with those that spell out the folder's own path anchored at it instead."""
    roots = [os.path.join(root, "") for root in (os.path.abspath(folder), os.path.realpath(folder))]
    roots = [root.replace(os.sep, "/") for root in roots]
    globs = [os.path.expanduser(glob).replace(os.sep, "/") for glob in exclude]
    return tuple(next((g[len(root) - 1 :] for root in roots if g.startswith(root)), g) for g in globs)


@lru_cache(maxsize=8)
def _matcher(exclude: tuple[str, ...]) -> Callable[[bytes], bool]:
    """A test for one relative path. A folder's ends with a slash."""
    names, paths = [], []
    for glob in filter(None, exclude):
        anchored = glob.startswith(("/", "./"))
        glob = glob.removeprefix("./").lstrip("/")
        if glob.startswith("*/") and glob.endswith("/*"):  # as with `find -path`, at the top too
            glob = glob[2:]
        for form in {glob, glob.replace("**/", ""), glob.replace("[", "[[]")}:  # brackets may be a name's
            for each in {form, form.rstrip("/") + "/"}:
                if anchored:
                    paths.append(each)
                elif "/" in each.rstrip("/"):
                    paths += [each, "*/" + each]
                else:
                    names.append(each)
    name, path = (
        re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)", re.IGNORECASE).match
        for globs in (names, paths)
    )

    def matches(relative: bytes) -> bool:
        text = os.fsdecode(relative)
        return bool(name(text[text.rfind("/", 0, -1) + 1 :]) or path(text))

    return matches


class Walk:
    """Real folders are listed first and links after them, so that a photo goes by its real path."""

    def __init__(self, root: bytes, exclude: tuple[str, ...]) -> None:
        self.root = os.path.join(root, b"")
        self.exclude = exclude
        self.found = Scan()
        self.folders: list[tuple[bytes, bytes]] = []  # waiting: relative and real path, ending with slashes
        self.links: deque[bytes] = deque()
        self.listed: dict[bytes, bytes] = {}  # real -> relative; inode numbers repeat on some network drives
        self.raws: list[bytes] = []

    def list_folder(self, prefix: bytes, real: bytes) -> None:
        if self.listed.setdefault(real, prefix) != prefix:
            return
        files, matches = self.found.files, _matcher(self.exclude) if self.exclude else None
        links, waiting = [], len(self.folders)
        with os.scandir(real) as entries:
            for entry in entries:
                name = entry.name
                relative = prefix + name
                if name[0] == 46 or (matches and matches(relative)):  # 46 is a dot
                    continue
                try:
                    if entry.is_file(follow_symlinks=False):
                        stem, _, suffix = name.rpartition(b".")
                        if stem and (suffix := suffix.lower()) in MEDIA:
                            status = entry.stat()
                            files[relative] = status.st_size, status.st_mtime_ns
                            if suffix in RAW:
                                self.raws.append(relative)
                        else:
                            self.count_other(name)
                    elif entry.is_symlink():
                        links.append(relative)
                    elif entry.is_dir():
                        self._queue(relative, os.path.join(entry.path, b""))
                    else:
                        self.found.problems[relative] = "not a regular file"
                except OSError as error:
                    self._problem(relative, error)
        self.links += sorted(links)
        self.folders[waiting:] = sorted(self.folders[waiting:], reverse=True)  # the same order every time

    def finish(self) -> Scan:
        linked_files: list[tuple[bytes, bytes, os.stat_result]] = []
        while self.folders or self.links:
            relative, real = self.folders.pop() if self.folders else (self.links.popleft(), b"")
            try:
                if real:
                    self.list_folder(relative, real)
                else:
                    linked_files += self._follow(relative)
            except OSError as error:
                self._problem(relative.rstrip(b"/"), error)
        targets = set()
        for relative, target, status in linked_files:
            if target not in targets and not self._is_listed(target):
                targets.add(target)
                self.found.files[relative] = status.st_size, status.st_mtime_ns
                if suffix_of(relative) in RAW:
                    self.raws.append(relative)
        self._drop_raw_twins()
        return self.found

    def _queue(self, folder: bytes, real: bytes) -> None:
        if not SYSTEM_FOLDER.fullmatch(os.path.basename(folder)) and not excluded(
            folder + b"/", self.exclude
        ):
            self.folders.append((folder + b"/", real))

    def _follow(self, relative: bytes) -> list[tuple[bytes, bytes, os.stat_result]]:
        """Queue a linked folder, or return a linked photo with its target."""
        link = self.root + relative
        status, target = os.stat(link), os.path.realpath(link)
        is_folder = stat.S_ISDIR(status.st_mode)
        target = os.path.join(target, b"") if is_folder else target
        if target.startswith(self.root) and excluded(target[len(self.root) :], self.exclude):
            return []
        if is_folder:
            # A link upwards would bring in the folder's neighbours, or the whole disk.
            holder = os.path.join(os.path.realpath(os.path.dirname(link)), b"")
            if not self.root.startswith(target) and not holder.startswith(target):
                self._queue(relative, target)
        elif not stat.S_ISREG(status.st_mode):
            self.found.problems[relative] = "not a regular file"
        elif suffix_of(relative) in MEDIA:
            return [(relative, target, status)]
        else:
            self.count_other(os.path.basename(relative))
        return []

    def _is_listed(self, target: bytes) -> bool:
        folder, name = os.path.split(target)
        prefix = self.listed.get(os.path.join(folder, b""))
        return prefix is not None and prefix + name in self.found.files

    def _drop_raw_twins(self) -> None:
        if self.raws:
            files = self.found.files
            parts = (path.rpartition(b".") for path, (size, _) in files.items() if size)
            twins = {stem for stem, _, suffix in parts if suffix.lower() in _TWINS}
            for raw in self.raws:
                if raw.rpartition(b".")[0] in twins:
                    del files[raw]

    def count_other(self, name: bytes) -> None:
        self.found.other[os.fsdecode(os.path.splitext(name)[1]).lower()] += 1

    def _problem(self, relative: bytes, error: OSError) -> None:
        dangling = isinstance(error, FileNotFoundError) and os.path.islink(self.root + relative)
        self.found.problems[relative] = (
            "the link's target is missing" if dangling else error.strerror or str(error)
        )


def suffix_of(path: bytes) -> bytes:
    return os.path.splitext(path)[1][1:].lower()
