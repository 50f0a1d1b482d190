"""The second stage of a search: score the most promising files in full, and more until the leaders stand."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from devoid.scoring import Answers

_DEPTH = 4  # the leaders stand once none of them came from beyond the first quarter of the files scored
_FEWEST_ESTIMATED = 400  # files scored, where the promise is not the score itself
_FEWEST_WHEN_SHORT = 2000  # files scored before "nothing more matches", unless no other can


class Scored(NamedTuple):
    """Some files in full. Those that are `listed` rank by `merit`."""

    files: np.ndarray
    answers: Answers
    listed: np.ndarray
    merit: np.ndarray


class Leader(NamedTuple):
    file: int
    answers: Answers
    row: int


def leaders(
    files: np.ndarray,
    promise: np.ndarray,
    score: Callable[[np.ndarray], Iterable[Scored]],
    top: int,
    is_exact: bool = False,
) -> Iterator[Leader]:
    """The listed files, best first. They are settled `top` at a time, and then twice as many at a time."""
    parts: list[Scored] = []
    order, given = _Order(files, promise), set[int]()
    depth_of = np.zeros(files.max(initial=0) + 1, int)
    done, wanted = 0, 0
    while True:
        wanted = min(
            len(files), max(wanted, 2 * top if is_exact else max(_FEWEST_ESTIMATED, 2 * _DEPTH * top))
        )
        if wanted > done:
            new = order.first(wanted)[done:]
            depth_of[new] = np.arange(done, wanted) + 1
            parts += score(new)
            done = wanted
        best = _best(parts, len(files) if done == len(files) else top)
        deepest = max((depth_of[leader.file] for leader in best), default=0)
        needed = deepest + top // 2 if is_exact else _DEPTH * deepest
        needed = max(needed, _FEWEST_WHEN_SHORT) if len(best) < top else needed
        if done < min(needed, len(files)):
            wanted = max(needed, done + done // 2)
            continue
        yield from (leader for leader in best if leader.file not in given)
        if len(best) < top or done == len(files):
            return
        given |= {leader.file for leader in best}
        top *= 2


class _Order:
    """The files by falling promise, sorted only as far as they are asked for."""

    def __init__(self, files: np.ndarray, promise: np.ndarray) -> None:
        self.files, self.promise, self.sorted = files, promise, files[:0]

    def first(self, count: int) -> np.ndarray:
        if count > len(self.sorted):
            last = len(self.files) - min(4 * count, len(self.files))
            rows = np.flatnonzero(self.promise >= np.partition(self.promise, last)[last])
            self.sorted = self.files[rows[np.argsort(-self.promise[rows], kind="stable")]]
        return self.sorted[:count]


def in_order(scores: np.ndarray) -> Iterator[int]:
    """The rows by falling score."""
    order, done = _Order(np.arange(len(scores)), scores), 0
    while done < len(scores):
        following = order.first(4 * done + 100)[done:].tolist()
        done += len(following)
        yield from following


def _best(parts: list[Scored], count: int) -> list[Leader]:
    """Equals are in path order."""
    if not parts:
        return []
    rows = [np.flatnonzero(part.listed) for part in parts]
    files = np.concatenate([part.files[own] for part, own in zip(parts, rows, strict=True)])
    merit = np.concatenate([part.merit[own] for part, own in zip(parts, rows, strict=True)])
    numbers, row = np.repeat(np.arange(len(parts)), [*map(len, rows)]), np.concatenate(rows)
    places = np.lexsort((files, -merit))[:count].tolist()
    return [Leader(int(files[at]), parts[numbers[at]].answers, int(row[at])) for at in places]
