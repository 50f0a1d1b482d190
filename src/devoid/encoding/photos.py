"""A photo to the evidence that does not depend on any query."""

import numpy as np

from devoid.encoding.pair import ModelPair
from devoid.media import Photo
from devoid.models import ImageFeatures, Regions, unit
from devoid.scoring import Evidence, RegionEvidence
from devoid.scoring.logits import sigmoid
from devoid.scoring.prompts import ANY_OBJECT

RECIPE = 2  # how regions are chosen and described. The index records it, and renews earlier evidence.
STORED_REGIONS = 64
_COVERING = 24  # of the regions, those that are chosen for the things which the others do not show
_BEST_OF_A_THING = 3  # the regions that may cover one thing
_RIVAL_RANKS = [0, 9]  # the first and the tenth


def encode_photo(models: ModelPair, photo: Photo, regions: bool = True) -> Evidence:
    features = models.photos.features(photo)
    if not regions:
        return Evidence(features.embedding[None])
    return Evidence(
        features.embedding[None], describe(models, features, models.regions.regions(photo), STORED_REGIONS)
    )


def describe(models: ModelPair, features: ImageFeatures, found: Regions, count: int) -> RegionEvidence:
    """`count` of a photo's regions, each with the scores of the vocabulary's things that fit it best."""
    in_photos, in_regions = models.vocabulary
    logits = found.logits(in_regions)
    chosen = covering(logits + models.part_gaps, count)
    any_object = unit(models.regions.encode_fixed(ANY_OBJECT).mean(0, keepdims=True))
    arrays = (
        found.vectors[chosen],
        models.photos.roi_embeddings(features, found.boxes[chosen]),
        found.shift[chosen],
        found.scale[chosen],
        found.logits(any_object)[chosen, 0],
        found.boxes[chosen],
        _rivals(logits[chosen]),
        _rivals(in_photos @ features.embedding),
    )
    return RegionEvidence(*(array[None] for array in arrays))


def covering(logits: np.ndarray, count: int) -> np.ndarray:
    """Choose among regions, given their logits (regions, things).

    The regions most like any thing come first, which keeps each of a crowd. Each of the rest is the one that
    adds most to Σ √P(thing), where a thing's probability is that of its best region so far.
    """
    chosen = np.argsort(-logits.max(1), kind="stable")[: max(count - _COVERING, 1)].tolist()
    things, remaining = np.arange(logits.shape[1]), logits.T.copy()
    best = np.empty((_BEST_OF_A_THING, len(things)), np.int64)
    for rank in best:
        rank[:] = remaining.argmax(1)
        remaining[things, rank] = -np.inf
    worth = np.sqrt(sigmoid(logits[best, things]))
    covered = np.sqrt(sigmoid(logits[chosen].max(0)))
    while len(chosen) < min(count, len(logits)):
        gains = np.bincount(best.ravel(), np.maximum(worth - covered, 0).ravel(), len(logits))
        gains[chosen] = -1
        chosen.append(region := int(gains.argmax()))
        covered = np.maximum(covered, (worth * (best == region)).max(0))
    return np.array(chosen)


def _rivals(scores: np.ndarray) -> np.ndarray:
    return -np.partition(-scores, _RIVAL_RANKS, axis=-1)[..., _RIVAL_RANKS]
