"""A benchmark's figures, with bootstrap intervals, and their table."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from devoid.system import require

ROUNDS = 1000


@dataclass(frozen=True)
class Result:
    """One figure in percent, with its 95% interval, over `count` items."""

    method: str
    subset: str
    metric: str
    score: float
    low: float
    high: float
    count: int

    @classmethod
    def from_rounds(cls, method: str, subset: str, metric: str, rounds: np.ndarray, count: int) -> "Result":
        """`rounds` holds the measured share, then each resampled one, which is NaN where undefined."""
        low, high = np.nanpercentile(rounds, [2.5, 97.5])
        return cls(method, subset, metric, 100 * float(rounds[0]), 100 * float(low), 100 * float(high), count)


def resampled(units: int, rounds: int = ROUNDS) -> Iterator[np.ndarray]:
    """How often each unit counts: first once each, then as drawn in each round.

    The seed is fixed, so that every method meets the same draws.
    """
    random = np.random.default_rng(0)
    yield np.ones(units, int)
    for _ in range(rounds):
        yield np.bincount(random.integers(units, size=units), minlength=units)


def mean(
    method: str, subset: str, metric: str, values: Iterable[float], units: Iterable[Hashable] | None = None
) -> Result:
    """The mean of some shares. Values of one unit, such as a photo, are resampled together."""
    shares = np.fromiter(values, float)
    numbers: dict[Hashable, int] = {}
    owners = [
        numbers.setdefault(unit, len(numbers)) for unit in (range(len(shares)) if units is None else units)
    ]
    sums, counts = np.bincount(owners, shares), np.bincount(owners)
    rounds = np.array([(draw @ sums) / (draw @ counts) for draw in resampled(len(numbers))])
    return Result.from_rounds(method, subset, metric, rounds, len(shares))


def table(results: Sequence[Result]) -> str:
    """A row for each method and subset, and a column for each metric. Other metrics start another table."""
    rows: dict[tuple[str, str], dict[str, Result]] = {}
    for result in results:
        rows.setdefault((result.method, result.subset), {})[result.metric] = result
    tables: list[tuple[dict[str, None], list[tuple[str, str]]]] = []
    for key, row in rows.items():
        shared = next((each for each in tables if each[0].keys() & row.keys()), None)
        if shared is None:
            tables.append(shared := ({}, []))
        shared[0].update(dict.fromkeys(row))
        shared[1].append(key)
    return "\n\n".join(
        aligned(
            [["method", "subset", "count", *metrics]]
            + [
                [
                    *key,
                    f"{next(iter(rows[key].values())).count:,}",
                    *(_cell(rows[key].get(m)) for m in metrics),
                ]
                for key in keys
            ],
            left=2,
        )
        for metrics, keys in tables
    )


def _cell(result: Result | None) -> str:
    return f"{result.score:.1f} [{result.low:4.1f}, {result.high:4.1f}]" if result else "-"


def aligned(lines: Sequence[Sequence[str]], left: int) -> str:
    """Columns of text: the first `left` flush left, the others flush right."""
    sides = ["left"] * left + ["right"] * (len(lines[0]) - left)
    return require("tabulate", "eval").tabulate(
        lines, tablefmt="plain", colalign=sides, disable_numparse=True
    )
