"""The attributes worth asking about for a region: general ones for its kind, and its labelled neighbours."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from devoid.covand.regions import Scene
from devoid.covand.vocabulary import ATTRIBUTES, KINDS, Group
from devoid.detection.verification import widened
from devoid.models.encoders import TextEncoder, unit
from devoid.query.phrases import indefinite
from devoid.query.tagging import is_person
from devoid.scoring.geometry import area, iou, shared
from devoid.scoring.prompts import framed

_MISSING_NEIGHBOURS = 3


class Candidates:
    """`scenes` are read once, for which things tend to stand beside which."""

    def __init__(self, encoder: TextEncoder, scenes: Iterable[Scene]) -> None:
        self._encoder = encoder
        self._kinds: dict[str, str] = {}
        self._company: dict[str, Counter[str]] = defaultdict(Counter)
        for scene in scenes:
            for index in filter(scene.is_legible, range(len(scene.types))):
                self._company[scene.types[index]].update({scene.nouns[i] for i in _touching(scene, index)})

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

    def general(self, noun: str) -> list[Group]:
        """Groups of rival attributes, less any that the noun settles itself, as "red shirt" does colours."""
        words = set(noun.split())
        groups = ATTRIBUTES.get(self.kind(noun), ATTRIBUTES["thing"])
        return [
            g
            for g in groups
            if len(words) == 1 or not words & {each.split()[-1] for each in (*g.attributes, *g.words)}
        ]

    def beside(self, scene: Scene, index: int) -> dict[str, bool]:
        """Attributes for the labelled things that touch a box, each False if it may be far behind."""
        box = scene.xyxy[index]
        found: dict[str, bool] = {}
        for other in _touching(scene, index):
            attribute, its = self._neighbour(scene.nouns[index], scene.nouns[other]), scene.xyxy[other]
            large = area(its) > 0.05 * area(box)
            twice = iou(box[None], its[None])[0, 0] > 0.75  # one thing under two labels
            close = (large or attribute.startswith("with ")) and not twice
            found[attribute] = bool(close) or found.get(attribute, False)
        return found

    def missing(self, scene: Scene, index: int, rng: random.Random) -> list[str]:
        """Attributes for things that often touch such a box, and that are labelled nowhere in this photo."""
        here = {word for noun in scene.nouns for word in noun.split()}
        usual = sorted(self._company[scene.types[index]].items())
        drawn = sorted(usual, key=lambda each: rng.expovariate(each[1]))
        absent = [noun for noun, _ in drawn if not here & set(noun.split())][:_MISSING_NEIGHBOURS]
        return [self._neighbour(scene.nouns[index], noun) for noun in absent]

    def apart(self, scene: Scene, index: int) -> list[str]:
        """Attributes for the labelled things of which every one lies well away from a box."""
        close = shared(widened(scene.xyxy[index], 0.5)[None], scene.xyxy)[0] > 0
        far = set(scene.nouns) - {scene.nouns[i] for i in np.flatnonzero(close)}
        return [self._neighbour(scene.nouns[index], noun) for noun in sorted(far)]

    def _neighbour(self, noun: str, other: str) -> str:
        carries = self.kind(noun) == "person" and self.kind(other) == "carried"
        return f"{'with' if carries else 'near'} {indefinite(other)}"


def _touching(scene: Scene, index: int) -> Iterator[int]:
    """The boxes of other types that share a fair part of this one, or of themselves."""
    sizes = area(scene.xyxy)
    overlaps = shared(widened(scene.xyxy[index], 0.1)[None], scene.xyxy)[0] / np.minimum(
        sizes, sizes[index]
    ).clip(1)
    for other in np.flatnonzero((overlaps > 0.2) & (sizes > 0.01 * sizes[index])).tolist():
        if scene.types[other] != scene.types[index] and scene.single[other]:
            yield other
