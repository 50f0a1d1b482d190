import json

import pytest
from PIL import Image

from devoid.encoding.calibrations import load, saved_path
from devoid.scoring import Calibration
from devoid.system import write_atomically

BOXES = {  # x, y, width, height, as shares of the photo
    "chelsea.png": ("cat", [0.0, 0.0, 0.9, 1.0], "a striped cat"),
    "coffee.png": ("cup", [0.29, 0.05, 0.41, 0.6], "a cup with a spoon"),
    "camera.png": ("man", [0.0, 0.11, 0.65, 0.89], "a man with a camera"),
}


@pytest.fixture
def labels(samples, tmp_path):
    (tmp_path / "photos").mkdir()
    data = {
        "images": [],
        "annotations": [],
        "categories": [{"id": n, "name": n} for n, _, _ in BOXES.values()],
    }
    for number, (file, (name, box, caption)) in enumerate(list(BOXES.items()) * 7):
        image = Image.open(samples / file).resize((300, 300)).rotate(number / 4)
        image.save(tmp_path / "photos" / f"{number}.png")
        data["images"].append({"id": number, "file_name": f"{number}.png", "width": 300, "height": 300})
        record = {"id": number, "image_id": number, "category_id": name, "caption": caption}
        data["annotations"].append(record | {"bbox": [300 * share for share in box]})
    (tmp_path / "labels.json").write_text(json.dumps(data))
    return tmp_path / "labels.json"


def test_a_fit_is_saved_and_used(labels, open_library, run):
    library = open_library(labels.parent / "photos")
    done = run("calibrate", labels, "--images", library.path, "--captions", labels)
    assert done.returncode == 0, done.stderr
    saved = Calibration.read(saved_path(library.models.photos.key, library.models.regions.key))
    assert saved.fitted
    assert library.models.calibration() == saved
    assert {match.path.stem for match in library.search("a cat")} == {str(n) for n in range(0, 21, 3)}

    threshold = ["calibrate", labels, "--images", library.path, "--concept", "cats=cat", "--miss-rate"]
    assert "needs 100" in run(*threshold, "0.01").stderr
    assert "keeps 100%" in run(*threshold, "0.2").stdout
    assert 0 < library.models.calibration().thresholds["cats"] <= 0.5
    refitted = run("calibrate", labels, "--images", library.path, "--only", "things")
    assert refitted.returncode == 0 and "cats" in library.models.calibration().thresholds


def test_each_pair_of_models_keeps_its_own_calibration(library):
    key, shipped = library.models.photos.key, library.models.calibration()
    other = Calibration(detector="other", fitted=True, search_strength=0.123)
    write_atomically(saved_path(key, "other"), other.dumps().encode())
    assert library.models.calibration() == library.models.calibration(regions=False) == shipped
    assert load(key, "other").search_strength == 0.123
    assert not load(key, "a third").fitted
