"""A model that the caller has loaded, as a `TextEncoder`. It stays where and as it was."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np

from devoid.encoding import calibrations
from devoid.models import ModelError, unit
from devoid.models.checkpoint import locate

_BATCH = 64
_running = threading.Lock()  # a model's mode and its tokenizer's settings are shared state


class Wrapped:
    """`embed` turns texts into a tensor of vectors, and `fits` says whether a text is within its limit."""

    def __init__(
        self, model: Any, embed: Callable[[list[str]], Any], fits: Callable[[str], bool], name: str = ""
    ) -> None:
        self._model, self._embed, self._fits = model, embed, fits
        self.weights_key = _key_of(name)
        self._fixed: dict[tuple[str, ...], np.ndarray] = {}

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text. One past the model's token limit is the mean of its parts."""
        if not texts:
            return self.encode_fixed(["a"])[:0].copy()
        with _running, _inference(self._model):
            groups = [self._parts(text.encode(errors="replace").decode()) for text in texts]
            parts = [part for group in groups for part in group]
            batches = [self._embed(parts[i : i + _BATCH]) for i in range(0, len(parts), _BATCH)]
        vectors = unit(np.concatenate([batch.float().cpu().numpy() for batch in batches]))
        return unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, groups)])[:-1]))

    def encode_fixed(self, texts: Sequence[str]) -> np.ndarray:
        if tuple(texts) not in self._fixed:
            self._fixed[tuple(texts)] = self.encode_texts(texts)
        return self._fixed[tuple(texts)]

    def _parts(self, text: str) -> list[str]:
        if len(text) < 2 or self._fits(text):
            return [text]
        pieces, joint = (words, " ") if len(words := text.split()) > 1 else (list(text), "")
        half = len(pieces) // 2
        return self._parts(joint.join(pieces[:half])) + self._parts(joint.join(pieces[half:]))


def _key_of(name: str) -> str:
    """The key of the folder or hub name that a model was loaded from, if it is known. No network is used."""
    if os.path.isdir(name):  # noqa: PTH112 (to pathlib, no name is the current folder)
        try:
            return locate(name).key
        except ModelError:
            return ""
    return (name and calibrations.model_key_of(name)) or ""


def wrap(model: Any, tokenizer: Any) -> Wrapped:
    if _is(model, "sentence_transformers", "SentenceTransformer"):
        if tokenizer is not None:
            raise ModelError(
                "a sentence-transformers model brings its own tokenizer; leave that argument out"
            )
        return _sentence_transformer(model)
    if _is(model, "transformers", "PreTrainedModel"):
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        if not _is(tokenizer, "transformers", "PreTrainedTokenizerBase"):
            raise ModelError(
                "a transformers model needs its processor or tokenizer: Encoder(model, processor)"
            )
        return _transformers(model, tokenizer)
    if _is(model, "torch", "nn.Module") and hasattr(model, "encode_text"):
        if not hasattr(tokenizer, "context_length"):
            raise ModelError(
                "an open_clip model needs its tokenizer: Encoder(model, open_clip.get_tokenizer(name))"
            )
        return _open_clip(model, tokenizer)
    raise ModelError(
        f"model is a {type(model).__name__}; give a hub name, a folder, "
        "or a transformers, open_clip or sentence-transformers model"
    )


def _is(value: Any, library: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return library in sys.modules and isinstance(value, attrgetter(kind)(sys.modules[library]))


@contextmanager
def _inference(model: Any) -> Iterator[None]:
    """No dropout and no gradients, and each layer's mode put back afterwards."""
    import torch

    modes = [(layer, layer.training) for layer in model.modules()]
    try:
        with torch.no_grad():
            model.eval()
            yield
    finally:
        for layer, training in modes:
            layer.training = training


class _Reading:
    """How a transformers text tower expects its text."""

    def __init__(self, config: Any, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        positions = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.limit = min(positions or tokenizer.model_max_length, tokenizer.model_max_length)
        # SigLIP learnt from lower-case text at full length, and pools its last position, padding or not.
        self._siglip = config.model_type.startswith("siglip")
        self.padding = (
            {"padding": "max_length", "max_length": self.limit, "return_attention_mask": False}
            if self._siglip
            else {"padding": True}
        )

    def cased(self, texts: list[str]) -> list[str]:
        return [text.lower() for text in texts] if self._siglip else texts

    def fits(self, text: str) -> bool:
        return len(self._tokenizer(self.cased([text]), verbose=False)["input_ids"][0]) <= self.limit


def _transformers(model: Any, tokenizer: Any) -> Wrapped:
    projects = hasattr(model, "text_projection") or model.config.model_type.startswith("siglip")
    if not hasattr(model, "get_text_features") and not (projects and model.main_input_name == "input_ids"):
        raise ModelError(
            f"a {type(model).__name__} gives no text vectors that match photos; "
            "load the whole model, such as CLIPModel or SiglipModel"
        )
    reading = _Reading(model.config, tokenizer)

    def embed(texts: list[str]) -> Any:
        inputs = tokenizer(reading.cased(texts), return_tensors="pt", **reading.padding).to(model.device)
        output = getattr(model, "get_text_features", model)(**inputs, return_dict=True)
        return output["text_embeds" if "text_embeds" in output else "pooler_output"]

    return Wrapped(model, embed, reading.fits, model.name_or_path)


def _open_clip(model: Any, tokenizer: Any) -> Wrapped:
    def fits(text: str) -> bool:
        # Its tokenizers truncate in silence, so a text fits if one more word still shows.
        return not tokenizer([text]).equal(tokenizer([f"{text} a"]))

    return Wrapped(
        model, lambda texts: model.encode_text(tokenizer(texts).to(next(model.parameters()).device)), fits
    )


def _sentence_transformer(model: Any) -> Wrapped:
    inner = model.transformers_model
    if inner is None or model.tokenizer is None:
        raise ModelError(
            "this sentence-transformers model has no text transformer; use one such as clip-ViT-B-32"
        )
    reading, prompt = _Reading(inner.config, model.tokenizer), model.prompts.get("query") or ""

    def embed(texts: list[str]) -> Any:
        return model.encode_query(
            reading.cased(texts),
            convert_to_tensor=True,
            show_progress_bar=False,
            processing_kwargs={"text": reading.padding},
        )

    return Wrapped(model, embed, lambda text: reading.fits(prompt + text), inner.name_or_path)
