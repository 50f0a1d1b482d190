"""OWL-ViT and OWLv2: adapters in the text tower, trained against each photo's cached regions."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from devoid.detection.adapted import emphasis
from devoid.library.indexing import Progress
from devoid.models import RegionEncoder, Regions
from devoid.models.adapters import SITES, AdapterConfig
from devoid.models.checkpoint import Checkpoint
from devoid.models.merged import Rows, TextTower
from devoid.models.merging import Merge
from devoid.query import parse
from devoid.scoring.geometry import iou
from devoid.scoring.odds import sigmoid
from devoid.training.examples import Example
from devoid.training.regions import cached_regions
from devoid.training.task import Ground, Loss, Task, merged_kinds, recorded, token_kinds

REGIONS = 48  # of a photo, for one example
OVERLAP = 0.5
CONTRAST, ANCHOR = 1.0, 10.0  # weights beside the detection loss
ANCHOR_EVERY = 4  # examples
HARD = 0.0
_TEXTS_AT_ONCE = 128


class Sample(NamedTuple):
    """An example's regions, with what each of its texts should say of them."""

    vectors: Tensor
    shift: Tensor
    scale: Tensor
    targets: Tensor  # (regions, texts)
    leaders: Tensor  # each box's best region, as shares that sum to 1
    denied: Tensor  # whether the first text fits a region's box


def sample(found: Regions, example: Example, subject: np.ndarray, rivals: np.ndarray) -> Sample:
    """A text should fire where the frozen model sees its `subject`, except on the boxes that it does not fit.

    Besides those regions, the ones that answer most to the `rivals` are kept: a hat's own box, say.
    """
    seen = found.logits(subject[None])[:, 0]
    overlaps = iou(found.boxes, example.boxes)
    owner, owned = overlaps.argmax(1), overlaps.max(1) > OVERLAP
    leaders = np.zeros(len(seen), bool)
    for box in np.unique(owner[owned]):
        leaders[np.where(owned & (owner == box), seen, -np.inf).argmax()] = True
    fits = example.fits[:, owner].T
    chance = np.where(
        leaders,
        HARD * overlaps.max(1) + (1 - HARD) * sigmoid(seen),
        sigmoid(seen) * np.where(owned, 1, 1 - HARD),
    )
    targets = chance[:, None] * (fits | ~owned[:, None])
    rank = np.maximum(seen, found.logits(rivals).max(1))
    best = np.argsort(-np.where(leaders, np.inf, rank), kind="stable")[:REGIONS]
    arrays = found.shift, found.scale, targets, leaders / max(leaders.sum(), 1), fits[:, 0]
    return Sample(torch.tensor(found.vectors[best]).half(), *(torch.tensor(a[best]).float() for a in arrays))


def example_loss(part: Sample, texts: Tensor) -> Tensor:
    """Cross-entropy on each region, and on which of two opposite texts scores higher on each box."""
    logits = (part.vectors.float() @ texts.T + part.shift[:, None]) * part.scale[:, None]
    loss = cross_entropy(logits, part.targets, reduction="sum") / len(texts)
    if len(texts) == 2:
        loss = loss + CONTRAST * cross_entropy(
            logits[:, 0] - logits[:, 1], part.denied, part.leaders, reduction="sum"
        )
    return loss


def plain_nouns(examples: Sequence[Example]) -> list[str]:
    """The subjects and the attributes' own words, whose vectors must not move."""
    denied = (word for text in {example.texts[0] for example in examples} for word in parse(text).unwanted)
    return sorted({*denied, *(example.subject for example in examples)})


