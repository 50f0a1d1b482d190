"""Fit how a search weighs its concepts, and the correction's λ."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from devoid.calibration.labelled import Labelled
from devoid.calibration.things import mentions
from devoid.encoding import corrected_embeddings
from devoid.query import parse
from devoid.scoring import Calibration, ranking
from devoid.scoring.weights import Curves

_TOP = 5


def _merit(scores: np.ndarray, right: np.ndarray, leaking: np.ndarray) -> float:
    """Mean average precision, plus precision and less leak among the first. A row is a query."""
    order = np.argsort(-scores, 1)
    right, leaking = np.take_along_axis(right, order, 1), np.take_along_axis(leaking, order[:, :_TOP], 1)
    precision = right.cumsum(1) / np.arange(1, right.shape[1] + 1)
    average = (precision * right).sum(1) / right.sum(1)
    return float(average.mean() + right[:, :_TOP].mean() - leaking.mean())


def _exclusions(labelled: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """For each of `pairs`, the photos that are right and those that leak."""
    wanted, unwanted = (labelled.present[:, column].T for column in np.transpose(labelled.pairs))
    return wanted & ~unwanted, unwanted


def fit_curves(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """The curves that rank "A without B" best, where A is a label or what the captions are about.

    The second kind is also searched for alone.
    """
    tasks = []  # logits of A, its prominence and logits of B, then the right photos and the leaking ones
    for each in (each for each in sets if each.pairs):
        said = mentions(each.captions)
        presence, things = each.measured([*each.labels, *said], calibration)
        logits, prominence = (
            np.array(list(map(of, things))) for of in (presence.logits, presence.prominence)
        )
        a, b = np.transpose(each.pairs)
        tasks.append((logits[a], prominence[a], logits[b], *_exclusions(each)))
        about = np.array([count >= 2 for count in said.values()], bool).reshape(len(said), len(each.present))
        both = about.astype(int) @ each.present
        a, b = np.nonzero(
            (both >= np.maximum(3, about.sum(1, keepdims=True) / 4)) & (about.sum(1)[:, None] - both >= 3)
        )
        if len(a):
            named, leaking = np.array(list(said.values())) > 0, each.present[:, b].T
            rows, subjects = a + len(each.labels), slice(len(each.labels), None)
            tasks.append((logits[rows], prominence[rows], logits[b], named[a] & ~leaking, leaking))
            nothing = np.zeros_like(named)
            tasks.append((logits[subjects], prominence[subjects], nothing - 30.0, named, nothing))
    if not tasks:
        return calibration

    @cache
    def merit(curves: Curves) -> float:
        return sum(
            _merit(ranking.wanted(wanted, prominent, curves) + ranking.unwanted(unwanted, curves), *truth)
            for wanted, prominent, unwanted, *truth in tasks
        )

    grid = [
        Curves(*each)
        for each in product((-1, 0, 1), (1, 2, 3, 4), (0.5, 0.75, 1.1, 1.6), (0.1, 0.2, 0.35, 0.6))
    ]
    # One lucky setting is noise, so the best tenth are averaged.
    best = np.mean(sorted(grid, key=merit)[-len(grid) // 10 :], 0)
    return replace(calibration, curves=Curves(*best.round(2).tolist()))


def fit_strengths(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """The correction's λ: for search by "A without B", and for choosing a caption by accuracy."""
    labelled, encoder = sets[0], sets[0].library.models.photos
    whole, names, strengths = (
        labelled.evidence.whole,
        labelled.labels,
        np.arange(0.1, 3, 0.1).round(1).tolist(),
    )
    if searches := [parse(f"a {names[a]} without a {names[b]}") for a, b in labelled.pairs]:
        right, leaking = _exclusions(labelled)

        def merit(strength: float) -> float:
            return _merit(corrected_embeddings(encoder, searches, strength) @ whole.T, right, 0 * leaking)

        calibration = replace(calibration, search_strength=max(strengths, key=merit))

    random, options = np.random.default_rng(0), []
    rows = np.flatnonzero(labelled.present.any(1))[:450]
    for row in rows:
        have = [names[c] for c in random.permutation(np.flatnonzero(labelled.present[row]))]
        a, absent = have[0], names[random.choice(labelled.plausible[row])]
        true = [f"is a {' and a '.join(have[:2])}", f"is no {absent}", f"is a {a} but no {absent}"][row % 3]
        claims = true, f"is a {absent} but no {a}", f"is a {absent}", f"is no {a}"
        options += [f"There {claim} in this image." for claim in claims]
    texts, places = np.unique(options, return_inverse=True)
    queries = [parse(text) for text in texts.tolist()]

    def accuracy(strength: float) -> float:
        vectors = corrected_embeddings(encoder, queries, strength)[places].reshape(len(rows), 4, -1)
        return float((np.einsum("qod,qd->qo", vectors, whole[rows]).argmax(1) == 0).mean())

    return replace(calibration, choice_strength=max(strengths, key=accuracy))
