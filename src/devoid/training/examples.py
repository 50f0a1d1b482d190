"""From caption pairs to what a model trains on: texts, boxes, and which text fits which box."""

import hashlib
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from devoid.covand import Pair
from devoid.query import Condition, Not, cues, flip, parse
from devoid.query.phrases import indefinite
from devoid.query.tree import Node

HELD_OUT = 0.15  # of the photos
_HAVING = ("wearing ", "with ")

Labels = tuple[str, bytes, bytes, bytes]


@dataclass(frozen=True, eq=False)
class Example:
    """A negated caption and its affirmative twin, or one caption alone.

    `boxes` (xyxy, 0 to 1) are of the subject's type, the captioned one first. `fits` is (texts, boxes).
    Nothing is known of the `ignored` boxes, which are the rest of the type.
    A twin says the `predicate`, such as "wearing a hat", of the `noun`. Reworded texts call that by `name`.
    Unless an example `is_labelled`, its texts are about anything, and `fits` does not hold for them.
    """

    file: Path
    subject: str
    attribute: str
    boxes: np.ndarray
    texts: tuple[str, ...]
    fits: np.ndarray
    ignored: np.ndarray
    weight: float = 1.0
    predicate: str = ""
    noun: str = ""
    name: str = ""
    is_labelled: bool = True

    @property
    def attribute_words(self) -> str:
        """The predicate without its link: "hat"."""
        return re.sub(r"^(with|wearing) (an? )?", "", self.predicate)

    @property
    def labels(self) -> Labels:
        """Equal for the examples of a photo that differ in their words alone."""
        return self.subject, self.boxes.tobytes(), self.fits.tobytes(), self.ignored.tobytes()


def split(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Training and validation pairs. A photo's side depends on its name alone, so runs share one split."""
    held = [zlib.crc32(pair.photo.name.encode(errors="replace")) < HELD_OUT * 2**32 for pair in pairs]
    training = [pair for pair, out in zip(pairs, held, strict=True) if not out]
    return (
        (training, [pair for pair, out in zip(pairs, held, strict=True) if out])
        if training
        else ([*pairs], [])
    )


def _denied(caption: str) -> Node | None:
    """All that a caption says of its subject, if that is one denial."""
    subject = parse(caption).instance if len(cues(caption)) == 1 else None
    return subject.conditions.operand if subject and isinstance(subject.conditions, Not) else None


def twins(caption: str) -> list[str]:
    """Affirmative texts that fit a subject where the caption does not: "bus that is red", "red bus"."""
    if not (denied := _denied(caption)):
        return []  # the opposite of "a tall man without a hat" is not "a tall man with a hat"
    short = [denied.phrase] if isinstance(denied, Condition) else []
    return [text for text in dict.fromkeys([flip(caption), *short]) if text and not cues(text)]


def _predicate(caption: str, attribute: str) -> str:
    """An attribute in words that can follow its noun. An endpoint may have written just "hat"."""
    if attribute.startswith(_HAVING) or not isinstance(denied := _denied(caption), Condition):
        return attribute
    return denied.target if denied.kind == "state" else f"{denied.link} {indefinite(denied.target)}"


def examples_of(pairs: Sequence[Pair]) -> list[Example]:
    """Two for each pair. The false caption is a hard negative for the box, and its twin a free positive."""
    return balanced([example for pair in pairs for example in _examples(pair)])


def _examples(pair: Pair) -> Iterator[Example]:
    boxes = list(dict.fromkeys([pair.box, *pair.other_boxes, *pair.negative_boxes]))
    xyxy, ignored = (
        (np.reshape(own, (-1, 4)) / ([pair.width, pair.height] * 2)).clip(0, 1).astype(np.float32)
        for own in (boxes, pair.ignored_boxes)
    )
    for caption, attribute, fitting in (
        (pair.positive_caption, pair.positive_attribute, [pair.box]),
        (pair.negative_caption, pair.negative_attribute, pair.negative_boxes),
    ):
        fits, opposites = np.array([box in fitting for box in boxes]), twins(caption)
        if opposites and attribute.startswith(_HAVING):
            opposites.append(f"{pair.phrase} {attribute}")  # "without a hat" also denies "wearing a hat"
        texts = (caption, random.Random(pair.id).choice(opposites)) if opposites else (caption,)
        rows, predicate = (
            np.array([fits, ~fits])[: len(texts)],
            _predicate(caption, attribute) if opposites else "",
        )
        yield Example(
            pair.photo,
            pair.phrase,
            attribute,
            xyxy,
            texts,
            rows,
            ignored,
            predicate=predicate,
            noun=pair.phrase,
        )


def balanced(examples: Sequence[Example]) -> list[Example]:
    """Weights under which each attribute is about as often there as not, so that words predict nothing."""
    sides = Counter((example.attribute, example.fits[0, 0]) for example in examples)
    weights = [
        min(
            1,
            (sides[example.attribute, ~example.fits[0, 0]] + 1)
            / sides[example.attribute, example.fits[0, 0]],
        )
        for example in examples
    ]
    scale = len(weights) / sum(weights) if weights else 1
    return [replace(example, weight=scale * w) for example, w in zip(examples, weights, strict=True)]


def plain_captions(examples: Sequence[Example]) -> list[Example]:
    """The control: the same boxes with true affirmative captions only, as in ordinary grounding data."""
    return [
        replace(example, texts=example.texts[1:], fits=example.fits[1:], weight=1.0, predicate="")
        for example in examples
        if example.fits[1:].any()
    ]


def key_of(examples: Sequence[Example]) -> str:
    """Changes with the examples, but not when their folder moves."""
    rows = [(e.file.name, e.texts, e.boxes.tolist(), e.fits.tolist()) for e in examples]
    return hashlib.sha256(repr(rows).encode()).hexdigest()[:16]
