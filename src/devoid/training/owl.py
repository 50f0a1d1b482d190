"""OWL-ViT and OWLv2: adapters in the text tower and the last image layers, trained on cached activations."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from devoid.detection.adapted import emphasis
from devoid.models import PhotoEncoder, RegionEncoder
from devoid.models.adapters import SITES, AdapterConfig
from devoid.models.checkpoint import Checkpoint
from devoid.models.merged_towers import TextTower
from devoid.models.merging import Merge
from devoid.models.region_tower import RegionTower
from devoid.system import Progress
from devoid.training import owl_losses as losses
from devoid.training.activations import Activations
from devoid.training.examples import Example, Labels
from devoid.training.guide import Guide, Subjects, subject_regions
from devoid.training.owl_targets import Contents, Targets, chosen_regions, contents_of, targets_of, tensors
from devoid.training.rewording import basic_nouns
from devoid.training.task import Ground, Run, Task, merged_kinds, recorded, token_kinds
from devoid.vocabulary import entries

TEXT_ANCHOR, IMAGE_ANCHOR = 10.0, 2.0  # weights beside the detection loss
ANCHOR_EVERY = 4  # examples
_MOST_SUBJECTS = 3000  # of the guide
_TEXTS_AT_ONCE = 36  # of like length, so that little of the work is padding


class Sample(NamedTuple):
    """The regions of a photo that training looks at, as the frozen model sees them."""

    rows: Tensor
    vectors: Tensor
    shift: Tensor
    scale: Tensor
    contents: Contents
    targets: dict[Labels, Targets]


class OwlTask(Task):
    """What does not depend on an adapter is kept from one run to the next."""

    can_ignore = can_reword = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.tower = checkpoint, TextTower(checkpoint)
        self.model, self._site = self.tower.model, SITES[checkpoint.family]
        encoder = RegionEncoder(checkpoint.name)
        self.image = RegionTower(self.model, encoder)
        self._activations = Activations(encoder, self.image)
        self._rows = cache(self.tower.rows)
        self._teacher = cache(PhotoEncoder)
        self._lowered: dict[tuple[str, int], Tensor] = {}
        self._frozen: dict[str, np.ndarray] = {}

    def prepare(self, run: Run, progress: Progress | None = None) -> None:
        self.config, self._settings, examples = run.config, run.settings, [*run.examples, *run.held]
        subjects = sorted({example.subject for example in run.examples})
        things = [entry.name for entry in entries().values() if entry.worn or "part" in entry.traits]
        nouns = random.Random(0).sample(list(entries()), len(entries()))
        own = [example for example in examples if not example.name]
        words = (text for e in examples for text in (e.subject, e.noun, e.name, e.attribute_words) if text)
        texts = list(dict.fromkeys([*words, *(text for e in own for text in e.texts), *things, *nouns]))
        new = [text for text in texts if text not in self._frozen]
        self._frozen.update(zip(new, self.encode(new, replace(run.config, merging="none")), strict=True))
        self._lower([*texts, *(text for e in examples for text in e.texts)], self._depth(run.config))

        by_file: dict[Path, list[Example]] = {}
        for example in own:
            by_file.setdefault(example.file, []).append(example)
        guiding = {e.file for e in run.examples if e.predicate and run.settings.guide}
        self._samples, seen = {}, list[Subjects]()
        for done, (file, group) in enumerate(by_file.items(), 1):
            self._samples[file] = self._sample(file, group, self._array(subjects), self._array(things))
            if file in guiding and sum(len(each.crops) for each in seen) < _MOST_SUBJECTS:
                seen.append(self._subjects(file, [*subjects, *basic_nouns()]))
            if (depth := self._image_depth(run.config)) is not None:
                self._activations.states(file, depth)
            if progress:
                progress(done, len(by_file))

        # Tied to examples, so that no loss depends on how a batch is shared out among processes.
        self._anchors = dict(zip(run.examples[::ANCHOR_EVERY], cycle([*subjects, *nouns])))
        self._nouns = self._vectors([*subjects, *nouns])
        self._things = normalize(self._vectors(things) - self._vectors(things).mean(0))
        self._guide = None
        if any(len(each.crops) for each in seen):
            joined = Subjects(*map(np.concatenate, zip(*seen, strict=True)))
            self._guide = Guide(joined, self._teacher(), self._vectors, self._vectors(things).mean(0))

    def _subjects(self, file: Path, nouns: Sequence[str]) -> Subjects:
        found = self._activations.regions(file)
        rows = subject_regions(found, self._array(nouns))
        crops = self._activations.crops(file, rows, self._teacher())
        return Subjects(found.vectors[rows], found.shift[rows], found.scale[rows], crops)

    def loss(self, batch: list[Example]) -> Tensor:
        nouns = [self._anchors[example] for example in batch if example in self._anchors]
        vectors = self._forward([*nouns, *(text for example in batch for text in example.texts)], self.config)
        plain, *own = vectors.split([len(nouns), *(len(example.texts) for example in batch)])
        parts, files = list(zip(batch, own, strict=True)), list(dict.fromkeys(e.file for e in batch))
        regions = self._region_vectors(files)
        with torch.autocast(vectors.device.type, enabled=False):
            photos = zip(files, regions, strict=True)
            total = sum(
                self._photo_loss(own, [(e, v) for e, v in parts if e.file == file]) for file, own in photos
            )
            if nouns:
                total = total + TEXT_ANCHOR * ANCHOR_EVERY * (plain - self._vectors(nouns)).square().sum()
            if self._guide and (twins := [example for example in batch if example.predicate]):
                leads = torch.stack([pair[1] - pair[0] for example, pair in parts if example.predicate])
                total = total + self._settings.guide * self._guide.loss(twins, leads, self._settings.level)
        return total / len(batch)

    def _photo_loss(self, vectors: Tensor, parts: list[tuple[Example, Tensor]]) -> Tensor:
        """The summed loss of some examples of one photo, each with the vectors of its texts."""
        sample = self._samples[parts[0][0].file]

        def logits(regions: Tensor, texts: Tensor) -> Tensor:
            shift, scale = sample.shift.to(texts)[:, None], sample.scale.to(texts)[:, None]
            return (regions.to(texts) @ texts.T + shift) * scale

        def example_loss(example: Example, texts: Tensor) -> Tensor:
            if example.name:  # "woman" keeps its own meaning, though the boxes are of any person
                texts = texts - self._vectors([example.name]) + self._vectors([example.subject])
            loss = losses.example_loss if example.is_labelled else losses.unlabelled_loss
            return example.weight * loss(logits(vectors, texts), sample.targets[example.labels])

        total = torch.stack([example_loss(*part) for part in parts]).sum()
        if not self._settings.image_layers:
            return total
        contents = self._settings.contents * losses.contents_loss(vectors, self._things, sample.contents)
        drift = IMAGE_ANCHOR * losses.drift_loss(
            logits(vectors, self._nouns), logits(sample.vectors, self._nouns)
        )
        return total + len(parts) * (contents + drift)

    def grounding(self, config: AdapterConfig, texts: Sequence[str]) -> Ground:
        vectors = dict(zip(texts, self.encode(texts, config), strict=True))

        def ground(file: Path, asked: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
            found = self._activations.regions(file)
            if (depth := self._image_depth(config)) is not None:
                with torch.no_grad():
                    (adapted,) = self.image.vectors(self._activations.states(file, depth)[None], depth)
                found = replace(found, vectors=adapted.cpu().numpy())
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

    def _array(self, texts: Sequence[str]) -> np.ndarray:
        """The frozen model's vectors."""
        return np.array([self._frozen[text] for text in texts])

    def _vectors(self, texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(self._array(texts)).to(self.model.device)

    def _depth(self, config: AdapterConfig) -> int:
        return self._site.depth(config.targets) or 0

    def _merge(self, text: str, config: AdapterConfig) -> Merge:
        rows = self._rows(text)
        return Merge.of(rows.offsets, rows.real, emphasis(text, config.merging), config.beta)

    def _lower(self, texts: Sequence[str], depth: int) -> None:
        if new := [text for text in dict.fromkeys(texts) if (text, depth) not in self._lowered]:
            states = self.tower.lower([self._rows(text) for text in new], depth)
            self._lowered |= {(text, depth): state for text, state in zip(new, states, strict=True)}

    def _image_depth(self, config: AdapterConfig) -> int | None:
        return self._site.depth(config.targets, image=True)

    def _region_vectors(self, files: Sequence[Path]) -> Tensor:
        """Those of each photo's chosen regions, from the model as it is now."""
        samples = [self._samples[file] for file in files]
        if (depth := self._image_depth(self.config)) is None:
            return torch.stack([sample.vectors for sample in samples])
        states = torch.stack([self._activations.states(file, depth) for file in files])
        return self.image.vectors(states, depth, torch.stack([sample.rows for sample in samples]))

    def _sample(
        self, file: Path, examples: list[Example], subjects: np.ndarray, things: np.ndarray
    ) -> Sample:
        found = self._activations.regions(file)
        every = {example: targets_of(found, example, self._frozen[example.subject]) for example in examples}
        leaders = np.any([leaders for _, _, leaders, _ in every.values()], 0)
        texts = self._array([text for example in examples for text in (example.subject, *example.texts)])
        rows = chosen_regions(found, leaders, texts, things)
        targets = {
            e.labels: Targets(*tensors([array[rows] for array in arrays])) for e, arrays in every.items()
        }
        vectors, shift, scale = tensors([found.vectors[rows], found.shift[rows], found.scale[rows]])
        return Sample(
            torch.tensor(rows), vectors, shift, scale, contents_of(found, rows, subjects, things), targets
        )
