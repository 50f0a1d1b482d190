"""What the encoder and the answerer see in a box. Each encodes it once, if the journal lacks an answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from devoid.covand.captions import affirmations
from devoid.covand.journal import Journal
from devoid.covand.regions import Scene
from devoid.covand.vocabulary import SETTINGS, Group
from devoid.detection.verification import question, widened
from devoid.models import PhotoEncoder
from devoid.models.local_answerer import EncodedImage, LocalAnswerer
from devoid.query.phrases import indefinite

_MARGIN = 0.12
_LONGEST = 1.4  # of a lone box's crop, against its other side: the answerer stretches it to a square


@dataclass
class Crop:
    encoder: PhotoEncoder
    answerer: LocalAnswerer
    journal: Journal
    scene: Scene
    index: int
    groups: Sequence[Group]

    @property
    def noun(self) -> str:
        return self.scene.nouns[self.index]

    @cached_property
    def leads(self) -> dict[str, float]:
        """By how many hundredths of a cosine each attribute beats the best of its rivals."""
        rivals = [group.attributes for group in self.groups]
        texts = [f"a photo of a {affirmations(self.noun, a)[0]}." for each in rivals for a in each]
        return _leads(rivals, self._cosines(widened(self.scene.xyxy[self.index], _MARGIN), texts))

    @cached_property
    def settings(self) -> dict[str, float]:
        """The same for the whole photo's setting."""
        whole = np.array([0, 0, self.scene.boxed.width, self.scene.boxed.height])
        texts = [f"a photo taken {attribute}." for each in SETTINGS for attribute in each]
        return _leads(SETTINGS, self._cosines(whole, texts))

    def logits(self, attributes: Sequence[str]) -> dict[str, float]:
        """The logit of yes, asked of each attribute."""
        questions = [question(self.noun, attribute) for attribute in attributes]
        answers = self.journal.numbers(self._key, questions, lambda new: self._sight.logits(new))
        return dict(zip(attributes, answers, strict=True))

    def naming(self) -> float:
        """The logit that the crop shows what its label says."""
        asked = f"Is the main object in this photo {indefinite(self.noun)}?"
        return self.journal.numbers(self._key, [asked], lambda new: self._sight.logits(new))[0]

    def choice(self, group: Group) -> dict[str, float]:
        """The logit of each attribute as the answer to its group's open question."""
        asked = group.question.format(self.noun)
        key = [self._key, asked]
        logits = np.array(self.journal.numbers(key, group.words, lambda new: self._sight.choice(asked, new)))
        return {
            attribute: float(logits[i] - np.logaddexp.reduce(np.delete(logits, i)))
            for i, attribute in enumerate(group.attributes)
        }

    def _cosines(self, box: np.ndarray, texts: list[str]) -> list[float]:
        def ask(new: list[str]) -> np.ndarray:
            return (
                100
                * self.encoder.encode_texts(new)
                @ self.encoder.features(self.scene.photo.crop(box)).embedding
            )

        return self.journal.numbers([self.encoder.key, self.scene.digest, box.round(1).tolist()], texts, ask)

    @cached_property
    def _box(self) -> np.ndarray:
        """With others of its type about, the crop stays tight, so that the question is about this one."""
        box = self.scene.xyxy[self.index]
        if self.scene.types.count(self.scene.types[self.index]) > 1:
            return box.round()
        size = (box[2:] - box[:2]) * (1 + 2 * _MARGIN)
        centre, half = (box[:2] + box[2:]) / 2, np.maximum(size, size.max() / _LONGEST) / 2
        return np.concatenate([centre - half, centre + half]).round()

    @cached_property
    def _key(self) -> list[object]:
        return [self.answerer.checkpoint.key, self.scene.digest, self._box.tolist()]

    @cached_property
    def _sight(self) -> EncodedImage:
        return self.answerer.look(self.scene.photo.crop(self._box))


def _leads(groups: Sequence[Sequence[str]], cosines: Sequence[float]) -> dict[str, float]:
    score = dict(zip((attribute for group in groups for attribute in group), cosines, strict=True))
    return {
        attribute: score[attribute] - max(score[rival] for rival in group if rival != attribute)
        for group in groups
        for attribute in group
    }
