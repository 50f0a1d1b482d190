"""Fit the activation ranges with which a model's image tower runs in 8 bits, and draw its graphs."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from devoid.media import read_photo
from devoid.models.checkpoint import Checkpoint
from devoid.system import require_torch, write_atomically


def write_ranges(checkpoint: Checkpoint, photos: Sequence[Path], folder: Path) -> Path:
    require_torch("torch")
    from devoid.models.quantize import fit_grids
    from devoid.models.towers import load_towers

    towers, content = load_towers(checkpoint), io.BytesIO()
    chosen = photos[: 96 if towers.pool else 48]  # a detector sees more patches in each
    grids = fit_grids(towers.image, (towers.spec.framing(read_photo(path)) for path in chosen))
    np.savez_compressed(content, allow_pickle=False, **grids)
    write_atomically(path := folder / f"{checkpoint.key}.npz", content.getvalue())
    return path


def write_graphs(checkpoint: Checkpoint, models: Path) -> None:
    """`models` is that package's source folder, which holds the checkpoint's ranges."""
    require_torch("torch")
    from devoid.models.export import write_blueprints

    write_blueprints(checkpoint, models / "ranges" / f"{checkpoint.key}.npz", models / "graphs")
