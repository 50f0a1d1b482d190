"""The terms of OWL-ViT's loss. transformers has none for it, so these are our own."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import huber_loss, softplus

from devoid.training.owl_targets import Contents, Targets

CONTRAST = 2.0  # beside the detection loss
_LEVEL, _MINORITY = 1.5, -0.3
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


def guide_loss(leads: Tensor, attributes: Tensor, subjects: Tensor, shares: Tensor) -> Tensor:
    """Σ (1 − r) + 1.5 · huber(mean / deviation + 0.3), of each twin's lead over its denial across subjects.

    A thousand labels teach little about other attributes, so the frozen model's own sense is kept: r
    correlates the lead with that model's score for the bare attribute. The second term puts the lead's zero
    where a large minority has the attribute. `shares` (twins, subjects) favours each twin's own type.
    """

    def centred(vectors: Tensor) -> tuple[Tensor, Tensor]:
        scores = vectors @ subjects.T
        mean = (scores * shares).sum(1)
        return mean, (scores - mean[:, None]) * shares.sqrt()

    mean, spread = centred(leads)
    correlation = torch.cosine_similarity(spread, centred(attributes)[1])
    level = mean / (spread.norm(dim=1) + 1e-3)
    return (1 - correlation).sum() + _LEVEL * huber_loss(level, torch.full_like(level, _MINORITY), "sum")


def contents_loss(vectors: Tensor, things: Tensor, contents: Contents) -> Tensor:
    """A subject's vector should show each thing as clearly as the frozen model finds it inside its box."""
    subjects, logits = (tensor.to(vectors.device) for tensor in contents)
    errors = _COSINE * vectors @ things.T - (softplus(logits - _NOTHING) - _USUAL)
    return errors.square().mean(1) @ subjects / subjects.sum().clamp(min=1)


def drift_loss(logits: Tensor, frozen: Tensor) -> Tensor:
    """The change in (regions, nouns) logits, wherever either is high enough to give a box."""
    return (softplus(logits - _FAINT) - softplus(frozen - _FAINT)).square().sum(1).mean()
