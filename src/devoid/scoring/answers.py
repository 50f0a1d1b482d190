"""The one result of scoring: for each file a score, a verdict, reasons and boxes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Literal, NamedTuple

import numpy as np

from devoid.query import Node
from devoid.scoring.logic import SURELY, SURELY_NOT, UNDECIDED, merit

Verdict = Literal["yes", "no", "unsure"]


def verdict_of(firmness: int) -> Verdict:
    return "yes" if firmness == SURELY else "no" if firmness == SURELY_NOT else "unsure"


class Reason(NamedTuple):
    name: str
    node: Node | None  # the part of the query
    wanted: bool
    probability: float  # that it is there, whichever side it is on
    seen: str | None = None  # the kind that was seen, for a category


class Reasons(dict[str, float]):
    """Each concept's probability by its name. `details` holds the same as `Reason`s."""

    def __init__(self, details: Iterable[Reason] = ()) -> None:
        self.details = tuple(details)
        super().__init__((reason.name, reason.probability) for reason in self.details)

    def __str__(self) -> str:
        return ", ".join(
            f"{reason.name}{f': {reason.seen}' if reason.seen else ''} {reason.probability:.2f}"
            for reason in self.details
        )


class ReasonColumn(NamedTuple):
    """One reason in every row of a table."""

    name: str
    node: Node | None
    wanted: bool
    probability: np.ndarray
    seen: np.ndarray | None = None

    def take(self, rows: np.ndarray | tuple[np.ndarray, ...]) -> ReasonColumn:
        return self._replace(
            probability=self.probability[rows], seen=None if self.seen is None else self.seen[rows]
        )

    def at(self, row: int) -> Reason:
        probability = float(self.probability[row])
        seen = str(self.seen[row]) if self.seen is not None and probability > 0.5 else None
        return Reason(self.name, self.node, self.wanted, probability, seen or None)


@dataclass(frozen=True)
class Box:
    name: str
    wanted: bool
    xyxy: tuple[float, ...]  # pixels of the upright photo
    confidence: float
    matches: bool
    undecided: bool  # a likely subject that could not be judged either way
    reasons: Reasons
    time: float | None


@dataclass(frozen=True)
class Boxes:
    """The boxes of one thing in some files, as aligned arrays in the order of the files."""

    name: str
    wanted: bool
    file: np.ndarray
    time: np.ndarray
    xyxy: np.ndarray
    confidence: np.ndarray
    firmness: np.ndarray
    reasons: tuple[ReasonColumn, ...]

    def of_file(self, file: int, size: tuple[int, int]) -> list[Box]:
        return [
            Box(
                self.name,
                self.wanted,
                tuple((self.xyxy[row] * (size * 2)).tolist()),
                float(self.confidence[row]),
                bool(self.firmness[row] > UNDECIDED),
                bool(self.firmness[row] == UNDECIDED),
                Reasons(column.at(row) for column in self.reasons),
                _seconds(self.time[row]),
            )
            for row in range(*self.file.searchsorted([file, file + 1]))
        ]


@dataclass(frozen=True)
class Answer:
    """A photo `matches` if the query more likely holds than not. Only a firm answer is a "yes" or a "no"."""

    score: float
    reasons: Reasons = field(default_factory=Reasons)
    time: float | None = None  # of a clip's best moment, in seconds
    verdict: Verdict = "unsure"
    matches: bool | None = None  # None where it is not known
    objects: tuple[Box, ...] = ()  # of the query's subject, best first
    sightings: tuple[Box, ...] = ()  # of the other things that it names, wanted or not
    answered: bool = False  # a person gave the verdict

    def best_object(self) -> tuple[bool, float]:
        """Whether the best object matches, and its confidence."""
        return (self.objects[0].matches, self.objects[0].confidence) if self.objects else (False, 0.0)


@dataclass(frozen=True)
class Answers:
    """Aligned arrays with a row for each file."""

    score: np.ndarray
    firmness: np.ndarray
    time: np.ndarray  # NaN for a photo
    answered: np.ndarray
    reasons: tuple[ReasonColumn, ...]
    fitted: bool  # or the numbers only order the files, and are no probabilities
    objects: tuple[Boxes, ...] = ()
    sightings: tuple[Boxes, ...] = ()

    def __len__(self) -> int:
        return len(self.score)

    @property
    def matches(self) -> np.ndarray:
        return self.firmness > UNDECIDED

    def at(self, row: int, size: tuple[int, int] = (1, 1)) -> Answer:
        """One file's answer, with boxes in pixels of a photo of that width and height."""
        objects = [box for boxes in self.objects for box in boxes.of_file(row, size)]
        objects.sort(key=lambda box: (not box.matches, -box.confidence))
        answer = Answer(
            float(self.score[row]),
            Reasons(column.at(row) for column in self.reasons),
            _seconds(self.time[row]),
            verdict_of(self.firmness[row]),
            bool(self.matches[row]),
            tuple(objects),
            tuple(box for boxes in self.sightings for box in boxes.of_file(row, size)),
            bool(self.answered[row]),
        )
        if self.fitted:
            return answer
        answer = replace(answer, reasons=Reasons())
        return answer if answer.answered else replace(answer, verdict="unsure", matches=None)

    def best_objects(self) -> np.ndarray:
        """The merit of each file's best object, or −1 if it has none."""
        best = np.full(len(self), -1.0)
        for boxes in self.objects:
            np.maximum.at(best, boxes.file, merit(boxes.firmness, boxes.confidence))
        return best

    @property
    def listed(self) -> np.ndarray:
        """Uncalibrated models cut nothing off."""
        return self.matches if self.fitted else self.matches | ~self.answered

    def like(self, cosines: np.ndarray) -> Answers:
        """Scored by likeness to an example too. A doubtful match never overtakes a firm one."""
        doubtful = (self.firmness < SURELY) & self.fitted
        return replace(
            self, score=np.maximum(self.score, -_LIKENESS) + likeness(cosines) - 3 * _LIKENESS * doubtful
        )

    @classmethod
    def gathered(cls, parts: Sequence[Answers], places: Sequence[np.ndarray] | None = None) -> Answers:
        """One table, without boxes, from parts and the rows that each fills, if not the next."""
        order = slice(None) if places is None else np.argsort(np.concatenate(places))

        def joined(arrays: Iterable[np.ndarray]) -> np.ndarray:
            return np.concatenate(list(arrays))[order]

        reasons = tuple(
            same[0]._replace(
                probability=joined(column.probability for column in same),
                seen=None if same[0].seen is None else joined(c.seen for c in same if c.seen is not None),
            )
            for same in zip(*(part.reasons for part in parts), strict=True)
        )
        score, firmness, time, answered = (
            joined(getattr(part, each.name) for part in parts) for each in fields(cls)[:4]
        )
        return cls(score, firmness, time, answered, reasons, parts[0].fitted)


_LIKENESS = 25.0


def likeness(cosines: np.ndarray) -> np.ndarray:
    """The log-probability that stands for being like an example photo."""
    return _LIKENESS * np.minimum(cosines - 1, 0)


def _seconds(time: float) -> float | None:
    return None if np.isnan(time) else float(time)
