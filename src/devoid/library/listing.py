"""What a library tells of its index and of each file in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from devoid.index import Snapshot
from devoid.library.searching import Match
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
