"""A prompt with negation, as the arguments of a Stable Diffusion or SDXL pipeline."""

from itertools import takewhile
from typing import Any

import numpy as np

from devoid.integrations.encoder import check_strength
from devoid.models import unit
from devoid.query import Query, as_query
from devoid.query.english import analyse, read
from devoid.query.tokens import join
from devoid.scoring import Calibration
from devoid.scoring.correction import project_out
from devoid.scoring.prompts import ANCHORS


def split_prompt(pipeline: Any, prompt: str | Query, negative_prompt: str = "") -> dict[str, Any]:
    """`prompt` without its negations, and a `negative_prompt` of what they exclude, before your own."""
    tokenizers = [tokenizer for tokenizer, _ in _towers(pipeline)]
    query = _read(prompt)
    unwanted = ", ".join(query.unwanted)
    for tokenizer in tokenizers:
        if (count := len(tokenizer(unwanted, verbose=False).input_ids)) > tokenizer.model_max_length:
            raise ValueError(
                f"the prompt's unwanted things take {count} tokens and the pipeline reads "
                f"{tokenizer.model_max_length}; name fewer"
            )
    # SDXL treats an empty negative prompt differently from none.
    negative = ", ".join(filter(None, [unwanted, negative_prompt])) or None
    return {"prompt": _affirmative(query) if query.negations else query.text, "negative_prompt": negative}


def corrected_embeddings(pipeline: Any, prompt: str | Query, strength: float | None = None) -> dict[str, Any]:
    """`prompt_embeds`, and for SDXL `pooled_prompt_embeds`, with the unwanted things taken out."""
    import torch

    widths = [encoder.config.hidden_size for _, encoder in _towers(pipeline)]
    strength = Calibration().search_strength if strength is None else strength
    check_strength(strength)
    query = _read(prompt)
    unwanted = query.unwanted if strength else ()

    def encode(texts: list[str]) -> dict[str, Any]:
        with torch.no_grad():
            tokens, _, *pooled = pipeline.encode_prompt(
                texts,
                device=None,
                num_images_per_prompt=1,
                do_classifier_free_guidance=False,
            )
        return {"prompt_embeds": tokens} | ({"pooled_prompt_embeds": pooled[0]} if pooled else {})

    arguments = encode([query.typed if query.unwanted else query.text])
    if unwanted:
        for name, others in encode([*unwanted, *ANCHORS]).items():
            rows = torch.cat([arguments[name], others]).float().cpu().numpy()
            # SDXL sets two encoders' states side by side, and each is a space of its own.
            spaces = np.split(rows, np.cumsum(widths)[:-1], -1) if rows.ndim == 3 else [rows[:, None]]
            result = np.hstack([_corrected(space, len(unwanted), strength) for space in spaces])
            arguments[name] = torch.from_numpy(result).reshape(arguments[name].shape).to(arguments[name])
    return arguments


def _read(prompt: str | Query) -> Query:
    """Only spoken negations count. A generator draws "an empty street in Paris" from those very words."""
    if isinstance(prompt, Query):
        return prompt
    return read(prompt) if (query := as_query(prompt)).language in ("en", "unknown") else query


def _corrected(states: np.ndarray, negated: int, strength: float) -> np.ndarray:
    """Equation 2 at each position of (prompt + negated + anchors, positions, width), keeping each length."""
    directions = [
        project_out(at[0], at[1 : 1 + negated], at[1 + negated :].mean(0), strength)
        for at in unit(states).swapaxes(0, 1)
    ]
    return unit(np.array(directions)) * np.linalg.norm(states[0], axis=-1, keepdims=True)


def _affirmative(query: Query) -> str:
    """A search drops an opening "a photo of", but to a generator it names the style."""
    opening = list(takewhile(lambda token: token.frame, analyse(query.text)[0]))
    words = query.affirmative or ", ".join(query.wanted)
    return f"{join(opening)} {words}" if words and opening and opening[-1].word == "of" else words


def _towers(pipeline: Any) -> list[tuple[Any, Any]]:
    """Each CLIP tokenizer with its text encoder."""
    towers = [
        (getattr(pipeline, f"tokenizer{suffix}", None), encoder)
        for suffix in ("", "_2")
        if (encoder := getattr(pipeline, f"text_encoder{suffix}", None)) is not None
    ]
    clip = all(encoder.config.model_type == "clip_text_model" for _, encoder in towers)
    if not (towers and clip and hasattr(pipeline, "unet") and hasattr(pipeline, "encode_prompt")):
        raise ValueError(
            f"pipeline is a {type(pipeline).__name__}; "
            "give a Stable Diffusion or SDXL pipeline with its text encoders"
        )
    return towers
