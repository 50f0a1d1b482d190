"""One shot is one result, though a phone, a camera or an export may have saved it as several files.

Two files are one shot if they have the same bytes, or if their names are related and they look alike. The
names may be in any language: one only has to hold the other, as "a-edited" and "Copy of a" hold "a".
"""

import os
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from devoid.index import Snapshot
from devoid.library.searching import Found

# The cosines from which two files look alike, by how much else speaks for their being one shot.
_SAME_NAME_OR_TIME = 0.8
_A_WORD_MORE = 0.88  # an edit may crop and recolour
_A_NUMBER_MORE = 0.96  # or they lie in different folders
_LONGEST_LIVE_PHOTO = 5  # seconds; a longer video is more than the photo that it is named like
_NEIGHBOURS = 12  # files after a name, among which its longer forms are looked for
_MOST_COMPARED = 8
# Apple's edit of IMG_0001 is IMG_E0001. Android numbers a shot's parts after its name.
_MARKS = re.compile(r"(?<=^img_)e(?=\d)|\.(raw|long_exposure|portrait|burst|action_pan|ts)-\d+\..*")


def _stem(name: bytes) -> tuple[bytes, str]:
    folder, _, base = name.rpartition(b"/")
    return folder, _MARKS.sub("", unicodedata.normalize("NFC", os.fsdecode(base).rpartition(".")[0]).lower())


def _cores(stem: str) -> set[str]:
    """The names that this one could be a longer form of, and itself."""
    edges = [edge.start() for edge in re.finditer(r"[\W_]+|(?<=[\x00-\x7f])(?=[^\x00-\x7f])", stem)]
    starts = [edge.end() for edge in re.finditer(r"[\W_]+", stem)]
    return {stem, *(stem[:edge] for edge in edges), *(stem[start:] for start in starts)} - {""}


class Shots:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.copies: dict[int, list[int]] = {}  # of each file that was listed
        self._vector = lru_cache(4096)(lambda file: snapshot.vectors(np.array([file]))[0])

    def folded(self, found: Iterable[Found]) -> Iterator[Found]:
        """Each shot's first file. A live photo's clip gives way to its still."""
        taken: set[int] = set()
        by_stem, by_core = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for file, answer in found:
            if file in taken:
                continue
            stem = _stem(self.snapshot.names[file])[1]
            related = [
                *by_core[stem][-_MOST_COMPARED:],
                *(f for c in _cores(stem) for f in by_stem[c][-_MOST_COMPARED:]),
            ]
            if (first := next((other for other in related if self._are_one(other, file)), None)) is not None:
                self.copies[first].append(file)
                continue
            beside = [
                other for other in self._beside(file) if other not in taken and self._are_one(file, other)
            ]
            if file in self.snapshot.times and any(other not in self.snapshot.times for other in beside):
                continue
            family = {same for each in (file, *beside) for same in self.snapshot.same_content(each)}
            self.copies[file] = sorted(family - taken - {file})
            taken |= family
            by_stem[stem].append(file)
            for core in _cores(stem):
                by_core[core].append(file)
            yield file, answer

    def _beside(self, file: int) -> list[int]:
        """The files of its folder whose names may be related to its own. They sort near each other."""
        names = self.snapshot.names
        folder, _, base = names[file].rpartition(b"/")
        forms = {
            base.rpartition(b".")[0],
            *(base[: edge.start()] for edge in re.finditer(rb"[^A-Za-z0-9]", base)),
        }
        forms |= {
            re.sub(rb"^IMG_(E?)", lambda mark: b"IMG_" if mark[1] else b"IMG_E", form) for form in forms
        }
        prefixes = [folder + b"/" + form + ending for form in forms if form for ending in (b"", b".")]
        near = set()
        for prefix in prefixes:
            start = bisect_left(names, prefix)
            near |= {
                f for f in range(start, min(start + _NEIGHBOURS, len(names))) if names[f].startswith(prefix)
            }
        return sorted(near - {file})

    def _are_one(self, one: int, other: int) -> bool:
        (folder, stem), (other_folder, other_stem) = (
            _stem(self.snapshot.names[file]) for file in (one, other)
        )
        short, long = sorted([stem, other_stem], key=len)
        if short not in long or short not in _cores(long):
            return False
        taken = [self.snapshot.facts(file).get("taken") for file in (one, other)]
        are_stills = one not in self.snapshot.times and other not in self.snapshot.times
        if are_stills and all(taken) and taken[0] != taken[1]:
            return False
        clips = [self.snapshot.times[file] for file in (one, other) if file in self.snapshot.times]
        if len(clips) == 1 and clips[0][-1] > _LONGEST_LIVE_PHOTO:
            return False
        added = long.replace(short, "", 1)
        least = _A_WORD_MORE if folder == other_folder and any(map(str.isalpha, added)) else _A_NUMBER_MORE
        if (folder, stem) == (other_folder, other_stem) or (all(taken) and are_stills):
            least = _SAME_NAME_OR_TIME
        return float(self._vector(one) @ self._vector(other)) > least
