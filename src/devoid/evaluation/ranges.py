"""Refit a model's 8-bit activation ranges: `python -m devoid.evaluation.ranges MODEL FOLDER`."""

import os
import sys
from pathlib import Path

import numpy as np

from devoid.library.scan import scan
from devoid.media import read_photo
from devoid.models.checkpoint import locate
from devoid.models.quantize import fit_grids
from devoid.models.runtime import RANGES
from devoid.models.towers import load_towers


def main(model: str, folder: Path) -> None:
    checkpoint = locate(model)
    towers = load_towers(checkpoint)
    names = sorted(scan(folder).files)[: 96 if towers.pool else 48]  # a detector sees more patches in each
    inputs = (towers.spec.framing(read_photo(folder / os.fsdecode(name))) for name in names)
    np.savez_compressed(
        RANGES / f"{checkpoint.key}.npz", allow_pickle=False, **fit_grids(towers.image, inputs)
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
