"""Search for "A without B", and judge the ranking by each photo's labels."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from devoid.datasets.annotations import read_annotations
from devoid.datasets.tables import find_files, read_table
from devoid.evaluation.captions import PHOTO_COLUMNS
from devoid.evaluation.methods import Methods, columns, in_top, scored, scorers
from devoid.evaluation.results import Result, mean
from devoid.library import Library
from devoid.query.tokens import article
from devoid.system import Progress, require

Labels = Mapping[Path, frozenset[str]]

TOP = 5
_WORDINGS = ("{a} without {a_b}", "a photo of {a} with no {b}", "{a}, but no {b}", "{a} and not {a_b}")
_PARTNERS = 3


class Exclusion(NamedTuple):
    text: str
    wanted: str
    unwanted: str


def read_labels(path: str | os.PathLike, folder: str | os.PathLike) -> Labels:
    """Each photo's classes in lower case, from a NegBench retrieval table or any boxed labels."""
    if Path(path).suffix.lower() in (".csv", ".tsv"):
        rows = read_table(path, [PHOTO_COLUMNS, "positive_objects"])
        files = find_files([row.text(row.column(PHOTO_COLUMNS)) for row in rows], folder, path)
        pairs = list(zip(files, (row.strings("positive_objects") for row in rows), strict=True))
    else:
        pairs = [(photo.file, list(photo.labels)) for photo in read_annotations(path, folder)]
    labels: dict[Path, frozenset[str]] = {}
    for file, names in pairs:
        labels[file] = labels.get(file, frozenset()) | {_class(name) for name in names} - {""}
    return labels


def _class(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").split())


def read_exclusions(path: str | os.PathLike, labels: Labels) -> list[Exclusion]:
    """A table of `query`, `wanted` and `unwanted`. Each query needs a right photo among the labels."""
    queries, sets = [], set(labels.values())
    known = frozenset().union(*sets)
    for row in read_table(path, ["query", "wanted", "unwanted"]):
        query = Exclusion(row.text("query"), _class(row.text("wanted")), _class(row.text("unwanted")))
        if unknown := {query.wanted, query.unwanted} - known:
            raise row.error(f"no photo is labelled {min(unknown)!r}; write the class as the labels do")
        if not any(query.wanted in held and query.unwanted not in held for held in sets):
            raise row.error(f"no photo holds {query.wanted!r} without {query.unwanted!r}; delete the row")
        queries.append(query)
    return queries


def derive_exclusions(labels: Labels, least: int = 5) -> list[Exclusion]:
    """Each class without its three commonest companions, given `least` photos with and without each."""
    alone = Counter(name for held in labels.values() for name in held)
    together = Counter(pair for held in labels.values() for pair in permutations(held, 2))
    queries: list[Exclusion] = []
    used: Counter[str] = Counter()
    for (a, b), count in sorted(together.items(), key=lambda item: (item[0][0], -item[1], item[0][1])):
        if min(count, alone[a] - count) >= least and used[a] < _PARTNERS:
            used[a] += 1
            wording = _WORDINGS[len(queries) % len(_WORDINGS)]
            queries.append(
                Exclusion(wording.format(a=f"{article(a)} {a}", a_b=f"{article(b)} {b}", b=b), a, b)
            )
    if not queries:
        raise ValueError(
            f"no class is labelled in {least} photos with another and in {least} without it; give --queries"
        )
    return queries


def average_precision(scores: np.ndarray, right: np.ndarray) -> float:
    """The mean precision at each right photo's score. Photos that tie are retrieved together."""
    return float(require("sklearn.metrics", "eval").average_precision_score(right, scores))


def exclusion_search(
    library: Library,
    labels: Labels,
    queries: Sequence[Exclusion],
    methods: Methods = ("logic",),
    progress: Progress | None = None,
) -> list[Result]:
    """Mean average precision, precision at 5, and leak at 5: the share of the top five that hold B."""
    gallery = columns(library, labels)
    names = {name for query in queries for name in (query.wanted, query.unwanted)}
    holds = {name: np.array([name in held for held in labels.values()]) for name in names}
    results = []
    for method, scorer in scorers(library, methods).items():
        values = np.empty((len(queries), 3))
        for places, row in scored(library, scorer, [query.text for query in queries], progress):
            top = in_top(row[gallery], TOP) / min(TOP, len(gallery))
            for place in places:
                leaks = holds[queries[place].unwanted]
                right = holds[queries[place].wanted] & ~leaks
                values[place] = average_precision(row[gallery], right), top @ right, top @ leaks
        metrics = "mAP", f"P@{TOP}", f"leak@{TOP}"
        results += [mean(method, "all", metric, each) for metric, each in zip(metrics, values.T, strict=True)]
    return results
