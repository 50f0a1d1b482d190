"""The photos and videos under a folder. Paths are bytes throughout: any name fits, and nothing is decoded."""
# ruff: noqa: PTH100, PTH111, PTH114, PTH116, PTH118, PTH119, PTH120, PTH122

import fnmatch
import os
import re
import stat
import sys
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from devoid.media.files import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from devoid.media.left_out import LeftOut

MEDIA = {suffix[1:].encode() for suffix in PHOTO_SUFFIXES | VIDEO_SUFFIXES}
RAW = {suffix[1:].encode() for suffix in RAW_SUFFIXES}
_TWINS = {b"jpg", b"jpeg", b"heic", b"heif", b"hif"}  # what a camera saves beside a RAW file
SYSTEM_FOLDER = re.compile(
    rb"@eaDir|[#@]recycle|#snapshot|@Recently-Snapshot|@__thumb|\$recycle\.bin|recycler|__MACOSX"
    rb"|System Volume Information|lost\+found|.*\.lrdata|THMBNL",
    re.IGNORECASE,
)
# A photo program's own library holds its originals in one folder, and previews in the others.
_PREVIEWS = re.compile(
    rb".*\.(photoslibrary|photolibrary|migratedphotolibrary|aplibrary|lrlibrary|cocatalog)/"
    rb"(?!originals/|masters/)[^/]+/$|.*/CaptureOne/Cache/$",
    re.IGNORECASE | re.DOTALL,
)
_PLACEHOLDER_SUFFIXES = {b"icloud", b"nextcloud", b"owncloud", b"cloud"}
_HAS_PLACEHOLDERS = sys.platform != "linux"
_DATALESS = 0x40000000  # in macOS's flags
_RECALLED = 0x400000 | 0x40000 | 0x1000  # in Windows's attributes: fetched when read, when opened, or offline
_TS_PACKETS = 188, 192  # bytes. Any other .ts file is a program's source.


Stamp = tuple[int, int, int]  # a file's size, and the nanoseconds of its last write and of its last change


def stamp_of(status: os.stat_result) -> Stamp:
    """The time of a change, which no program sets, also shows swapped names and hidden edits."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass
class Scan:
    """Paths are relative to the folder, with "/" between their parts."""

    files: dict[bytes, Stamp] = field(default_factory=dict)
    problems: dict[bytes, str] = field(default_factory=dict)
    left_out: LeftOut = field(default_factory=LeftOut)

    @property
    def other(self) -> Counter[str]:
        return self.left_out.other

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
    walk.found.left_out.globs = list(filter(None, exclude))
    return walk.finish()


def is_placeholder(status: os.stat_result) -> bool:
    """Whether reading the file would download it."""
    return bool(
        getattr(status, "st_flags", 0) & _DATALESS or getattr(status, "st_file_attributes", 0) & _RECALLED
    )


def holds_media(folder: str | os.PathLike | bytes) -> bool:
    """Whether any photo, video or linked folder lies under it."""
    waiting = deque([os.fsencode(folder)])
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                stem, _, suffix = entry.name.lower().rpartition(b".")
                if suffix in _PLACEHOLDER_SUFFIXES and suffix_of(stem) in MEDIA:
                    return True
                if entry.name[0] == 46 or SYSTEM_FOLDER.fullmatch(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif (stem and suffix in MEDIA) or entry.is_dir():
                    return True
    return False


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
        glob = unicodedata.normalize("NFC", glob).removeprefix("./").lstrip("/")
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
        text = unicodedata.normalize("NFC", os.fsdecode(relative))  # a Mac stores é as two characters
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
        matches = _matcher(self.exclude) if self.exclude else None
        links, waiting = [], len(self.folders)
        with os.scandir(real) as entries:
            for entry in entries:
                name = entry.name
                relative = prefix + name
                if name[0] == 46 and not name.endswith(b".icloud"):  # 46 is a dot
                    continue
                try:
                    if matches and matches(relative):
                        self.count_excluded(name, entry.is_dir())
                    elif entry.is_file(follow_symlinks=False):
                        stem, _, suffix = name.rpartition(b".")
                        if stem and (suffix := suffix.lower()) in MEDIA:
                            self._add(relative, suffix, entry.stat())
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
                self._add(relative, suffix_of(relative), status)
        self._drop_raw_twins()
        return self.found

    def _queue(self, folder: bytes, real: bytes) -> None:
        if SYSTEM_FOLDER.fullmatch(os.path.basename(folder)) or _PREVIEWS.match(real.replace(b"\\", b"/")):
            return
        if excluded(folder + b"/", self.exclude):
            self.count_excluded(folder, is_folder=True)
        else:
            self.folders.append((folder + b"/", real))

    def _add(self, relative: bytes, suffix: bytes, status: os.stat_result) -> None:
        if _HAS_PLACEHOLDERS and is_placeholder(status):
            self.found.left_out.in_the_cloud += 1
        elif suffix == b"ts" and (status.st_size < 5000 or all(status.st_size % n for n in _TS_PACKETS)):
            self.count_other(relative)
        else:
            self.found.files[relative] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if suffix in RAW:
                self.raws.append(relative)

    def count_excluded(self, name: bytes, is_folder: bool) -> None:
        self.found.left_out.excluded_folders += is_folder
        self.found.left_out.excluded += not is_folder and suffix_of(name) in MEDIA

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
            parts = (path.rpartition(b".") for path, (size, *_) in files.items() if size)
            twins = {stem for stem, _, suffix in parts if suffix.lower() in _TWINS}
            for raw in self.raws:
                if raw.rpartition(b".")[0] in twins:
                    del files[raw]
                    self.found.left_out.raw_twins += 1

    def count_other(self, name: bytes) -> None:
        stem, suffix = os.path.splitext(name.lower())
        if suffix[1:] in _PLACEHOLDER_SUFFIXES and suffix_of(stem) in MEDIA:
            self.found.left_out.in_the_cloud += 1
        else:
            self.found.other[os.fsdecode(suffix)] += 1

    def _problem(self, relative: bytes, error: OSError) -> None:
        dangling = isinstance(error, FileNotFoundError) and os.path.islink(self.root + relative)
        self.found.problems[relative] = (
            "the link's target is missing" if dangling else error.strerror or str(error)
        )


def suffix_of(path: bytes) -> bytes:
    return os.path.splitext(path)[1][1:].lower()
