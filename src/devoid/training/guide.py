"""What a second model sees in crops of the training photos' subjects, for attributes that no pair labels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from devoid.covand.captions import affirmations
from devoid.models import PhotoEncoder, Regions
from devoid.scoring.geometry import area, duplicate_weight
from devoid.training.examples import Example
from devoid.training.owl_losses import guide_loss

_FAINTEST, _SMALLEST = -2.8, 0.01  # a subject's logit, and its share of the photo
_CANDIDATES, _IN_A_PHOTO = 40, 8
_REPEAT = 0.9  # above the duplicate weight of a box inside another
_FAINTEST_SHARE, _SURE = 1e-6, 0.2  # probabilities of a noun. Beyond them, subjects count alike.
_OWN_SENSE = 0.3  # the weight of the detector's score for an attribute, beside 1 for the crop's

Encode = Callable[[Sequence[str]], Tensor]


class Subjects(NamedTuple):
    """Objects in the training photos: the fields of their `Regions`, and the vectors of their crops."""

    vectors: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    crops: np.ndarray


def subject_regions(found: Regions, nouns: np.ndarray) -> list[int]:
    """The regions of a photo that are distinct objects, and answer to one of the nouns."""
    best = np.where(area(found.boxes) > _SMALLEST, found.logits(nouns).max(1), -np.inf)
    rows = np.argsort(-best, kind="stable")[:_CANDIDATES]
    is_kept = (duplicate_weight(found.boxes[rows]) < _REPEAT) & (best[rows] > _FAINTEST)
    return rows[is_kept][:_IN_A_PHOTO].tolist()


class Guide:
    """`frozen` gives the detector's own vectors of texts, and `usual` is that of an average attribute."""

    def __init__(self, subjects: Subjects, encoder: PhotoEncoder, frozen: Encode, usual: Tensor) -> None:
        self._vectors, self._shift, self._scale, self._crops = map(usual.new_tensor, subjects)
        self._encoder, self._frozen, self._usual = encoder, frozen, usual

    def loss(self, examples: Sequence[Example], leads: Tensor, level: float) -> Tensor:
        """`leads` holds each twin's vector, less its denial's."""
        nouns = [example.noun for example in examples]
        logits = (self._frozen(nouns) @ self._vectors.T + self._shift) * self._scale
        shares = normalize(logits.sigmoid().clamp(_FAINTEST_SHARE, _SURE) ** 2, p=1, eps=0)
        described = self._encoded([affirmations(e.noun, e.predicate)[0] for e in examples])
        in_crops = (described - self._encoded(nouns)) @ self._crops.T
        in_regions = (self._frozen([e.attribute_words for e in examples]) - self._usual) @ self._vectors.T
        seen = _standard(in_crops, shares) + _OWN_SENSE * _standard(in_regions, shares)
        return guide_loss(leads @ self._vectors.T, seen, shares, level)

    def _encoded(self, phrases: Sequence[str]) -> Tensor:
        return self._usual.new_tensor(
            self._encoder.encode_texts([f"a photo of a {each}." for each in phrases])
        )


def _standard(scores: Tensor, shares: Tensor) -> Tensor:
    centred = scores - (scores * shares).sum(1, keepdim=True)
    return centred / (centred * shares.sqrt()).norm(dim=1, keepdim=True).clamp(min=1e-6)
