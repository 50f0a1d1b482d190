"""Run the logic over a snapshot: every file, or a shortlist where there are too many."""

from collections.abc import Hashable, Sequence
from functools import reduce

import numpy as np

from devoid.detection.observer import Observer
from devoid.library.snapshot import Snapshot
from devoid.models.runtime import in_parallel
from devoid.query import Node
from devoid.scoring import Evidence, Responses, logic

EXHAUSTIVE_UP_TO = 20_000  # files, which take about a second
_VOUCHERS = 6
_SAME_SCENE = 0.9  # a cosine; a burst of shots vouches once


def shortlist_length(files: int, top: int) -> int:
    return max(2000, int(6 * files**0.5), 20 * top)


class Scorer:
    """The log-odds that some trees need, for any files of one snapshot."""

    def __init__(self, snapshot: Snapshot, observer: Observer, trees: Sequence[Node]) -> None:
        regions = bool(snapshot.has_regions.any())
        self.snapshot = snapshot
        self.numbers = observer.calibration(regions)
        self.probes = observer.probes(trees, self.numbers, regions)
        self.keys = list(dict.fromkeys(key for tree in trees for key in logic.needs(tree)))

    def by_frame(self, evidence: Evidence) -> dict[Hashable, np.ndarray]:
        return logic.measure(Responses(evidence, self.probes), self.keys, self.numbers)

    def odds(self, files: np.ndarray) -> dict[Hashable, np.ndarray]:
        """Each key's log-odds by file. A clip shows what any frame shows, so "no X" holds throughout."""

        def measure(places: np.ndarray) -> np.ndarray:
            odds, counts = (
                self.by_frame(self.snapshot.evidence(files[places])),
                self.snapshot.counts[files[places]],
            )
            return np.maximum.reduceat([odds[key] for key in self.keys], np.cumsum(counts) - counts, axis=1)

        table, chunks = np.empty((len(self.keys), len(files)), np.float32), self.snapshot.chunks(files)
        for places, values in zip(chunks, in_parallel(measure, chunks), strict=True):
            table[:, places] = values
        return dict(zip(self.keys, table, strict=True))

    def everything(self) -> tuple[np.ndarray, dict[Hashable, np.ndarray]]:
        files = np.arange(len(self.snapshot))
        return files, self.odds(files)

    def shortlist(
        self, tree: Node, bonus: np.ndarray, top: int
    ) -> tuple[np.ndarray, dict[Hashable, np.ndarray]]:
        """The files that may hold the `top` best, with their exact log-odds.

        Reading every region of a large library takes too long, so the whole-photo vectors choose. The files
        that prove best then vouch for their look-alikes, which catches what only regions can see.
        """
        held = self.snapshot
        budget = shortlist_length(len(held), top)
        if len(held) <= budget:
            return self.everything()
        guess = self.by_frame(Evidence(held))
        if held.times:
            guess = {key: np.maximum.reduceat(z, held.starts) for key, z in guess.items()}
        promise = logic.rank(tree, guess, self.numbers) + bonus
        # All of the most promising, then ever fewer, down to the last.
        head = budget // 6
        ranks = np.r_[:head, np.geomspace(head, len(held) - 1, 3 * head).astype(int)]
        files = np.argsort(-promise)[np.unique(ranks)]
        odds = self.odds(files)

        scores = logic.rank(tree, odds, self.numbers) + bonus[files]
        best = held.vectors(files[np.argsort(-scores)[:200]])
        vouchers = best[~np.triu(best @ best.T > _SAME_SCENE, 1).any(0)][:_VOUCHERS]
        alike = reduce(np.maximum, held.file_cosines(vouchers).T - 0.01 * np.arange(len(vouchers))[:, None])
        alike[files] = -np.inf
        more = np.argpartition(-alike, budget // 3)[: budget // 3]
        return np.r_[files, more], {key: np.r_[odds[key], z] for key, z in self.odds(more).items()}

    def moment(self, tree: Node, file: int) -> float:
        """The time of a clip's best frame."""
        odds = self.by_frame(self.snapshot.evidence(np.array([file])))
        return float(self.snapshot.times[file][logic.rank(tree, odds, self.numbers).argmax()])
