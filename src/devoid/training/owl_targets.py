"""What the frozen model's regions of a photo should score after training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from devoid.models import Regions
from devoid.scoring.geometry import area, iou, shared
from devoid.scoring.logits import sigmoid
from devoid.training.examples import Example

REGIONS = 80  # of a photo
OVERLAP = 0.5
_INSIDE = 0.8  # of a region's area
_FAINTEST_SUBJECT = -4.5  # a logit


class Targets(NamedTuple):
    """For one example, on the chosen regions of its photo."""

    scores: Tensor  # (regions, texts)
    counted: Tensor  # 0 on an ignored box
    leaders: Tensor  # each box's best region, as shares that sum to 1
    denied: Tensor  # whether the first text fits a region's box


class Contents(NamedTuple):
    """What the frozen model finds within each chosen region."""

    subjects: Tensor  # each region's weight as a subject
    logits: Tensor  # (regions, things): the best logit of any region inside it


def targets_of(found: Regions, example: Example, subject: np.ndarray) -> tuple[np.ndarray, ...]:
    """On a box that a text fits, the region that best answers to the bare `subject` should score its IoU.

    The box's other regions keep the subject's score, and all else should score 0. The arrays are those of
    `Targets`, for every region.
    """
    seen = found.logits(subject[None])[:, 0]
    overlaps = iou(found.boxes, example.boxes)
    owner, owned = overlaps.argmax(1), overlaps.max(1) > OVERLAP
    leaders = np.zeros(len(seen), bool)
    for box in np.unique(owner[owned]):
        leaders[np.where(owned & (owner == box), seen, -np.inf).argmax()] = True
    fits = example.fits[:, owner].T
    scores = (np.where(leaders, overlaps.max(1), sigmoid(seen)) * owned)[:, None] * fits
    is_ignored = (iou(found.boxes, example.ignored) > OVERLAP / 2).any(1) & ~owned
    return scores, ~is_ignored, leaders / max(leaders.sum(), 1), fits[:, 0]


def chosen_regions(found: Regions, leaders: np.ndarray, texts: np.ndarray, things: np.ndarray) -> np.ndarray:
    """The leaders, then those that answer most to the photo's texts or to a thing, and some at random."""
    by_text, by_thing = (
        np.argsort(np.argsort(-found.logits(vectors).max(1), kind="stable")) for vectors in (texts, things)
    )
    by_chance = np.random.default_rng(by_text).permutation(len(leaders))
    turns = np.min([by_text, 2 * by_thing, 3 * by_chance], 0)
    return np.argsort(np.where(leaders, -1, turns), kind="stable")[:REGIONS]


def contents_of(found: Regions, rows: np.ndarray, subjects: np.ndarray, things: np.ndarray) -> Contents:
    seen, logits = found.logits(subjects).max(1)[rows], found.logits(things)
    inside = shared(found.boxes[rows], found.boxes) >= _INSIDE * area(found.boxes)
    best = [logits[own].max(0) for own in inside]
    return Contents(*tensors([np.sqrt(sigmoid(seen)) * (seen > _FAINTEST_SUBJECT), np.array(best)]))


def tensors(arrays: Sequence[np.ndarray]) -> list[Tensor]:
    return [torch.tensor(array, dtype=torch.float32) for array in arrays]
