"""What a library tells of its index and of each file in it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from devoid.index import Folder, Snapshot
from devoid.index.folder import is_behind_link
from devoid.library.searching import Found, Match
from devoid.library.shots import Shots
from devoid.scoring import Answer


@dataclass(frozen=True)
class Status:
    """What the index holds for a folder and these models."""

    indexed: int
    with_regions: int
    outdated: int  # of those, the files whose regions `update` would renew
    clips: int
    skipped: dict[Path, str]
    gone: int  # deleted or moved files that `prune` would forget
    exclude: list[str]
    calibrated: bool
    away: bool
    index: Path
    model: str | None
    detector: str | None


class IndexedFile(NamedTuple):
    path: Path
    content: str  # a hash
    width: int
    height: int
    time: float | None  # of a clip's first indexed frame
    has_regions: bool
    taken: str | None
    place: str | None


def when_and_where(snapshot: Snapshot, file: int) -> tuple[str | None, str | None]:
    facts = snapshot.facts(file)
    places = facts.get("places", [])
    return facts.get("taken"), ", ".join(dict.fromkeys(places[:1] + places[-1:])) or None


def match_of(snapshot: Snapshot, file: int, answer: Answer) -> Match:
    taken, place = when_and_where(snapshot, file)
    return Match(**vars(answer), path=snapshot.path(file), taken=taken, place=place)


def checked(snapshot: Snapshot, file: int, match: Match) -> Match:
    """Marked if its file has been edited, or cannot be reached."""
    try:
        return replace(match, changed=True) if snapshot.has_changed(file) else match
    except (OSError, ValueError):
        return replace(match, away=True)


def _not_deleted(snapshot: Snapshot, folders: Sequence[Folder], found: Iterable[Found]) -> Iterator[Found]:
    """A missing file counts as deleted unless its drive is away."""
    is_away = cache(lambda folder: folder.is_away())
    for file, answer in found:
        path = snapshot.path(file)
        with suppress(OSError):
            own = (folder for folder in folders if path.is_relative_to(folder.path))
            if not path.exists() and not is_behind_link(path) and not any(map(is_away, own)):
                continue
        yield file, answer


def each_present(snapshot: Snapshot, folders: Sequence[Folder], found: Iterable[Found]) -> Iterator[Match]:
    """Without the files that were deleted since the last update."""
    for file, answer in _not_deleted(snapshot, folders, found):
        yield checked(snapshot, file, match_of(snapshot, file, answer))


def present(
    snapshot: Snapshot, folders: Sequence[Folder], found: Iterable[Found], top: int, copies: bool
) -> list[Match]:
    """The first `top` of the same. Without `copies`, each shot is one of them and names its other files."""
    shots, found = Shots(snapshot), _not_deleted(snapshot, folders, found)
    listed = list(islice(found if copies else shots.folded(found), top))
    matches = []
    for file, answer in listed:
        others = _not_deleted(snapshot, folders, ((each, answer) for each in shots.copies.get(file, ())))
        match = replace(
            match_of(snapshot, file, answer), copies=tuple(snapshot.path(each) for each, _ in others)
        )
        matches.append(checked(snapshot, file, match))
    return matches
