"""What each family gives the trainer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from devoid.detection.adapted import AdaptedGrounder, phrasing
from devoid.media import read_photo
from devoid.models.adapters import AdapterConfig
from devoid.models.checkpoint import Checkpoint
from devoid.models.grounders import load_grounder
from devoid.models.merging import Merge, covered
from devoid.system import Progress
from devoid.training.examples import Example
from devoid.training.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

Ground = Callable[[Path, Sequence[str]], list[tuple[np.ndarray, np.ndarray]]]
TOKEN_KINDS = ("cues", "nouns", "other words", "special tokens")


class Run(NamedTuple):
    examples: Sequence[Example]
    held: Sequence[Example]
    config: AdapterConfig
    settings: Settings


class Task(ABC):
    """A base model, loaded once for any number of runs."""

    checkpoint: Checkpoint
    model: Any
    merges = True  # whether its text has a place where tokens can merge
    can_ignore = False  # whether its loss can leave a box out. If not, it gets no example with such a box.
    can_reword = False  # whether its loss takes renamed subjects and unlabelled examples

    def prepare(self, run: Run, progress: Progress | None = None) -> None:
        """Compute ahead what stays the same throughout a run. The model holds a fresh adapter."""
        self.config = run.config

    @abstractmethod
    def loss(self, batch: list[Example]) -> Tensor:
        """The mean loss of some of the prepared examples."""

    def grounding(self, config: AdapterConfig, texts: Sequence[str]) -> Ground:
        """The model as it is now, as a function from a photo and some of these texts to boxes and logits."""
        raise ValueError(f"{self.checkpoint.name} finds no boxes; name a detector as the base")

    def attention(self, examples: Sequence[Example], config: AdapterConfig) -> np.ndarray:
        """(blocks, TOKEN_KINDS): where attention goes in each example's first text."""
        raise NotImplementedError


class GrounderTask(Task):
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.grounder = checkpoint, load_grounder(checkpoint)
        self.model = self.grounder.model

    def grounding(self, config: AdapterConfig, texts: Sequence[str]) -> Ground:
        adapted = AdaptedGrounder(config, self.grounder)
        return lambda file, asked: adapted.ground(read_photo(file, self.grounder.side), asked)


def token_kinds(text: str, offsets: np.ndarray) -> np.ndarray:
    """(..., TOKEN_KINDS), one-hot. Full stops count as special, as they do for Grounding DINO."""
    found = phrasing(text)
    words = [(start, end) for start, end in found.phrases if text[start:end].strip(".? ")]
    inside = [covered(offsets, spans).any(-1) for spans in (found.cues, found.nouns, words)]
    return np.eye(len(TOKEN_KINDS))[np.select(inside, range(len(inside)), len(inside))]


def merged_kinds(kinds: np.ndarray, merge: Merge) -> np.ndarray:
    """Attention on a merged phrase is shared among its sub-tokens by their weights."""
    return merge.mix / merge.mix.sum(-1, keepdims=True) @ kinds


@contextmanager
def recorded(attentions: Sequence[nn.Module]) -> Iterator[list[np.ndarray]]:
    """Collects the weights (rows, queries, keys) of each call to these modules, averaged over heads."""
    import torch

    seen: list[np.ndarray] = []
    with ExitStack() as hooks, torch.no_grad():
        for module in attentions:
            hooks.enter_context(
                module.register_forward_hook(
                    lambda _, __, out: seen.append(out[1].float().mean(1).cpu().numpy())
                )
            )
        yield seen
