import numpy as np
import pytest

from devoid.index.packing import pack_regions, unpack_regions
from devoid.models import unit
from devoid.scoring import RegionEvidence


@pytest.mark.parametrize(("count", "probes"), [(64, 3), (64, 100), (7, 2)])
def test_packed_regions_multiply_like_the_real_ones(count, probes):
    random = np.random.default_rng(count)
    vectors, views = (unit(random.normal(size=(11, count, width))) for width in (512, 768))
    regions = RegionEvidence(vectors, views, *random.random((3, 11, count)), random.random((11, count, 4)))
    packed, texts = unpack_regions([pack_regions(regions)], 1), unit(random.normal(size=(probes, 512))).T
    assert np.abs(packed.embeddings @ texts - vectors @ texts).max() < 0.025
    others = unit(random.normal(size=(probes, 768))).T
    assert np.abs(packed.roi_embeddings @ others - views @ others).max() < 0.025
    for name in ("shift", "scale", "objectness"):
        assert getattr(packed, name) == pytest.approx(getattr(regions, name), abs=1e-3)
    assert packed.boxes == pytest.approx(regions.boxes, abs=1e-4)
