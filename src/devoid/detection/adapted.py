"""A detector with a trained adapter, which reads each description as typed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from devoid.media import Photo
from devoid.models import REGION_MODEL, ModelError, RegionEncoder, devices
from devoid.models.adapters import MERGINGS_OF_VERSION_1, SITES, Adapter, AdapterConfig, attach, read_config
from devoid.models.checkpoint import locate
from devoid.models.grounders import FAMILIES, Grounder, GroundingDino, load_grounder
from devoid.models.merging import Emphasis, Merge, Spans
from devoid.query import cues
from devoid.system import require

if TYPE_CHECKING:
    from devoid.models.merged_towers import TextTower
    from devoid.models.region_tower import RegionTower

__all__ = ["MERGINGS", "Adapted", "attach", "emphasis", "load_adapted", "read_config"]

MERGINGS = ("negtome", "none", "noun-only", "cue-only", "head-boost", "attention-bias")
_REMEMBERED_TEXTS = 20_000
_NOUNS = ("NOUN", "PROPN")
_parsing = threading.Lock()


class Phrasing(NamedTuple):
    phrases: Spans
    unbound: Spans  # the phrases if each cue joins the words before it, and not those that it negates
    heads: Spans  # each phrase's last noun, or else its last word
    nouns: Spans
    cues: Spans


@cache
def _english() -> Any:
    spacy = require("spacy", "train")
    try:
        return spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise ImportError(
            "merging phrases needs spaCy's English model: run `python -m spacy download en_core_web_sm`, "
            "or in a conda environment `conda install -c conda-forge spacy-model-en_core_web_sm`"
        ) from error


@lru_cache(_REMEMBERED_TEXTS)
def phrasing(text: str) -> Phrasing:
    """Disjoint phrases, such as "a man", "who", "is" and "not wearing a red hat".

    A noun chunk takes the verb or preposition before it, and a cue joins the words that it negates.
    """
    with _parsing:
        words = _english()(text.encode(errors="replace").decode())
    signals = [tuple(cue.span) for cue in cues(text)]

    def span(first: int, last: int) -> tuple[int, int]:
        return words[first].idx, words[last].idx + len(words[last])

    def is_word(i: int) -> bool:
        return 0 <= i < len(words) and not (words[i].is_punct or words[i].is_space)

    def grouped(tied: set[int]) -> list[range]:
        ends = [word.i for word in words if word.i not in tied]
        return [range(before + 1, last + 1) for before, last in zip([-1, *ends], ends, strict=False)]

    tied = {word.i - 1 for word in words if word.dep_ == "prt"}  # each of these joins the next word
    for chunk in words.noun_chunks:
        governed = chunk.root.dep_ in ("dobj", "pobj") and chunk.root.head.i == chunk.start - 1
        tied.update(range(chunk.start - governed, chunk.end - 1))
    tied_backwards = set(tied)
    for start, end in signals:
        cue = words.char_span(start, end, alignment_mode="expand")
        if cue is not None and (cue.start_char, cue.end_char) == (start, end):  # an affix is in its word
            tied.update(range(cue.start, cue.end - 1))
            if is_word(cue.end) or is_word(cue.start - 1):
                tied.add(cue.end - 1 if is_word(cue.end) else cue.start - 1)
            tied_backwards.update(range(cue.start - is_word(cue.start - 1), cue.end - 1))
            tied_backwards.discard(cue.end - 1)
    groups = grouped(tied)
    heads = [max(group, key=lambda i: (words[i].pos_ in _NOUNS, i)) for group in groups]
    return Phrasing(
        [span(group[0], group[-1]) for group in groups],
        [span(group[0], group[-1]) for group in grouped(tied_backwards)],
        [span(head, head) for head in heads],
        [span(word.i, word.i) for word in words if word.pos_ in _NOUNS],
        [(start, end) for start, end in signals],
    )


def emphasis(text: str, merging: str) -> Emphasis:
    """NegToMe, or one of the variants that keep only a part of it."""
    if merging not in (*MERGINGS, *MERGINGS_OF_VERSION_1.values()):
        raise ModelError(f"the merging is {merging!r}; choose one of {', '.join(MERGINGS)}")
    if merging == "none":
        return Emphasis()
    found = phrasing(text)
    return {
        "negtome": Emphasis(found.phrases, found.cues),
        "head-boost": Emphasis(found.phrases, found.heads),
        "noun-only": Emphasis(found.phrases, found.nouns),
        "cue-only": Emphasis(found.unbound, found.cues),
        "noun-length": Emphasis(boosted=found.nouns),
        "cue-length": Emphasis(boosted=found.cues),
        "attention-bias": Emphasis(attended=found.cues),
    }[merging]


class Adapted(Protocol):
    def ground(self, photo: Photo, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each text on its own: boxes (r, 4), xyxy from 0 to 1, and their logits (r,)."""


