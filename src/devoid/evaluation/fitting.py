"""Fit how a model's cosines become the odds that a photo shows a concept, and how a search weighs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from devoid.detection.observer import Observer, photo_probes, query_vectors
from devoid.evaluation.annotations import BoxedPhoto
from devoid.library import Library
from devoid.media import Photo, read_photo
from devoid.models.runtime import in_parallel
from devoid.query import And, Concept, Not, Span, parse
from devoid.scoring import Calibration, Evidence, Prompt, Responses, logic
from devoid.scoring.calibration import Weights
from devoid.scoring.odds import log_sigmoid, sigmoid
from devoid.scoring.presence import presence, thing_odds

_NOWHERE = Span(0, 0)
_CAPTION_PRIOR = 0.03  # as rare as a typical object
_STYLE_PRIOR = 0.1  # real photos show a style more faintly than the made ones do


def fit_odds(
    odds: Callable[[np.ndarray], np.ndarray], start: Weights, labels: np.ndarray, prior: float | None = None
) -> Weights:
    """The weights whose log-odds make the labels likeliest, by Gauss-Newton. `prior` rebalances them."""
    share = labels.mean()
    count = (
        np.ones(len(labels)) if prior is None else np.where(labels, prior / share, (1 - prior) / (1 - share))
    )

    def loss(z: np.ndarray) -> float:
        return -float(count @ log_sigmoid(np.where(labels, z, -z)))

    weights = np.array(start, float)
    for _ in range(25):
        z = odds(weights)
        slopes = np.stack([(odds(weights + nudge) - z) / 0.02 for nudge in 0.02 * np.eye(len(weights))], 1)
        p = sigmoid(z)
        curvature = slopes.T @ (slopes * (count * p * (1 - p))[:, None])
        curvature += np.diag(1e-4 * curvature.diagonal() + 1e-9)
        step = np.linalg.solve(curvature, slopes.T @ (count * (labels - p)))
        size = next((s for s in (1, 0.3, 0.1) if loss(odds(weights + s * step)) < loss(z) - 0.01), 0)
        if not size:
            break
        weights += size * step
    return tuple(round(float(weight), 3) for weight in weights)


def fit_linear(features: np.ndarray, labels: np.ndarray, prior: float | None = None) -> Weights:
    """Logistic regression, with the intercept last."""
    features = features.reshape(len(labels), -1)
    return fit_odds(lambda w: features @ w[:-1] + w[-1], (0,) * (features.shape[1] + 1), labels, prior)


def fit_direction(no: np.ndarray, yes: np.ndarray, ridge: float) -> tuple[np.ndarray, float]:
    """Ridge logistic regression by Newton's method, with the two classes weighted alike."""
    rows, labels = np.vstack([no, yes]).astype(float), np.repeat([0, 1], [len(no), len(yes)])
    features, counts = np.c_[rows, np.ones(len(rows))], len(rows) / (2 * np.bincount(labels)[labels])
    penalty, weights = np.r_[np.full(rows.shape[1], ridge), 0], np.zeros(features.shape[1])
    for _ in range(8):
        p = sigmoid(features @ weights)
        curvature = features.T @ (features * (counts * p * (1 - p))[:, None]) + np.diag(penalty)
        weights += np.linalg.solve(curvature, features.T @ (counts * (labels - p)) - penalty * weights)
    return weights[:-1], weights[-1]


def best_cut(scores: np.ndarray, labels: np.ndarray, positives: int, beta: float = 1) -> float:
    """The threshold with the highest F-score."""
    order = np.argsort(-scores)
    hits = np.cumsum(labels[order])
    return float(scores[order][(hits / (beta**2 * positives + np.arange(1, len(hits) + 1))).argmax()])


def thing(text: str) -> Concept:
    return Concept(text, _NOWHERE)


