"""The entries' text embeddings that ship for the default models, so that common words need no text model."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

SHIPPED = Path(__file__).with_name("embeddings")


@cache
def shipped(model_key: str) -> dict[str, np.ndarray]:
    """Unit embeddings by name. Empty for a model that has none."""
    if not (path := SHIPPED / f"{model_key}.npz").exists():
        return {}
    with np.load(path) as table:
        embeddings = table["mean"] + table["codes"] * table["steps"]
        return dict(zip(table["names"].tolist(), embeddings, strict=True))


def dumps(names: Sequence[str], embeddings: np.ndarray) -> bytes:
    """A file for `SHIPPED`: each number in 8 bits, as its distance from the mean."""
    mean = embeddings.mean(0)
    steps = np.abs(embeddings - mean).max(0) / 127
    codes, file = np.round((embeddings - mean) / steps).astype(np.int8), io.BytesIO()
    np.savez_compressed(file, names=np.array(names), mean=mean, steps=steps, codes=codes)
    return file.getvalue()