class AdaptedRegions:
    """OWL-ViT or OWLv2. The compiled model gives the boxes, and whatever is adapted runs in torch."""

    def __init__(self, config: AdapterConfig, tower: TextTower, regions: RegionEncoder) -> None:
        self.config, self.tower, self.regions = config, tower, regions
        self._turn = threading.Lock()
        self._vector = lru_cache(_REMEMBERED_TEXTS)(self._encode)
        self._depth = SITES[tower.model.config.model_type].depth(config.targets, image=True)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        with self._turn:
            return np.array([self._vector(text) for text in texts])

    def ground(self, photo: Photo, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        found = self.regions.regions(photo)
        if self._depth is not None:
            found = replace(found, vectors=self._region_vectors(photo, self._depth))
        return [(found.boxes, found.logits(vector[None])[:, 0]) for vector in self.encode_texts(texts)]

    @cached_property
    def _image(self) -> RegionTower:
        from devoid.models.region_tower import RegionTower

        return RegionTower(self.tower.model, self.regions)

    def _region_vectors(self, photo: Photo, depth: int) -> np.ndarray:
        import torch

        with self._turn, torch.inference_mode():
            return self._image.vectors(self._image.lower(photo, depth)[None], depth)[0].cpu().numpy()

    def _encode(self, text: str) -> np.ndarray:
        import torch

        rows = self.tower.rows(text)
        merge = Merge.of(rows.offsets, rows.real, emphasis(text, self.config.merging), self.config.beta)
        with torch.inference_mode():
            return self.tower(self.tower.lower([rows], 0), [merge], 0)[0].cpu().numpy()


class AdaptedGrounder:
    """Grounding DINO with merged tokens, or Qwen2.5-VL."""

    threshold = Grounder.threshold

    def __init__(self, config: AdapterConfig, grounder: Grounder) -> None:
        self.config, self.grounder = config, grounder
        self._turn = threading.Lock()

    def merge(self, texts: Sequence[str]) -> Merge:
        from devoid.models.merged_towers import dino_merge

        emphases = [emphasis(text, self.config.merging) for text in texts]
        prompts = [self.grounder.prompt(text) for text in texts]
        return dino_merge(self.grounder.processor.tokenizer, prompts, emphases, self.config.beta)

    def ground(self, photo: Photo, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        from devoid.models.merged_towers import merging_dino

        if not isinstance(self.grounder, GroundingDino):
            return [self.grounder.ground(photo, text) for text in texts]
        found = []
        for text in texts:
            with self._turn, merging_dino(self.grounder.model, self.merge([text])):
                found.append(self.grounder.ground(photo, text))
        return found


def load_adapted(
    adapter: str | Path, detector: str | Path | None, regions: Callable[[], RegionEncoder]
) -> Adapted:
    """The adapter in its base detector. `regions` gives the encoder of `detector`, or the default one."""
    config = read_config(adapter)
    checkpoint = locate(detector or config.base)
    if checkpoint.key != config.base_key:
        raise ModelError(
            f"{adapter}: trained on {config.base}, and {checkpoint.name} has other weights; "
            "name the model that it was trained on as the detector"
        )
    if checkpoint.family not in (*FAMILIES, *RegionEncoder.families):
        raise ModelError(f"{adapter}: trained on {config.base}, which finds no boxes; give it to a verifier")
    emphasis("", config.merging)  # a missing parser is reported before the slow loading
    loaded = Adapter.load(adapter)
    if checkpoint.family in FAMILIES:
        grounder = load_grounder(checkpoint)
        loaded.attach(grounder.model)
        return AdaptedGrounder(config, grounder)

    from devoid.models.merged_towers import TextTower

    tower = TextTower(checkpoint)
    loaded.attach(tower.model.to(devices.device() or "cpu"))
    # The default encoder is shared only if it is this adapter's own, and is never fetched just to find out.
    shared = detector or config.base == REGION_MODEL
    return AdaptedRegions(config, tower, regions() if shared else RegionEncoder(config.base))
