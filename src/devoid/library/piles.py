"""A filter's three piles, each with its most doubtful photos first, and what each doubt is about."""

from typing import NamedTuple

import numpy as np

from devoid.index import FirstStage, Snapshot
from devoid.library.listing import checked, match_of
from devoid.library.searching import Match, all_answers
from devoid.scoring import Answer, Box, Scorer
from devoid.scoring.logic import SURELY, SURELY_NOT

PILES = "keep", "unsure", "drop"


class Doubt(NamedTuple):
    match: Match
    reason: str | None  # the name of the least certain one
    box: Box | None  # where that would be


class Piles(NamedTuple):
    counts: dict[str, int]
    doubts: list[Doubt]  # of the pile that was asked for
    answered: int  # the files that a person has settled


def piles(snapshot: Snapshot, stage: FirstStage | None, scorer: Scorer, pile: str, top: int) -> Piles:
    if pile not in PILES:
        raise ValueError(f"pile is {pile!r}; choose from {', '.join(PILES)}")
    answers = all_answers(snapshot, stage, scorer)
    sure = answers.answered | answers.fitted
    keep, drop = sure & (answers.firmness == SURELY), sure & (answers.firmness == SURELY_NOT)
    members = dict(zip(PILES, (keep, ~keep & ~drop, drop), strict=True))
    chances = [column.probability if column.wanted else 1 - column.probability for column in answers.reasons]
    certainty = np.abs(np.prod([np.ones(len(answers)), *chances], 0) - 0.5) + answers.answered
    files = np.flatnonzero(members[pile])
    files = files[np.argsort(certainty[files], kind="stable")[:top]]
    found = dict(snapshot.each_answer(scorer, files, boxes=0))
    doubts = [
        Doubt(checked(snapshot, file, match_of(snapshot, file, found[file])), *_doubt(found[file]))
        for file in files.tolist()
    ]
    return Piles({name: int(own.sum()) for name, own in members.items()}, doubts, int(answers.answered.sum()))


def _doubt(answer: Answer) -> tuple[str | None, Box | None]:
    """The reason that speaks most against the photo, with its likeliest box."""
    if not answer.reasons or answer.answered:
        return None, None
    weakest = min(answer.reasons.details, key=lambda r: r.probability if r.wanted else 1 - r.probability)
    boxes = [box for box in (*answer.objects, *answer.sightings) if box.name == weakest.name]
    return weakest.name, max(boxes or answer.objects, key=lambda box: box.confidence, default=None)
