"""The files of a large library that are worth scoring in full."""

from functools import reduce

import numpy as np

from devoid.index.snapshot import Snapshot
from devoid.scoring import Evidence, Scorer

EXHAUSTIVE_UP_TO = 20_000  # files
_EXPANSION_SEEDS = 6
_SAME_SCENE = 0.9  # a cosine; a burst of shots gives one seed


def shortlist_length(files: int, top: int) -> int:
    return max(2000, int(6 * files**0.5), 20 * top)


def shortlist(snapshot: Snapshot, scorer: Scorer, bonus: np.ndarray, top: int) -> np.ndarray:
    """The files that may hold the `top` best.

    Reading every region of a large library takes too long, so the whole-photo embeddings choose. The
    look-alikes of the files that prove best are then added, which catches what only regions can see.
    """
    budget = shortlist_length(len(snapshot), top)
    if len(snapshot) <= budget:
        return np.arange(len(snapshot))
    wholes = Evidence(
        snapshot.whole, frames=snapshot.counts, facts=lambda: [*map(snapshot.facts, range(len(snapshot)))]
    )
    promise = scorer.scores(wholes)[0] + bonus
    # All of the most promising, then ever fewer, down to the last.
    head = budget // 6
    ranks = np.r_[:head, np.geomspace(head, len(snapshot) - 1, 3 * head).astype(int)]
    files = np.argsort(-promise)[np.unique(ranks)]

    leaders = files[np.argsort(-snapshot.answers(scorer, files).score - bonus[files])[:200]]
    best = snapshot.vectors(leaders)
    seeds = best[~np.triu(best @ best.T > _SAME_SCENE, 1).any(0)][:_EXPANSION_SEEDS]
    alike = reduce(np.maximum, snapshot.cosines(seeds).T - 0.01 * np.arange(len(seeds))[:, None])
    alike[files] = -np.inf
    return np.sort(np.r_[files, np.argpartition(-alike, budget // 3)[: budget // 3]])
