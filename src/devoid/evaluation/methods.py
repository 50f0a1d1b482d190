"""The methods under test, each a function from texts to scores over a library."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from devoid.library import Library
from devoid.query import MAX_LENGTH, Query, parse
from devoid.system import Progress

Scorer = Callable[[Sequence[str]], np.ndarray]  # (texts, the library's paths)
Methods = Sequence[str] | Mapping[str, Scorer]

CHOICE_PRIOR = 0.5
_BATCH_TEXTS, _BATCH_SCORES = 512, 8_000_000


def read(text: str) -> Query:
    """Published captions include runaway model output, of which only the start is read."""
    return parse(text[:MAX_LENGTH])


def scorers(library: Library, methods: Methods, prior: float | None = None) -> Mapping[str, Scorer]:
    """The library's own methods by name. A mapping of other scorers passes through."""

    def score(method: str, texts: Sequence[str]) -> np.ndarray:
        return library.score([read(text) for text in texts], method, prior)

    return methods if isinstance(methods, Mapping) else {method: partial(score, method) for method in methods}


def columns(library: Library, files: Iterable[Path]) -> np.ndarray:
    """Each file's place among the library's paths. All must be indexed."""
    files = list(files)
    known = {os.path.realpath(path): column for column, path in enumerate(library.paths)}
    places = {file: known.get(os.path.realpath(file), -1) for file in dict.fromkeys(files)}
    if missing := [file for file, place in places.items() if place < 0]:
        skipped = {os.path.realpath(path): cause for path, cause in library.status().skipped.items()}
        cause = skipped.get(os.path.realpath(missing[0]), "excluded, or not indexed yet")
        raise ValueError(
            f"{len(missing)} of {len(places)} named files are not in the index, such as {missing[0]} "
            f"({cause}); a benchmark needs them all, so restore them"
        )
    return np.array([places[file] for file in files], np.int64)


def scored(
    library: Library, scorer: Scorer, texts: Sequence[str], progress: Progress | None = None
) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each distinct text, its places in `texts` and its scores. Only one batch is held at a time."""
    places: dict[str, list[int]] = {}
    for place, text in enumerate(texts):
        places.setdefault(text, []).append(place)
    distinct = list(places)
    size = int(np.clip(_BATCH_SCORES // max(len(library.paths), 1), 1, _BATCH_TEXTS))
    for start in range(0, len(distinct), size):
        if progress:
            progress(start, len(distinct))
        batch = distinct[start : start + size]
        yield from zip((places[text] for text in batch), scorer(batch), strict=True)
    if progress:
        progress(len(distinct), len(distinct))


def paired(
    library: Library,
    scorer: Scorer,
    texts: Sequence[str],
    places: np.ndarray,
    progress: Progress | None = None,
) -> np.ndarray:
    """Each text's score for its own photo, whose column is in `places`."""
    scores = np.empty(len(texts), np.float32)
    for own, row in scored(library, scorer, texts, progress):
        scores[own] = row[places[own]]
    return scores


def in_top(scores: np.ndarray, k: int) -> np.ndarray:
    """Each item's chance of being among the best `k`, where ties fall at random."""
    k = min(k, len(scores))
    edge = np.partition(scores, -k)[-k]
    above, tied = scores > edge, scores == edge
    return above + tied * (k - above.sum()) / tied.sum()