class OwlTask(Task):
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.encoder = checkpoint, RegionEncoder(checkpoint.name)
        self.tower = TextTower(checkpoint)
        self.model = self.tower.model
        self._rows: dict[str, Rows] = {}
        self._lowered: dict[tuple[str, int], Tensor] = {}
        self._frozen: dict[str, np.ndarray] = {}
        self._samples: dict[Example, Sample] = {}

    def loss(self, examples: Sequence[Example], config: AdapterConfig, progress: Progress | None) -> Loss:
        nouns = plain_nouns(examples)
        texts = list(dict.fromkeys([*nouns, *(text for example in examples for text in example.texts)]))
        self._freeze(texts)
        self._sample([example for example in examples if example not in self._samples], progress)
        merges = {text: self._merge(text, config) for text in texts}
        # Tied to examples, so that no loss depends on how a batch is shared out among processes.
        anchors = dict(zip(examples[::ANCHOR_EVERY], cycle(nouns)))
        depth = self._depth(config)
        self._lower(texts, depth)

        def loss(batch: list[Example]) -> Tensor:
            held = [anchors[example] for example in batch if example in anchors]
            asked = [*held, *(text for example in batch for text in example.texts)]
            vectors = self.tower([self._lowered[t, depth] for t in asked], [merges[t] for t in asked], depth)
            plain, *own = vectors.split([len(held), *(len(example.texts) for example in batch)])
            with torch.autocast(vectors.device.type, enabled=False):
                losses = [
                    example.weight
                    * example_loss(Sample(*(t.to(v.device) for t in self._samples[example])), v)
                    for example, v in zip(batch, own, strict=True)
                ]
                drift = plain - plain.new_tensor(np.array([self._frozen[n] for n in held])).view_as(plain)
                return (torch.stack(losses).sum() + ANCHOR * ANCHOR_EVERY * drift.square().sum()) / len(batch)

        return loss

    def grounding(self, config: AdapterConfig, texts: Sequence[str]) -> Ground:
        vectors = dict(zip(texts, self.encode(texts, config), strict=True))

        def ground(file: Path, asked: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
            (found,) = cached_regions(self.encoder, [file])
            return [(found.boxes, logits) for logits in found.logits(np.array([vectors[t] for t in asked])).T]

        return ground

    def attention(self, examples: Sequence[Example], config: AdapterConfig) -> np.ndarray:
        """The attention of the end token, whose state becomes the text's vector."""
        texts = [example.texts[0] for example in examples]
        rows, merges = (
            [self.tower.rows(text) for text in texts],
            [self._merge(text, config) for text in texts],
        )
        with recorded([layer.self_attn for layer in self.tower.layers]) as seen:
            self.tower(self.tower.lower(rows, 0), merges, 0)
        kinds = np.concatenate(
            [token_kinds(text, each.offsets) for text, each in zip(texts, rows, strict=True)]
        )
        merge = Merge.joined(merges).shortened()
        below = kinds, np.concatenate([each.real for each in rows])
        shares = []
        for block, weights in enumerate(seen):
            keys, real = below if block < self.tower.merge_at else (merged_kinds(kinds, merge), merge.kept)
            ends = weights[np.arange(len(weights)), real.sum(1) - 1]
            shares.append(np.einsum("rk,rkc->c", ends, keys[:, : ends.shape[1]]) / len(ends))
        return np.array(shares)

    @torch.no_grad()
    def encode(self, texts: Sequence[str], config: AdapterConfig | None) -> np.ndarray:
        """Unit vectors from the model as it is now. Without `config`, it must hold no trained adapter."""
        depth, vectors = self._depth(config) if config else self.tower.merge_at, []
        self._lower(texts, depth)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = texts[start : start + _TEXTS_AT_ONCE]
            lowered = [self._lowered[text, depth] for text in part]
            vectors += self.tower(lowered, [self._merge(text, config) for text in part], depth).tolist()
        return np.array(vectors, np.float32)

    def _depth(self, config: AdapterConfig) -> int:
        """How many layers lie below both the adapter and the merge."""
        prefix = f"{SITES[self.checkpoint.family].layers}."
        return min(self.tower.merge_at, *(int(t.removeprefix(prefix).split(".")[0]) for t in config.targets))

    def _merge(self, text: str, config: AdapterConfig | None) -> Merge:
        rows = self._rows.get(text) or self.tower.rows(text)
        merging, beta = (config.merging, config.beta) if config else ("none", 1)
        return Merge.of(rows.offsets, rows.real, emphasis(text, merging), beta)

    def _lower(self, texts: Sequence[str], depth: int) -> None:
        if new := [text for text in dict.fromkeys(texts) if (text, depth) not in self._lowered]:
            self._rows |= {text: self.tower.rows(text) for text in new if text not in self._rows}
            states = self.tower.lower([self._rows[text] for text in new], depth)
            self._lowered |= {(text, depth): state for text, state in zip(new, states, strict=True)}

    def _freeze(self, texts: Sequence[str]) -> None:
        new = [text for text in texts if text not in self._frozen]
        self._frozen.update(zip(new, self.encode(new, None), strict=True))

    def _sample(self, examples: Sequence[Example], progress: Progress | None) -> None:
        by_file: dict[Path, list[Example]] = {}
        for example in examples:
            by_file.setdefault(example.file, []).append(example)
        regions = cached_regions(self.encoder, list(by_file))
        for done, (own, found) in enumerate(zip(by_file.values(), regions, strict=True), 1):
            for example in own:
                rivals = np.array([self._frozen[text] for text in example.texts])
                self._samples[example] = sample(found, example, self._frozen[example.subject], rivals)
            if progress:
                progress(done, len(by_file))
