"""Both routes with SmolVLM's real weights: in this process, and behind `transformers serve`."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from devoid import Detector, covand, parse
from devoid.covand import endpoint_labeller
from devoid.detection.verification import Verifier
from devoid.media import read_photo
from devoid.models.endpoint import SURE
from devoid.models.local_answerer import LocalAnswerer


@pytest.fixture
def plan(samples, tmp_path):
    boxes = {"woman": [20, 10, 350, 500], "helmet": [275, 340, 235, 170]}
    coco = {
        "images": [{"id": 0, "file_name": "astronaut.png"}],
        "categories": [{"id": name, "name": name} for name in boxes],
        "annotations": [{"image_id": 0, "category_id": name, "bbox": box} for name, box in boxes.items()],
    }
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    whole = covand.Plan.of(tmp_path / "boxes.json", samples)
    return covand.Plan(whole.images, whole.scenes, [r for r in whole.regions if r.noun == "woman"], 0)


def test_the_local_route_encodes_a_crop_once_and_resumes_without_a_model(plan, tmp_path, monkeypatch):
    answerer, looks = LocalAnswerer(covand.LOCAL_MODEL), []
    look = answerer.look
    monkeypatch.setattr(answerer, "look", lambda photo: looks.append(photo) or look(photo))
    covand.build(plan, tmp_path / "out", answerer)
    pairs = covand.read_pairs(tmp_path / "out")
    assert len(looks) == 1
    assert pairs and len({pair.negative_attribute for pair in pairs}) == len(pairs)
    assert {"smiling", "with a helmet"} <= set(pairs[0].present_attributes)
    assert not {"smiling", "indoors", "with short hair"} & set(pairs[0].absent_attributes)
    assert all(parse(pair.positive_caption).instance.noun == "woman" for pair in pairs)

    idle = LocalAnswerer(covand.LOCAL_MODEL)
    monkeypatch.setattr(Detector, "detect", None)
    covand.build(plan, tmp_path / "out", idle)
    assert covand.read_pairs(tmp_path / "out") == pairs
    assert "model" not in vars(idle)


def test_boxes_are_found_in_photos_without_labels(open_library, samples):
    library = open_library(samples)
    found = {(region.scene.name, region.noun) for region in covand.Plan.found(library).regions}
    assert {("camera.png", "person"), ("motorcycle_left.png", "motorcycle")} <= found
    assert {region.scene.name for region in covand.Plan.found(library, ["cup"]).regions} == {"coffee.png"}
    with pytest.raises(ValueError, match="no subject was found"):
        covand.Plan.found(library, ["giraffe"])
    with pytest.raises(ValueError, match="has a negation"):
        covand.Plan.found(library, ["person without a hat"])


@pytest.fixture
def served(tmp_path):
    """The URL and the model's name. Its copy does not split pictures into 17 tiles, which takes a minute."""
    folder = tmp_path / "model"
    folder.mkdir()
    for file in LocalAnswerer().checkpoint.path.iterdir():
        if file.name == "preprocessor_config.json":
            (folder / file.name).write_text(
                json.dumps(json.loads(file.read_text()) | {"do_image_splitting": False})
            )
        else:
            (folder / file.name).symlink_to(file)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--device", "cpu", "--dtype", "bfloat16"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with subprocess.Popen(command, env=environment) as process:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                assert process.poll() is None, "the server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", str(folder)
        finally:
            process.kill()


def test_a_real_server(plan, samples, tmp_path, monkeypatch, served):
    verifier = Verifier(served[1], served[0])
    photo = read_photo(samples / "astronaut.png")
    odds = verifier.judge(photo, [[20, 10, 370, 510]], parse("a woman not smiling, with no beard").instance)
    assert {c.target: z.tolist() for c, z in odds.items()} == {"smiling": [SURE], "beard": [-SURE]}

    monkeypatch.setattr(
        endpoint_labeller, "_LIMIT", 12
    )  # this model cannot write the JSON, however long it tries
    report = covand.build(plan, tmp_path / "out", verifier.answerer)
    assert report.dropped in ({"cut off": 1}, {"bad JSON": 1})
    assert verifier.answerer.usage.requests == 3
    assert verifier.answerer.usage.input_tokens > 3 * 64
