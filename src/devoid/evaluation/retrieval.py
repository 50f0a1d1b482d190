"""Find each caption's own photo among all that a file names."""

import numpy as np

from devoid.evaluation.captions import Captioned
from devoid.evaluation.methods import Methods, columns, in_top, scored, scorers
from devoid.evaluation.results import Result, mean
from devoid.library import Library
from devoid.system import Progress

RANKS = (1, 5, 10)


def retrieval(
    library: Library,
    photos: Captioned,
    methods: Methods = ("logic",),
    subset: str = "all",
    progress: Progress | None = None,
) -> list[Result]:
    """Recall at 1, 5 and 10. Ties share the credit.

    A photo without captions still competes. An empty caption, of which the published files have some, misses.
    """
    gallery = columns(library, photos)
    texts = [text for captions in photos.values() for text in captions]
    owners = np.repeat(np.arange(len(photos)), [len(captions) for captions in photos.values()])
    asked, results = np.flatnonzero([bool(text) for text in texts]), []
    for method, scorer in scorers(library, methods).items():
        hits = np.zeros((len(RANKS), len(texts)))
        for places, row in scored(library, scorer, [texts[i] for i in asked], progress):
            hits[:, asked[places]] = [in_top(row[gallery], k)[owners[asked[places]]] for k in RANKS]
        results += [mean(method, subset, f"R@{k}", row, owners) for k, row in zip(RANKS, hits, strict=True)]
    return results
