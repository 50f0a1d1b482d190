"""A snapshot's answers in order: the best photos, or the photos with the best objects."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from devoid.index import FirstStage, Snapshot
from devoid.library.widening import Scored, in_order, leaders
from devoid.scoring import Answer, Answers, Scorer
from devoid.scoring.answers import likeness
from devoid.scoring.estimates import Estimates, names_a_kind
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
    copies: tuple[Path, ...] = ()  # the other files of the same shot
    changed: bool = False  # the file has been edited since it was indexed, and this is its old answer


def _estimated(
    snapshot: Snapshot, stage: FirstStage | None, scorer: Scorer, estimate: Callable[[Estimates], Answers]
) -> Answers | None:
    """Every file's first-stage answer. A file without regions has its final one."""
    if stage is None:
        return None
    answers = stage.scan(scorer, estimate)
    if len(stage.files) == len(snapshot):
        return answers
    others = np.flatnonzero(~snapshot.has_regions)
    return Answers.gathered(
        [answers, replace(snapshot.answers(scorer, others), reasons=())], [stage.files, others]
    )


def by_logic(
    snapshot: Snapshot,
    stage: FirstStage | None,
    scorer: Scorer,
    example: np.ndarray | None,
    top: int,
    cutoff: bool,
) -> Iterator[Found]:
    """The matches and, without `cutoff`, then the rest. Without a `stage`, every file is scored in full."""
    cosines = None if example is None else snapshot.cosines(example[None])[:, 0]
    estimated = _estimated(snapshot, stage, scorer, lambda each: each.answers(scorer.claims[0]))
    if estimated is not None and cosines is not None:
        estimated = estimated.like(cosines)

    def score(files: np.ndarray, matching: bool) -> Iterator[Scored]:
        for positions, answers in snapshot.scan(files, lambda evidence: scorer(evidence)[0]):
            answers = answers if cosines is None else answers.like(cosines[files[positions]])
            yield Scored(files[positions], answers, answers.listed == matching, answers.score)

    for matching in (True,) if cutoff else (True, False):
        files = np.arange(len(snapshot))
        if estimated is None:
            found = leaders(files, np.zeros(len(files)), partial(score, matching=matching), len(files))
        else:
            is_exact = stage is not None and stage.is_exact(scorer) and cosines is None
            if matching or is_exact:  # the first stage's doubt is in favour of a match
                files = np.flatnonzero((estimated.listed == matching) | estimated.answered)
            found = leaders(files, estimated.score[files], partial(score, matching=matching), top, is_exact)
        yield from ((file, answers.at(row)) for file, answers, row in found)


def by_vector(snapshot: Snapshot, vector: np.ndarray, as_likeness: bool) -> Iterator[Found]:
    scores = snapshot.cosines(vector[None])[:, 0]
    for file in in_order(scores):
        time = None
        if file in snapshot.times:
            time = float(snapshot.times[file][(snapshot.frames(np.array([file])) @ vector).argmax()])
        yield file, Answer(float(likeness(scores[file]) if as_likeness else scores[file]), time=time)


def by_objects(
    snapshot: Snapshot,
    stage: FirstStage | None,
    scorer: Scorer,
    files: np.ndarray,
    least: float,
    top: int | None,
) -> Iterator[Found]:
    """The files with any box, those with the best one first."""

    def score(own: np.ndarray) -> Iterator[Scored]:
        for positions, answers in snapshot.scan(own, lambda evidence: scorer(evidence, least)[0]):
            merits = answers.best_objects()
            yield Scored(own[positions], answers, merits >= 0, merits)

    promise = np.zeros(len(files))
    if stage is not None:
        estimated = stage.scan(scorer, lambda each: each.objects(scorer.claims[0], least))
        rows = stage.files.searchsorted(files)
        rows = rows[estimated.listed[rows]]
        files, promise = stage.files[rows], estimated.score[rows]
    for file, answers, row in leaders(files, promise, score, (stage and top) or len(files)):
        yield file, answers.at(row, snapshot.size(file))


def _stored_answers(snapshot: Snapshot, stage: FirstStage | None, scorer: Scorer) -> Answers | None:
    """Every file's answer without reading regions, if the query allows it. No reason names a kind."""
    if stage is None or not stage.is_exact(scorer) or not snapshot.is_current.all():
        return None
    return stage.scan(scorer, lambda each: scorer.answers(each)[0])


def all_answers(snapshot: Snapshot, stage: FirstStage | None, scorer: Scorer) -> Answers:
    return _stored_answers(snapshot, stage, scorer) or snapshot.answers(scorer, np.arange(len(snapshot)))


def each_answer(
    snapshot: Snapshot, stage: FirstStage | None, scorer: Scorer, files: np.ndarray
) -> Iterator[Found]:
    """Every one of these files, in no fixed order. Regions are read only where the answer needs them."""
    if answers := _stored_answers(snapshot, stage, scorer):
        seen = np.zeros(len(snapshot), bool)
        for column in answers.reasons:
            seen |= (column.probability > 0.5) & (column.name in names_a_kind(scorer.claims[0]))
        yield from ((file, answers.at(file)) for file in files[~seen[files]].tolist())
        files = files[seen[files]]
    yield from snapshot.each_answer(scorer, files)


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
    waiting, looked = iter(found), list[Found]()
    while (
        missing := min(
            count - sum(merit(a)[0] for _, a in looked), min(3 * count, MOST_REFINED) - len(looked)
        )
    ) > 0:
        if not (following := list(islice(waiting, missing))):
            break
        looked += in_parallel(look, following)
    yield from sorted(looked, key=lambda leader: merit(leader[1]), reverse=True)
    yield from waiting
