"""What the frozen image side computes of each photo, kept in the cache folder."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from devoid.media import Photo, digest_of, read_photo
from devoid.models import PhotoEncoder, RegionEncoder, Regions
from devoid.models.compiling import EXPORT_VERSION
from devoid.models.region_tower import RegionTower
from devoid.scoring.geometry import widened
from devoid.system import cache_folder, write_atomically

_MARGIN = 0.08


class Activations:
    def __init__(self, encoder: RegionEncoder, tower: RegionTower) -> None:
        self.encoder, self.tower = encoder, tower
        self._name = cache(lambda file: digest_of(file).hex())

    def regions(self, file: Path) -> Regions:
        def compute(photo: Photo) -> dict[str, Tensor]:
            found = {name: torch.tensor(array) for name, array in vars(self.encoder.regions(photo)).items()}
            return found | {"vectors": found["vectors"].half()}

        kept = self._kept(file, f"regions-v{EXPORT_VERSION}", compute)
        return Regions(**{name: tensor.float().numpy() for name, tensor in kept.items()})

    def states(self, file: Path, depth: int) -> Tensor:
        """Those that enter the layer at `depth`."""
        kind = f"layer{depth}-{'bfloat16' if self.tower.is_rounded else 'float32'}"
        return self._kept(file, kind, lambda photo: {"states": self.tower.lower(photo, depth)})["states"]

    def crops(self, file: Path, rows: Sequence[int], encoder: PhotoEncoder) -> np.ndarray:
        """Another model's vector for a crop of each of these regions."""

        def compute(photo: Photo) -> dict[str, Tensor]:
            boxes = self.regions(file).boxes[list(rows)] * ([photo.width, photo.height] * 2)
            return {
                "crops": torch.tensor(encoder.encode_photos([photo.crop(widened(b, _MARGIN)) for b in boxes]))
            }

        kind, part = f"crops-v{EXPORT_VERSION}-{encoder.key}", "".join(f"-{row}" for row in rows)
        return self._kept(file, kind, compute, part)["crops"].numpy()

    def _kept(
        self, file: Path, kind: str, compute: Callable[[Photo], dict[str, Tensor]], part: str = ""
    ) -> dict[str, Tensor]:
        path = cache_folder() / "activations" / f"{self.encoder.key}-{kind}" / (self._name(file) + part)
        if not path.exists():
            write_atomically(path, save(compute(read_photo(file, side=self.encoder.spec.framing.side))))
        return load(path.read_bytes())
