import subprocess
from pathlib import Path

import hats
import pytest

from devoid.models import export


@pytest.fixture(scope="session")
def _cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _tiny_models(_cache, monkeypatch):
    """Float32, a cache of these tests' own, and exports in this process, which has torch loaded already."""
    from accelerate.state import AcceleratorState

    real = subprocess.run

    def run(command, **options):
        if "devoid.models.export" in command:
            return export.main(command[-2], Path(command[-1])) or subprocess.CompletedProcess(command, 0)
        return real(command, **options)

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setenv("DEVOID_CACHE_DIR", str(_cache))
    monkeypatch.setenv("DEVOID_PRECISION", "float32")
    monkeypatch.setenv("DEVOID_DEVICE", "openvino")
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return hats.data_set(tmp_path_factory.mktemp("hats"), 24)
