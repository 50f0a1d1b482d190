"""Token merging: each phrase becomes the weighted mean of its sub-tokens. The caller names the phrases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Spans = Sequence[tuple[int, int]]


class Emphasis(NamedTuple):
    """Character spans of one text: what to merge, what to weigh by β, and what to attend to β times more."""

    phrases: Spans = ()
    boosted: Spans = ()
    attended: Spans = ()


def covered(offsets: np.ndarray, spans: Spans) -> np.ndarray:
    """Whether each token (..., 2) shares a character with each span: (..., spans). No special token does."""
    starts, ends = np.reshape(spans, (-1, 2)).T
    return np.minimum(offsets[..., 1:], ends) > np.maximum(offsets[..., :1], starts)


def weighted_means(members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """t̄ᵢ = Σⱼ γⱼ tⱼ / Σⱼ γⱼ over the members j of i's phrase, as a matrix that multiplies the tokens."""
    mix = members * weights[..., None, :]
    return mix / mix.sum(-1, keepdims=True)


class Merge(NamedTuple):
    """How rows of tokens merge: `mix @ tokens`, of which only the `kept` count from then on.

    A phrase stands where its last sub-token stood, so a causal model never sees ahead.
    `bias` is added to every attention logit that looks at a token.
    """

    mix: np.ndarray  # (rows, merged, tokens)
    kept: np.ndarray  # (rows, merged)
    bias: np.ndarray  # (rows, merged)

    @classmethod
    def of(cls, offsets: np.ndarray, real: np.ndarray, emphasis: Emphasis, beta: float) -> Merge:
        """From a tokenizer's `offsets` (rows, tokens, 2) into one text, and its attention mask `real`."""
        inside = covered(offsets, emphasis.phrases)
        inside &= inside.cumsum(-1) == 1  # a token across two phrases joins the first
        members = (inside @ inside.swapaxes(-1, -2)) | np.eye(offsets.shape[-2], dtype=bool)
        weights = np.where(covered(offsets, emphasis.boosted).any(-1), beta, 1)
        # Outside a phrase there is no mean to weigh, and the boost scales the token itself.
        mix = weighted_means(members, weights) * np.where(inside.any(-1), 1, weights)[..., None]
        bias = np.log(beta) * covered(offsets, emphasis.attended).any(-1)
        kept = real.astype(bool) & ~np.triu(members, 1).any(-1)
        return cls(mix.astype(np.float32), kept, bias.astype(np.float32))

    @classmethod
    def joined(cls, merges: Sequence[Merge]) -> Merge:
        return cls(*map(np.concatenate, zip(*merges, strict=True)))

    def shortened(self) -> Merge:
        """The kept tokens moved to the front of each row, and only as much padding as the longest needs."""
        order = np.argsort(~self.kept, axis=1, kind="stable")[:, : self.kept.sum(1).max()]
        return Merge(*(array[np.arange(len(order))[:, None], order] for array in self))
