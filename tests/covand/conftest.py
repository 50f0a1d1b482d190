import json
import re

import numpy as np
import pytest
from PIL import Image

from tests.mock_endpoint import server  # noqa: F401

DRAFT = {
    "present": ["hat", "red coat", "sitting"],
    "absent": ["beard", "scarf", "running"],
    "pairs": [
        {
            "negative_attribute": "hat",
            "negative_caption": "A man without a hat.",
            "positive_attribute": "beard",
            "positive_caption": "a beardless man",
        },
        {
            "negative_attribute": "sitting",
            "negative_caption": "a man who isn't sitting",
            "positive_attribute": "scarf",
            "positive_caption": "a man lacking a scarf",
        },
    ],
}


def labeller(request):
    """Stands in for a capable model. The other man, A, has a beard and no hat or scarf."""
    if '"present"' in request.prompt:
        return DRAFT
    captions = dict(re.findall(r"^(\d)\. (.*)$", request.prompt, re.MULTILINE))
    if "lettered" not in request.prompt:
        return {n: "beard" in text or "scarf" in text for n, text in captions.items()}
    fits = {"beard": ["unlettered"], "scarf": ["unlettered", "A"], "hat": ["A"], "sitting": []}
    return {n: next(boxes for word, boxes in fits.items() if word in text) for n, text in captions.items()}


@pytest.fixture
def capable(server):  # noqa: F811
    server.answer = labeller
    return server


@pytest.fixture
def boxed(tmp_path):
    """Writes 300 x 200 photos and their COCO file from {name: [(label, xywh), ...]}."""

    def write(photos):
        (tmp_path / "photos").mkdir(exist_ok=True)
        labels = sorted({box[0] for boxes in photos.values() for box in boxes})
        data = {"categories": [{"id": i, "name": n} for i, n in enumerate(labels)], "images": []}
        data["annotations"] = []
        for number, (name, boxes) in enumerate(photos.items()):
            pixels = np.random.default_rng(number).integers(0, 100, (200, 300, 3), np.uint8)
            Image.fromarray(pixels).save(tmp_path / "photos" / name)
            data["images"].append({"id": number, "file_name": name, "width": 300, "height": 200})
            data["annotations"] += [
                {"image_id": number, "category_id": labels.index(label), "bbox": box, "iscrowd": len(crowd)}
                for label, box, *crowd in boxes
            ]
        (tmp_path / "boxes.json").write_text(json.dumps(data))
        return tmp_path / "boxes.json", tmp_path / "photos"

    return write


@pytest.fixture
def men(boxed):
    """Six photos of one man, and one of two."""
    man = ("man", [20, 40, 90, 120])
    return boxed({f"{n}.png": [man] for n in range(6)} | {"two.png": [man, ("man", [180, 0, 90, 150])]})


@pytest.fixture
def built(men, capable, tmp_path):
    from devoid import covand
    from devoid.models.endpoint import Endpoint

    covand.build(covand.Plan.of(*men), tmp_path / "out", Endpoint(capable.url, "big"))
    capable.requests.clear()
    return tmp_path / "out"
