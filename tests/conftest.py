"""Every test gets an index of its own. Compiled models stay in the user's cache, since they take a while."""

import os
import shutil
import subprocess
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import av
import pytest
from PIL import Image

import devoid

SAMPLES = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")


def pytest_collection_modifyitems(items):
    """pip cannot install spaCy's English model, so only CI insists on it."""
    if not find_spec("en_core_web_sm") and not os.environ.get("CI"):
        for item in items:
            if item.path.parent.name == "training" or item.path.name == "test_adapted.py":
                item.add_marker(pytest.mark.skip(reason="needs `python -m spacy download en_core_web_sm`"))


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A folder of scikit-image's openly licensed photos. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("samples")
    for name in SAMPLES:
        shutil.copyfile(Path(str(files("skimage"))) / "data" / name, folder / name)
    return folder


@pytest.fixture(autouse=True)
def index_dir(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("index")
    monkeypatch.setenv("DEVOID_INDEX_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def _indexed(samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEVOID_INDEX_DIR", str(folder))
        library = devoid.Library(samples)
        library.update()
    return folder, library.models


@pytest.fixture
def open_library(_indexed, index_dir):
    """Opens any folder with the default models loaded. Copies of the samples cost nothing to index."""
    shutil.copytree(_indexed[0], index_dir, dirs_exist_ok=True)

    def open_(folder, **options):
        library = devoid.Library(folder, **options)
        library.models = _indexed[1]
        return library

    return open_


@pytest.fixture
def library(open_library, samples):
    """The samples, indexed with the real default models."""
    return open_library(samples)


@pytest.fixture
def run():
    """Runs `devoid ARGS...` as a user would."""

    def run_(*args, **options):
        command = [sys.executable, "-m", "devoid", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run_


@pytest.fixture
def clip(samples, tmp_path):
    """Writes a video that shows each of some samples for a second."""

    def clip_(*names):
        with av.open(tmp_path / "clip.mp4", "w") as video:
            stream = video.add_stream("mpeg4", rate=1, width=448, height=320, bit_rate=2_000_000)
            for name in names:
                still = Image.open(samples / name).convert("RGB").resize((448, 320))
                video.mux(stream.encode(av.VideoFrame.from_image(still)))
            video.mux(stream.encode())
        return tmp_path / "clip.mp4"

    return clip_