@dataclass
class Sample:
    """Labelled photos with their stored evidence."""

    library: Library
    photos: Sequence[BoxedPhoto]

    @property
    def observer(self) -> Observer:
        return self.library.observer

    def evidence_of(self, rows: Sequence[int]) -> Evidence:
        held, folder = self.library.snapshot(), self.library.folder
        return held.evidence(np.array([held.find(folder.resolve(self.photos[row].file)) for row in rows]))

    @cached_property
    def evidence(self) -> Evidence:
        return self.evidence_of(range(len(self.photos)))

    @cached_property
    def names(self) -> list[str]:
        return sorted({label for photo in self.photos for label in photo.labels})

    @cached_property
    def present(self) -> np.ndarray:
        """(photos, names)"""
        return np.array([[name in photo.labels for name in self.names] for photo in self.photos])

    @cached_property
    def responses(self) -> Responses:
        return Responses(
            self.evidence, self.observer.probes(map(thing, self.names), Calibration(centred=False))
        )

    def odds(self, numbers: Calibration) -> np.ndarray:
        return np.stack([presence(self.responses, Prompt("thing", name), numbers) for name in self.names], 1)

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """Classes (A, B) that often, but not always, come together: "A without B" is then hard."""
        both = self.present.T.astype(int) @ self.present
        count = both.diagonal()[:, None]
        hard = (both >= np.maximum(4, count / 4)) & (count - both >= 4)
        return [(a, b) for a, b in np.argwhere(hard).tolist()][:400]

    @cached_property
    def plausible(self) -> np.ndarray:
        """(photos, 3): the absent classes that most often go with each photo's own."""
        together = self.present @ (self.present.T.astype(int) @ self.present)
        return np.argsort(np.where(self.present, 1, -together), 1, kind="stable")[:, :3]

    def exclusion(self, scores: Sequence[np.ndarray]) -> tuple[float, float]:
        """Mean average precision and leak at 5, for a row of scores for each of `pairs`."""
        results = []
        for (a, b), row in zip(self.pairs, scores, strict=True):
            ranked = self.present[np.argsort(-row)]
            right = ranked[:, a] & ~ranked[:, b]
            results.append(
                ((np.cumsum(right) / np.arange(1, len(right) + 1))[right].mean(), ranked[:5, b].mean())
            )
        precision, leak = np.mean(results, 0)
        return precision, leak


def fit_things(sample: Sample, numbers: Calibration) -> Calibration:
    # A class that is in every photo would teach only its own prior.
    usable = np.flatnonzero((~sample.present).sum(0) >= 5)
    labels = sample.present[:, usable].T.ravel()
    if labels.sum() < 20:
        raise ValueError("too few labels to calibrate: give at least 20 boxes, and photos without each class")
    whole = np.concatenate([sample.responses.whole(Prompt("thing", sample.names[c])) for c in usable])
    features = np.concatenate([sample.responses.features(sample.names[c]) for c in usable])
    numbers = replace(numbers, whole=fit_linear(whole, labels))

    def having(w: Weights | np.ndarray) -> Calibration:
        return replace(numbers, region=tuple(w[:6]), context=tuple(w[6:]))

    start = numbers.region + numbers.context
    numbers = having(fit_odds(lambda w: thing_odds(features, whole, having(w)), start, labels))

    odds = sample.odds(numbers)
    there, absent = odds[sample.present], np.take_along_axis(odds, sample.plausible, 1).ravel()
    z = np.concatenate([there, absent])
    (even,) = fit_odds(lambda w: z + w[0], (0,), np.arange(len(z)) < len(there), prior=0.5)
    # Missing a match, or an unwanted thing, is worse than listing a doubtful one last.
    shown = -best_cut(odds[:, usable].T.ravel(), labels, labels.sum(), beta=1.5)
    return replace(numbers, even=even, shown=round(shown, 3))


def fit_curves(sample: Sample, numbers: Calibration) -> Calibration:
    """The ranking curves with the best mean average precision less leak."""
    if not sample.pairs:
        return numbers
    odds: logic.Odds = dict(
        zip((Prompt("thing", name) for name in sample.names), sample.odds(numbers).T, strict=True)
    )
    trees = [
        And((thing(sample.names[a]), Not(thing(sample.names[b]), _NOWHERE, _NOWHERE)))
        for a, b in sample.pairs
    ]

    def merit(curves: Weights) -> float:
        precision, leak = sample.exclusion(
            [logic.rank(t, odds, replace(numbers, curves=curves)) for t in trees]
        )
        return precision - leak

    grid = list(product((-1, -0.5, 0, 0.5, 1), (1, 1.5, 2, 2.5, 3, 3.5, 4), (0.35, 0.5, 0.7, 1)))
    merits = np.array([merit(curves) for curves in grid])
    # One lucky setting is noise, so the best tenth are averaged.
    best = np.array(grid)[merits >= np.quantile(merits, 0.9)].mean(0)
    return replace(numbers, curves=tuple(best.round(2).tolist()))


