"""The attributes worth asking about for a region: general ones for its kind, and its labelled neighbours."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from devoid.covand.regions import Scene
from devoid.covand.vocabulary import DETAILS, GROUPS, KINDS, Group
from devoid.models.encoders import TextEncoder, unit
from devoid.query.phrases import indefinite
from devoid.query.tagging import is_person
from devoid.scoring.geometry import area, iou, shared, widened
from devoid.scoring.prompts import framed


class Candidates:
    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder = encoder
        self._kinds: dict[str, str] = {}

    def kind(self, noun: str) -> str:
        if is_person(noun.split()[-1]):
            return "person"
        if noun not in self._kinds:
            words = [(word, kind) for kind, each in KINDS.items() for word in each]
            vectors = self._encoder.encode_fixed([framed(word) for word, _ in words])
            centre = vectors.mean(0)  # vague words lie near every text
            cosines = unit(vectors - centre) @ (self._encoder.encode_texts([framed(noun)])[0] - centre)
            self._kinds[noun] = words[cosines.argmax()][1]
        return self._kinds[noun]

    def groups(self, noun: str) -> list[Group]:
        """Groups of rival attributes, less any that the noun settles itself, as "red shirt" does colours."""
        words = set(noun.split())
        return [
            group
            for group in GROUPS.get(self.kind(noun), GROUPS["thing"])
            if len(words) == 1 or not words & {each.split()[-1] for each in (*group.attributes, *group.words)}
        ]

    def details(self, noun: str) -> tuple[tuple[str, ...], ...]:
        return DETAILS.get(self.kind(noun), ())

    def beside(self, scene: Scene, index: int) -> dict[str, bool]:
        """Attributes for the labelled things that touch a box, each True if it is firm enough for a caption.

        What a person carries is firm. "Near" is too loose to be denied.
        """
        found: dict[str, bool] = {}
        for other in _touching(scene, index):
            noun = scene.nouns[other]
            carries = self.kind(scene.nouns[index]) == "person" and self.kind(noun) == "carried"
            is_itself = iou(scene.xyxy[[index]], scene.xyxy[[other]])[0, 0] > 0.75  # under a second label
            attribute = f"{'with' if carries else 'near'} {indefinite(noun)}"
            found[attribute] = found.get(attribute, False) or bool(carries and not is_itself)
        return found

    def is_apart(self, scene: Scene, index: int, attribute: str) -> bool:
        """Whether the labels put no thing that the attribute names anywhere close to a box."""
        close = shared(widened(scene.xyxy[index], 0.25)[None], scene.xyxy)[0] > 0
        nouns = {word for other in np.flatnonzero(close) for word in scene.nouns[other].split()}
        return attribute.split()[-1] not in nouns


def _touching(scene: Scene, index: int) -> Iterator[int]:
    """The boxes of other types that share a fair part of this one, or of themselves."""
    sizes = area(scene.xyxy)
    overlaps = shared(widened(scene.xyxy[index], 0.1)[None], scene.xyxy)[0] / np.minimum(
        sizes, sizes[index]
    ).clip(1)
    for other in np.flatnonzero((overlaps > 0.2) & (sizes > 0.01 * sizes[index])).tolist():
        if scene.types[other] != scene.types[index] and scene.single[other]:
            yield other
