"""Each photo's regions, computed once and kept in the cache folder, since the image side never trains."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from devoid.media import read_photo
from devoid.models import RegionEncoder, Regions
from devoid.models.compiling import EXPORT_VERSION
from devoid.system import cache_folder, in_parallel, write_atomically


def cached_regions(encoder: RegionEncoder, files: Sequence[Path]) -> Iterator[Regions]:
    """The regions of each file, in order."""
    folder = cache_folder() / "regions" / f"{encoder.key}-v{EXPORT_VERSION}"

    def regions(file: Path) -> Regions:
        with file.open("rb") as stream:
            path = folder / hashlib.file_digest(stream, "sha256").hexdigest()
        if not path.exists():
            found = encoder.regions(read_photo(file, side=encoder.spec.framing.side))
            arrays = vars(found) | {"vectors": found.vectors.astype(np.float16)}
            write_atomically(path, save({name: np.ascontiguousarray(a) for name, a in arrays.items()}))
        return Regions(**{name: array.astype(np.float32) for name, array in load(path.read_bytes()).items()})

    return in_parallel(regions, files)
