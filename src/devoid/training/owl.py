"""OWL-ViT and OWLv2: adapters in the text tower, trained against each photo's cached regions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from devoid.detection.adapted import emphasis
from devoid.models import RegionEncoder, Regions
from devoid.models.adapters import SITES, AdapterConfig
from devoid.models.checkpoint import Checkpoint
from devoid.models.merged_towers import TextTower
from devoid.models.merging import Merge
from devoid.query import parse
from devoid.scoring.geometry import iou
from devoid.scoring.logits import sigmoid
from devoid.system import Progress
from devoid.training.examples import Example
from devoid.training.regions import cached_regions
from devoid.training.task import Ground, Run, Task, merged_kinds, recorded, token_kinds

REGIONS = 48  # of a photo, for one example
OVERLAP = 0.5
CONTRAST, ANCHOR = 2.0, 10.0  # weights beside the detection loss
ANCHOR_EVERY = 4  # examples
_MOST_SUBJECTS = 1024
_TEXTS_AT_ONCE = 36  # of like length, so that little of the work is padding


class Sample(NamedTuple):
    """An example's regions, the boxes' best ones first, with what each of its texts should say of them."""

    vectors: Tensor
    shift: Tensor
    scale: Tensor
    targets: Tensor  # (regions, texts)
    leaders: Tensor  # each box's best region, as shares that sum to 1
    denied: Tensor  # whether the first text fits a region's box


def sample(found: Regions, example: Example, subject: np.ndarray, rivals: np.ndarray) -> Sample:
    """On a box that a text fits, the region that best answers to the bare `subject` should score its IoU.

    The box's other regions keep the subject's score, and all else should score 0. Of those, the ones that
    answer most to the subject or to the `rivals` are kept: a hat's own box, say.
    """
    seen = found.logits(subject[None])[:, 0]
    overlaps = iou(found.boxes, example.boxes)
    owner, owned = overlaps.argmax(1), overlaps.max(1) > OVERLAP
    leaders = np.zeros(len(seen), bool)
    for box in np.unique(owner[owned]):
        leaders[np.where(owned & (owner == box), seen, -np.inf).argmax()] = True
    fits = example.fits[:, owner].T
    targets = (np.where(leaders, overlaps.max(1), sigmoid(seen)) * owned)[:, None] * fits
    rank = np.maximum(seen, found.logits(rivals).max(1))
    best = np.argsort(-np.where(leaders, np.inf, rank), kind="stable")[:REGIONS]
    arrays = found.shift, found.scale, targets, leaders / max(leaders.sum(), 1), fits[:, 0]
    return Sample(torch.tensor(found.vectors[best]).half(), *(torch.tensor(a[best]).float() for a in arrays))


def example_loss(part: Sample, texts: Tensor) -> Tensor:
    """Cross-entropy on each region, and on which of two opposite texts scores higher on each box."""
    part = Sample(*(tensor.to(texts.device) for tensor in part))
    logits = (part.vectors.float() @ texts.T + part.shift[:, None]) * part.scale[:, None]
    loss = cross_entropy(logits, part.targets, reduction="sum") / len(texts)
    if len(texts) == 1:
        return loss
    margins = logits[:, 0] - logits[:, 1]
    return loss + CONTRAST * cross_entropy(margins, part.denied, part.leaders, reduction="sum")


def guide_loss(leads: Tensor, attributes: Tensor, subjects: Tensor) -> Tensor:
    """Σ (1 − r): r correlates, across subjects, a twin's lead over its denial with the attribute's score.

    A few thousand labels teach little about other attributes, so the frozen model's own sense is kept.
    """
    centred = (subjects - subjects.mean(0)).T
    return (1 - torch.cosine_similarity(leads @ centred, attributes @ centred)).sum()


class OwlTask(Task):
    """What does not depend on an adapter is kept from one run to the next."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.encoder = checkpoint, RegionEncoder(checkpoint.name)
        self.tower = TextTower(checkpoint)
        self.model = self.tower.model
        self._rows = cache(self.tower.rows)
        self._denied = cache(lambda text: " ".join(parse(text).unwanted) or text)
        self._lowered: dict[tuple[str, int], Tensor] = {}
        self._frozen: dict[str, np.ndarray] = {}
        self._samples: dict[Example, Sample] = {}

    def prepare(self, run: Run, progress: Progress | None = None) -> None:
        self.config, self._guide, examples = run.config, run.settings.guide, [*run.examples, *run.held]
        words = (text for e in examples for text in (e.subject, self._denied(e.texts[0]), *e.texts))
        texts = list(dict.fromkeys(words))
        new = [text for text in texts if text not in self._frozen]
        self._frozen.update(zip(new, self.encode(new, replace(run.config, merging="none")), strict=True))
        self._lower(texts, self._depth(run.config))
        self._sample([example for example in examples if example not in self._samples], progress)

        attributes = sorted({self._denied(e.texts[0]) for e in run.examples if len(e.texts) == 2})
        nouns = sorted({*attributes, *(example.subject for example in run.examples)})
        # Tied to examples, so that no loss depends on how a batch is shared out among processes.
        self._anchors = dict(zip(run.examples[::ANCHOR_EVERY], cycle(nouns)))
        self._any_attribute = self._vectors(attributes or nouns).mean(0)
        subjects = {(e.file, e.subject): self._samples[e].vectors[0].float() for e in run.examples}
        self._subjects = torch.stack([*subjects.values()][:_MOST_SUBJECTS]).to(self.model.device)

    def loss(self, batch: list[Example]) -> Tensor:
        nouns = [self._anchors[example] for example in batch if example in self._anchors]
        vectors = self._forward([*nouns, *(text for example in batch for text in example.texts)], self.config)
        plain, *own = vectors.split([len(nouns), *(len(example.texts) for example in batch)])
        parts = list(zip(batch, own, strict=True))
        with torch.autocast(vectors.device.type, enabled=False):
            total = torch.stack([e.weight * example_loss(self._samples[e], v) for e, v in parts]).sum()
            if nouns:
                total = total + ANCHOR * ANCHOR_EVERY * (plain - self._vectors(nouns)).square().sum()
            if twins := [(self._denied(e.texts[0]), v[1] - v[0]) for e, v in parts if len(v) == 2]:
                words, leads = zip(*twins, strict=True)
                attributes = self._vectors(words) - self._any_attribute
                total = total + self._guide * guide_loss(torch.stack(leads), attributes, self._subjects)
        return total / len(batch)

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
    def encode(self, texts: Sequence[str], config: AdapterConfig) -> np.ndarray:
        """Unit vectors from the model as it is now."""
        return self._forward(texts, config).cpu().numpy() if texts else np.empty(0)

    def _forward(self, texts: Sequence[str], config: AdapterConfig) -> Tensor:
        depth = self._depth(config)
        vectors: dict[str, Tensor] = {}
        self._lower(texts, depth)
        ordered = sorted(dict.fromkeys(texts), key=lambda text: self._rows(text).real[0].sum())
        for start in range(0, len(ordered), _TEXTS_AT_ONCE):
            part = ordered[start : start + _TEXTS_AT_ONCE]
            lowered, merges = [self._lowered[t, depth] for t in part], [self._merge(t, config) for t in part]
            vectors |= dict(zip(part, self.tower(lowered, merges, depth), strict=True))
        return torch.stack([vectors[text] for text in texts])

    def _vectors(self, texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(np.array([self._frozen[text] for text in texts])).to(self.model.device)

    def _depth(self, config: AdapterConfig) -> int:
        """How many layers lie below the adapter."""
        prefix = f"{SITES[self.checkpoint.family].layers}."
        return min(int(target.removeprefix(prefix).split(".")[0]) for target in config.targets)

    def _merge(self, text: str, config: AdapterConfig) -> Merge:
        rows = self._rows(text)
        return Merge.of(rows.offsets, rows.real, emphasis(text, config.merging), config.beta)

    def _lower(self, texts: Sequence[str], depth: int) -> None:
        if new := [text for text in dict.fromkeys(texts) if (text, depth) not in self._lowered]:
            states = self.tower.lower([self._rows(text) for text in new], depth)
            self._lowered |= {(text, depth): state for text, state in zip(new, states, strict=True)}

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