def fit_strengths(sample: Sample, numbers: Calibration) -> Calibration:
    """The correction's λ: for search by mean average precision, and for choosing a caption by accuracy."""
    whole, names, encoder = sample.evidence.whole, sample.names, sample.observer.photos
    strengths = np.arange(0.1, 3, 0.1).round(1).tolist()
    if searches := [parse(f"a {names[a]} without a {names[b]}") for a, b in sample.pairs]:
        best = max(
            strengths, key=lambda s: sample.exclusion(query_vectors(encoder, searches, s) @ whole.T)[0]
        )
        numbers = replace(numbers, search_strength=best)

    random, options = np.random.default_rng(0), []
    rows = np.flatnonzero(sample.present.any(1))[:450]
    for row in rows:
        have = [names[c] for c in random.permutation(np.flatnonzero(sample.present[row]))]
        a, absent = have[0], names[random.choice(sample.plausible[row])]
        true = [f"is a {' and a '.join(have[:2])}", f"is no {absent}", f"is a {a} but no {absent}"][row % 3]
        claims = true, f"is a {absent} but no {a}", f"is a {absent}", f"is no {a}"
        options += [f"There {claim} in this image." for claim in claims]
    texts, places = np.unique(options, return_inverse=True)
    queries = [parse(text) for text in texts.tolist()]

    def accuracy(strength: float) -> float:
        vectors = query_vectors(encoder, queries, strength)[places].reshape(len(rows), 4, -1)
        return float((np.einsum("qod,qd->qo", vectors, whole[rows]).argmax(1) == 0).mean())

    return replace(numbers, choice_strength=max(strengths, key=accuracy))


def fit_captions(sample: Sample, numbers: Calibration) -> Calibration:
    """Each photo's own caption against the others'. Without captions, the curve of things stands in."""
    rows = [row for row, photo in enumerate(sample.photos) if photo.captions][:500]
    if len(rows) < 20:
        return replace(numbers, caption=numbers.whole)
    vectors = sample.observer.photos.encode_texts([sample.photos[row].captions[0] for row in rows])
    cosines = sample.evidence.whole[rows] @ vectors.T
    return replace(
        numbers, caption=fit_linear(cosines, np.eye(len(rows), dtype=bool).ravel(), _CAPTION_PRIOR)
    )


def fit_styles(sample: Sample, numbers: Calibration) -> Calibration:
    """Styles that can be made from any photo, each against the untouched photos."""
    from PIL import ImageFilter, ImageOps

    styles: dict[str, Callable] = {
        "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(max(image.size) / 150)),
        "black and white": lambda image: ImageOps.grayscale(image),
        "sepia": lambda image: ImageOps.colorize(ImageOps.grayscale(image), "#2e1f0f", "#ffe8c0"),
        "pixelated": lambda image: image.resize((48, 48)).resize(image.size, 0),
    }
    encoder, cosines, labels = sample.observer.photos, [], []
    usual = sample.evidence.whole.mean(0, dtype=float).round(4)
    vectors = photo_probes(encoder, [Prompt("style", name) for name in styles], numbers)
    for turn, (change, vector) in enumerate(zip(styles.values(), vectors, strict=True)):
        photos: list[Photo] = [read_photo(p.file, 640) for p in sample.photos[turn :: len(styles)][:20]]
        styled = encoder.encode_photos([read_photo(change(photo.image())) for photo in photos])
        cosines += [(styled - usual) @ vector, (sample.evidence.whole - usual) @ vector]
        labels += [True] * len(styled) + [False] * len(sample.photos)
    style = fit_linear(np.concatenate(cosines), np.array(labels), _STYLE_PRIOR)
    return replace(numbers, style=style, usual=tuple(usual.tolist()))


def fit_blur(sample: Sample, numbers: Calibration) -> Calibration:
    """Photos out of focus or shaken against the untouched ones, and against sharp parts of them."""
    from PIL import ImageFilter

    def pair(row: int) -> list[np.ndarray]:
        random = np.random.default_rng(row)
        image = read_photo(sample.photos[row].file, 640).image()
        if row % 3 == 0:  # a close-up has little detail, and is sharp all the same
            left, top = random.random(2) * image.size * 0.45
            image = image.crop((left, top, left + 0.55 * image.width, top + 0.55 * image.height))
        reach = max(image.size) * random.uniform(0.004, 0.014)
        blurs = [
            ImageFilter.GaussianBlur(reach),
            *(ImageFilter.BoxBlur(r) for r in ((2 * reach, 0), (0, 2 * reach))),
        ]
        versions = image, image.filter(blurs[random.choice([0, 0, 1, 2])])
        return [sample.observer.photos.look(read_photo(version)).vector for version in versions]

    sharp, blurred = np.array(list(in_parallel(pair, range(min(len(sample.photos), 120))))).swapaxes(0, 1)
    weights, bias = fit_direction(np.vstack([sharp, sample.evidence.whole]), blurred, ridge=0.03)
    return replace(numbers, blur=tuple(np.append(weights, bias).round(2).tolist()))
