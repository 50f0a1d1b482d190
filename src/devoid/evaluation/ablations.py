"""The embedding correction taken apart on multiple choice: its strength, its equation and its anchor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from devoid.encoding import corrected_embeddings
from devoid.evaluation.choice import Question, accuracy, asked, by_question
from devoid.evaluation.methods import columns, read
from devoid.evaluation.results import Result
from devoid.library import Library
from devoid.scoring.correction import project_out, subtract
from devoid.scoring.prompts import ANCHORS
from devoid.system import Progress

STRENGTHS = tuple(step / 4 for step in range(13))
SLANTED_WORDS = ("biased", "positive", "extreme", "right")
_BATCH = 2000  # texts, which the encoder remembers while every variant uses them


class Variant(NamedTuple):
    method: str
    subset: str
    strength: float
    equation: Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]
    anchor: np.ndarray

    def correct(self, caption: np.ndarray, negated: np.ndarray, _: np.ndarray, strength: float) -> np.ndarray:
        return self.equation(caption, negated, self.anchor, strength)


def strength_sweep(
    library: Library,
    questions: Sequence[Question],
    strengths: Sequence[float] = STRENGTHS,
    progress: Progress | None = None,
) -> list[Result]:
    """Accuracy at each λ for equation 1, equation 2, and equation 2 without its anchor."""
    anchor = library.models.photos.encode_fixed(ANCHORS).mean(0)
    forms = {
        "equation 1": (subtract, anchor),
        "equation 2": (project_out, anchor),
        "equation 2, no anchor": (project_out, 0 * anchor),
    }
    variants = [
        Variant(name, f"λ {each:g}", each, *form) for name, form in forms.items() for each in strengths
    ]
    return _compare(library, questions, variants, progress)


def anchor_words(
    library: Library,
    questions: Sequence[Question],
    words: Sequence[str] = SLANTED_WORDS,
    strength: float | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Accuracy with each neutral word as the anchor, their mean, the options' mean, and each of `words`."""
    encoder, texts = library.models.photos, asked(questions)[0]
    strength = library.models.calibration(regions=False).choice_strength if strength is None else strength
    anchors = dict(zip(ANCHORS, neutral := encoder.encode_fixed(ANCHORS), strict=True))
    anchors["(mean of the four)"] = neutral.mean(0)
    parts = (
        encoder.encode_texts([read(t).text for t in texts[part]]).sum(0) for part in _parts(texts, progress)
    )
    anchors["(mean of the options)"] = np.sum(list(parts), 0) / len(texts)
    anchors |= dict(zip(words, encoder.encode_texts(words), strict=True))
    variants = [
        Variant(f"equation 2, λ {strength:g}", w, strength, project_out, a) for w, a in anchors.items()
    ]
    return _compare(library, questions, variants, None)


def _parts(texts: Sequence[str], progress: Progress | None) -> Iterator[slice]:
    for start in range(0, len(texts), _BATCH):
        if progress:
            progress(start, len(texts))
        yield slice(start, start + _BATCH)
    if progress:
        progress(len(texts), len(texts))


def _compare(
    library: Library, questions: Sequence[Question], variants: Sequence[Variant], progress: Progress | None
) -> list[Result]:
    texts, rows, _ = asked(questions)
    places = columns(library, (question.file for question in questions))[rows]
    scores = np.empty((len(variants), len(texts)), np.float32)
    for part in _parts(texts, progress):
        distinct = {text: number for number, text in enumerate(dict.fromkeys(texts[part]))}
        queries, photos = [read(text) for text in distinct], library.snapshot().vectors(places[part])
        own = [distinct[text] for text in texts[part]]
        for row, variant in zip(scores, variants, strict=True):
            vectors = corrected_embeddings(
                library.models.photos, queries, variant.strength, variant.correct, ()
            )
            row[part] = (vectors[own] * photos).sum(1)
    overall = [replace(each, kind="") for each in questions]
    return [
        replace(accuracy(variant.method, overall, by_question(questions, row))[0], subset=variant.subset)
        for variant, row in zip(variants, scores, strict=True)
    ]
