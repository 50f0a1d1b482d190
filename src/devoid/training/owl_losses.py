"""The terms of OWL-ViT's loss. transformers has none for it, so these are our own."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import huber_loss, softplus

from devoid.training.owl_targets import Contents, Targets

CONTRAST = 2.0  # beside the detection loss
_LEVEL = 1.5
_NOTHING = -5.0  # the logit below which a thing is not there
_USUAL = 0.9  # how far above that a thing's logit lies on average
_FAINT = -3.0  # a logit
_COSINE = 15.0  # logits for a cosine of 1


def example_loss(logits: Tensor, targets: Targets) -> Tensor:
    """Cross-entropy on each region, and on which of two opposite texts scores higher on each box."""
    scores, counted, leaders, denied = (tensor.to(logits.device) for tensor in targets)
    loss = cross_entropy(logits, scores, counted[:, None], reduction="sum") / logits.shape[1]
    if logits.shape[1] == 1:
        return loss
    return loss + CONTRAST * cross_entropy(logits[:, 0] - logits[:, 1], denied, leaders, reduction="sum")


def unlabelled_loss(logits: Tensor, targets: Targets) -> Tensor:
    """One of two opposite texts should score each box, and neither anything else."""
    scores, counted = (tensor.to(logits.device) for tensor in targets[:2])
    return cross_entropy(logits.amax(1), scores.sum(1), counted, reduction="sum") / 2


def guide_loss(leads: Tensor, seen: Tensor, shares: Tensor, level: float) -> Tensor:
    """Σ (1 − r) + 1.5 · huber(mean / deviation + level), of each twin's lead over its denial across subjects.

    All three are (twins, subjects), and `shares` are weights. r correlates the lead with how clearly the
    attribute is `seen`, which is centred. The second term puts the zero `level` deviations above the mean.
    """
    mean = (leads * shares).sum(1)
    spread = (leads - mean[:, None]) * shares.sqrt()
    correlation = torch.cosine_similarity(spread, seen * shares.sqrt())
    levels = mean / (spread.norm(dim=1) + 1e-3)
    return (1 - correlation).sum() + _LEVEL * huber_loss(levels, torch.full_like(levels, -level), "sum")


def contents_loss(vectors: Tensor, things: Tensor, contents: Contents) -> Tensor:
    """A subject's vector should show each thing as clearly as the frozen model finds it inside its box."""
    subjects, logits = (tensor.to(vectors.device) for tensor in contents)
    errors = _COSINE * vectors @ things.T - (softplus(logits - _NOTHING) - _USUAL)
    return errors.square().mean(1) @ subjects / subjects.sum().clamp(min=1)


def drift_loss(logits: Tensor, frozen: Tensor) -> Tensor:
    """The change in (regions, nouns) logits, wherever either is high enough to give a box."""
    return (softplus(logits - _FAINT) - softplus(frozen - _FAINT)).square().sum(1).mean()
