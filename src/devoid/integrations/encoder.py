"""Negation for an index that someone else built: corrected query vectors, and logic over a shortlist."""

import math
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from devoid.encoding import PromptEncoder, calibrations, corrected_embeddings
from devoid.integrations.wrapped import Wrapped, wrap
from devoid.media import each_image, read_photo
from devoid.models import PhotoEncoder, unit
from devoid.query import Query, as_query
from devoid.scoring import Calibration, Evidence
from devoid.system import in_parallel


class Ranking(NamedTuple):
    """A shortlist's row numbers, best first, and the log-probability of each in that order."""

    order: np.ndarray
    scores: np.ndarray


class Encoder:
    """Query vectors that understand negation, for photos embedded with the same model.

    `model` is a hub name, a folder, or a loaded transformers, open_clip or sentence-transformers model.
    The first two of those need their `tokenizer` (or processor). `strength` is the correction's λ.
    """

    def __init__(self, model: Any = None, tokenizer: Any = None, *, strength: float | None = None) -> None:
        if strength is not None:
            check_strength(strength)
        self._texts: PhotoEncoder | Wrapped
        if model is None or isinstance(model, str | os.PathLike):
            if tokenizer is not None:
                raise ValueError("tokenizer goes with a loaded model; a named model brings its own")
            self._texts = PhotoEncoder(None if model is None else os.fsdecode(model))
        else:
            self._texts = wrap(model, tokenizer)
        key = self._texts.weights_key
        self.calibration = calibrations.load(key) if key else Calibration()
        self.strength = self.calibration.search_strength if strength is None else strength

    def encode_queries(self, queries: Iterable[str | Query]) -> np.ndarray:
        """A float32 array (queries, width) of unit vectors. One with nothing unwanted is left as it is."""
        queries = [queries] if isinstance(queries, str | Query) else queries
        return corrected_embeddings(self._texts, [as_query(query) for query in queries], self.strength)

    def encode_images(self, images: Iterable[Any]) -> np.ndarray:
        """A float32 array (images, width) of unit vectors, for your own database.

        An image is a path, bytes, a file object, a Pillow image, an array or a tensor.
        """
        encoder = self._texts
        if not isinstance(encoder, PhotoEncoder):
            raise ValueError(
                "a model that you loaded embeds its own images; or give Encoder the model's name"
            )
        side = encoder.spec.framing.side
        vectors = in_parallel(
            lambda image: encoder.features(read_photo(image, side)).embedding, each_image(images)
        )
        return np.array(list(vectors), np.float32).reshape(-1, encoder.spec.width)

    def rerank(self, query: str | Query, vectors: Any) -> Ranking:
        """Order whole-photo vectors, of any length, by `logic`. Each one's score depends on it alone."""
        scorer = PromptEncoder(self._texts, None, self.calibration).scorer([as_query(query)])
        rows = _unit_rows(vectors, scorer.prompts.photo.shape[1])
        scores = scorer(Evidence(rows))[0].score
        order = np.argsort(-scores, kind="stable")
        return Ranking(order, scores[order])


def rerank(query: str | Query, vectors: Any, model: Any = None, tokenizer: Any = None) -> Ranking:
    """`Encoder(model, tokenizer).rerank(query, vectors)`. The last named model stays loaded."""
    named = tokenizer is None and (model is None or isinstance(model, str | Path))
    return (_named(model) if named else Encoder(model, tokenizer)).rerank(query, vectors)


def check_strength(strength: float) -> None:
    if not 0 <= strength < math.inf:
        raise ValueError(f"strength is {strength}; give a number from 0 (no correction) up, such as 0.5")


_named = lru_cache(maxsize=1)(Encoder)


def _unit_rows(vectors: Any, width: int) -> np.ndarray:
    """An array, a tensor, a list of rows or a table's column, as unit float32 rows."""
    if hasattr(vectors, "detach"):
        vectors = vectors.detach().float().cpu()
    if not len(vectors):
        return np.empty((0, width), np.float32)
    try:
        rows = np.array(list(np.asarray(vectors)), np.float64)  # a column is an array of arrays
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"vectors must be rows of {width} numbers each; pass the vector column alone"
        ) from error
    if rows.shape[1:] != (width,):
        raise ValueError(
            f"vectors have shape {rows.shape} and this model's are (photos, {width}); "
            "name the model that embedded the photos"
        )
    if len(bad := np.flatnonzero(~(np.isfinite(rows).all(1) & rows.any(1)))):
        raise ValueError(f"row {bad[0]} of vectors is zero or not finite; leave out photos with no embedding")
    return unit(rows).astype(np.float32)
