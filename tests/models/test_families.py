"""Exported encoders against each family's stock pipeline, on a photo that is not square."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
import transformers

from devoid.media import read_photo
from devoid.models import PhotoEncoder, RegionEncoder, export, unit

TEXTS = ["a photo of a cat.", "Man's red hat", "dog"]


@pytest.fixture(autouse=True)
def _exact(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVOID_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("DEVOID_PRECISION", "float32")
    monkeypatch.setenv("DEVOID_DEVICE", "openvino")
    real = subprocess.run

    def run(command, **options):
        """Export in this process, which has torch loaded already and knows open_clip's tiny architecture."""
        if "devoid.models.export" in command:
            return export.main(command[-2], Path(command[-1])) or subprocess.CompletedProcess(command, 0)
        return real(command, **options)

    monkeypatch.setattr(subprocess, "run", run)


@pytest.fixture(scope="module")
def photos(samples):
    wide = read_photo(samples / "chelsea.png")
    return wide, wide.crop([100, 0, 273, 300])


def test_clip(tmp_path, photos):
    name = tiny.clip(tmp_path / "model")
    encoder, model = PhotoEncoder(name), transformers.CLIPModel.from_pretrained(name)
    processor = transformers.AutoProcessor.from_pretrained(name, backend="pil")
    inputs = processor(text=TEXTS, images=[p.image() for p in photos], padding=True, return_tensors="pt")
    with torch.no_grad():
        stock = model(**inputs)
    np.testing.assert_allclose(encoder.encode_texts(TEXTS), stock.text_embeds, atol=1e-4)
    np.testing.assert_allclose(encoder.encode_photos(photos), stock.image_embeds, atol=1e-3)


def test_open_clip(tmp_path, photos):
    open_clip = pytest.importorskip("open_clip")
    encoder = PhotoEncoder(tiny.open_clip(tmp_path / "model"))
    model, _, prepare = open_clip.create_model_and_transforms("tiny", str(encoder.checkpoint.path))
    with torch.no_grad():
        texts = model.eval().encode_text(open_clip.get_tokenizer("tiny")(TEXTS)).numpy()
        images = model.encode_image(torch.stack([prepare(photo.image()) for photo in photos])).numpy()
    np.testing.assert_allclose(encoder.encode_texts(TEXTS), unit(texts), atol=1e-4)
    np.testing.assert_allclose(encoder.encode_photos(photos), unit(images), atol=1e-3)


@pytest.mark.parametrize("build", [tiny.owlvit, tiny.owlv2])
def test_owl(tmp_path, photos, build):
    name = build(tmp_path / "model")
    encoder = RegionEncoder(name)
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(name)
    processor = transformers.AutoProcessor.from_pretrained(name, backend="pil")
    texts = encoder.encode_texts(TEXTS)
    fitting = photos[0].crop([100, 100, 196, 160]), photos[0].crop([100, 100, 141, 196])
    for photo in (*fitting, *photos):
        with torch.no_grad():
            stock = model(**processor(text=[TEXTS], images=photo.image(), return_tensors="pt"))
        boxes = processor.post_process_grounded_object_detection(
            stock, threshold=-1, target_sizes=[(photo.height, photo.width)]
        )[0]["boxes"].numpy()
        boxes, logits = (boxes / ([photo.width, photo.height] * 2)).clip(0, 1), stock.logits[0].numpy()
        found = encoder.regions(photo)
        assert np.ptp(logits) > 0.1
        np.testing.assert_allclose(texts, unit(stock.text_embeds[0].numpy()), atol=1e-4)
        if (
            build is tiny.owlv2 and photo not in fitting
        ):  # it shrinks with SciPy's filter, and we with Pillow's
            np.testing.assert_allclose(found.boxes, boxes, atol=0.02)
            assert np.corrcoef(found.logits(texts).ravel(), logits.ravel())[0, 1] > 0.97
        else:
            np.testing.assert_allclose(found.boxes, boxes, atol=1e-4)
            np.testing.assert_allclose(found.vectors, unit(stock.class_embeds[0].numpy()), atol=1e-4)
            np.testing.assert_allclose(found.logits(texts), logits, atol=1e-4)


@pytest.mark.parametrize(("named", "file"), [("tiny/mobile", "a.pt"), ("tiny", "tiny_mobile.pt")])
def test_open_clip_prepares_photos_as_its_tag_says(tmp_path, photos, monkeypatch, named, file):
    open_clip = pytest.importorskip("open_clip")
    path = Path(tiny.open_clip(tmp_path / "model").split(":", 2)[2]).rename(tmp_path / file)
    tag = {"mean": (0, 0, 0), "std": (1, 1, 1), "interpolation": "bilinear", "resize_mode": "squash"}
    monkeypatch.setitem(open_clip.pretrained._PRETRAINED, "tiny", {"mobile": tag | {"quick_gelu": True}})
    settings = {f"image_{key}": value for key, value in tag.items()}
    model, _, prepare = open_clip.create_model_and_transforms(
        "tiny", str(path), force_quick_gelu=True, **settings
    )
    with torch.no_grad():
        images = model.eval().encode_image(torch.stack([prepare(photo.image()) for photo in photos])).numpy()
    ours = PhotoEncoder(f"open_clip:{named}:{path}").encode_photos(photos)
    np.testing.assert_allclose(ours, unit(images), atol=1e-3)
