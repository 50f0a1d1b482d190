"""A snapshot's answers in order: the best photos, or the photos with the best objects."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from devoid.index import Snapshot, shortlist
from devoid.scoring import Answer, Scorer
from devoid.scoring.answers import likeness
from devoid.system import in_parallel

MOST_REFINED = 100  # photos
Found = tuple[int, Answer]  # a file and its answer


@dataclass(frozen=True)
class Match(Answer):
    """A file with its answer."""

    path: Path = field(kw_only=True)
    away: bool = False  # the file cannot be reached now
    taken: str | None = None  # in ISO format, as the camera's clock showed it
    place: str | None = None  # town and country


def by_logic(
    snapshot: Snapshot,
    scorer: Scorer,
    example: np.ndarray | None,
    top: int,
    cutoff: bool,
    shortlisted: bool | None,
) -> Iterator[Found]:
    cosines = None if example is None else snapshot.cosines(example[None])[:, 0]
    files = everything = np.arange(len(snapshot))
    if shortlisted or (shortlisted is None and len(snapshot) > shortlist.EXHAUSTIVE_UP_TO):
        files = shortlist.shortlist(
            snapshot, scorer, 0 * files if cosines is None else likeness(cosines), top
        )
    answers = snapshot.answers(scorer, files)
    # Something rare and small shows in regions alone, so "nothing more matches" needs them all.
    if len(files) < len(snapshot) and not shortlisted and len(answers.order(cutoff)) < top:
        files, answers = everything, snapshot.answers(scorer, everything)
    if cosines is not None:
        answers = answers.like(cosines[files])
    return ((int(files[row]), answers.at(row)) for row in answers.order(cutoff))


def by_vector(snapshot: Snapshot, vector: np.ndarray, as_likeness: bool) -> Iterator[Found]:
    scores = snapshot.cosines(vector[None])[:, 0]
    for file in np.argsort(-scores, kind="stable").tolist():
        time = None
        if file in snapshot.times:
            time = float(snapshot.times[file][(snapshot.frames(np.array([file])) @ vector).argmax()])
        yield file, Answer(float(likeness(scores[file]) if as_likeness else scores[file]), time=time)


def by_objects(snapshot: Snapshot, scorer: Scorer, files: np.ndarray, least: float) -> Iterator[Found]:
    """The files with any box, those with the best one first."""
    found = []
    for positions, answers in snapshot.scan(files, lambda evidence: scorer(evidence, least)[0]):
        merits = answers.best_objects()
        found += [
            (-merits[row], int(files[positions[row]]), answers, row)
            for row in np.flatnonzero(merits >= 0).tolist()
        ]
    for _, file, answers, row in sorted(found, key=lambda each: each[:2]):
        yield file, answers.at(row, snapshot.size(file))


def refined(
    found: Iterable[Found],
    look: Callable[[Found], Found],
    count: int,
    merit: Callable[[Answer], tuple[bool, float]],
) -> Iterator[Found]:
    """The leaders after a closer look, then the rest as they were.

    Where the look turns a leader down, the next file gets one too. `merit` says whether an answer is listed,
    and how good it is.
    """
    waiting, leaders = iter(found), list[Found]()
    while (
        missing := min(
            count - sum(merit(a)[0] for _, a in leaders), min(3 * count, MOST_REFINED) - len(leaders)
        )
    ) > 0:
        if not (following := list(islice(waiting, missing))):
            break
        leaders += in_parallel(look, following)
    yield from sorted(leaders, key=lambda leader: merit(leader[1]), reverse=True)
    yield from waiting
