"""Text vectors alone: whether they add and subtract, and where the correction moves them."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from devoid.encoding import ModelPair, corrected_embeddings
from devoid.evaluation.results import Result, mean
from devoid.models import unit
from devoid.query import parse
from devoid.query.tokens import article
from devoid.scoring.prompts import ANCHORS

NOUNS = ("rabbit", "flower", "guitar", "lighthouse", "tractor", "candle")
TARGETS = ("X", "Y", "X and Y")

_SINGLE = {
    "affirmative": ("a photo of {a}", "this image shows {a}", "there is {a} here", "{a} is present"),
    "negated": (
        "a photo with no {x}",
        "this image does not show {a}",
        "there is no {x} here",
        "{a} is absent",
    ),
}
_COMPOUND = {
    "both": ("a photo of {a} and {b}", "this image shows {a} and {b}"),
    "one but not the other": ("a photo of {a} but not {b}", "this image shows {a} and no {y}"),
    "neither": ("a photo of neither {a} nor {b}", "this image shows no {x} and no {y}"),
}


def _some(noun: str) -> str:
    return f"{article(noun)} {noun}"


def arithmetic(model: str | None, nouns: Sequence[str] = NOUNS) -> dict[str, np.ndarray]:
    """For each expression, (pairs of nouns, 3): its cosines with the captions of X, of Y, and of both."""
    encoder = ModelPair(model).photos
    pairs = [(_some(x), _some(y)) for x, y in combinations(nouns, 2)]
    texts = [f"A photo of {words}" for x, y in pairs for words in (x, y, f"{x} and {y}")]
    targets = encoder.encode_texts(texts).reshape(len(pairs), 3, -1)
    (x, y, both), anchor = targets.transpose(1, 0, 2), encoder.encode_fixed(ANCHORS).mean(0)
    vectors = {"X": x, "Y": y, "X and Y": both, "X + Y": x + y}
    for name, taken in (("Y", y), ("X", x)):
        for times, added in enumerate(("", " + a", " + 2a", " + 3a")):
            vectors[f"(X and Y) − {name}{added}"] = both - taken + times * anchor
    return {name: np.einsum("pd,ptd->pt", unit(vector), targets) for name, vector in vectors.items()}


def arithmetic_table(cosines: dict[str, np.ndarray]) -> list[Result]:
    """Mean cosines over the pairs, times 100."""
    return [
        mean("arithmetic", name, f"cosine with {target}", column)
        for name, values in cosines.items()
        for target, column in zip(TARGETS, values.T, strict=True)
    ]


class Projection(NamedTuple):
    """Captions on their first two principal axes, which hold `share` of the variance."""

    title: str
    points: np.ndarray
    share: float
    nouns: list[str]  # each caption's first
    kinds: list[str]


def principal_axes(vectors: np.ndarray) -> tuple[np.ndarray, float]:
    left, values, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    return left[:, :2] * values[:2], float((values[:2] ** 2).sum() / (values**2).sum())


def projections(model: str | None, strength: float | None, nouns: Sequence[str] = NOUNS) -> list[Projection]:
    """Before and after correction: captions of each noun, then also compound ones of the first two."""
    models = ModelPair(model)
    strength = models.calibration(regions=False).choice_strength if strength is None else strength
    single = [
        (wording.format(a=_some(x), x=x), x, kind)
        for x in nouns
        for kind, wordings in _SINGLE.items()
        for wording in wordings
    ]
    compound = [caption for caption in single if caption[1] in nouns[:2]] + [
        (wording.format(a=_some(x), x=x, b=_some(y), y=y), x, kind)
        for x, y in permutations(nouns[:2])
        for kind, wordings in _COMPOUND.items()
        for wording in wordings
    ]
    results = []
    for name, captions in (("One noun", single), ("Two nouns", compound)):
        texts, named, kinds = map(list, zip(*captions, strict=True))
        for state, used in (("as typed", 0), (f"corrected, λ {strength:g}", strength)):
            vectors = corrected_embeddings(models.photos, [parse(text) for text in texts], used)
            results.append(Projection(f"{name}, {state}", *principal_axes(vectors), named, kinds))
    return results
