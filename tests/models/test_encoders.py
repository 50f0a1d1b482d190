"""The real default models, compiled, against transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from devoid.media import read_photo
from devoid.models import ModelError, PhotoEncoder, RegionEncoder, unit
from devoid.models.checkpoint import locate
from devoid.system import in_parallel

TEXTS = ["A cup of coffee, on a saucer.", "ein Löffel"]


def stock(encoder, kind, path, **options):
    folder = encoder.checkpoint.path
    processor = transformers.AutoProcessor.from_pretrained(folder, backend="pil")
    inputs = processor(
        text=[t.lower() for t in TEXTS], images=Image.open(path), return_tensors="pt", **options
    )
    with torch.inference_mode():
        return kind.from_pretrained(folder)(**inputs)


def test_whole_photo_vectors(library, samples):
    encoder, photo = library.models.photos, read_photo(samples / "coffee.png")
    theirs = stock(
        encoder, transformers.AutoModel, samples / "coffee.png", padding="max_length", max_length=64
    )
    look = encoder.features(photo)
    assert look.embedding @ theirs.image_embeds[0].numpy() > 0.985
    assert (encoder.encode_texts(TEXTS) * theirs.text_embeds.numpy()).sum(1).min() > 0.998
    assert encoder.roi_embeddings(look, np.float32([[0, 0, 1, 1]]))[0] @ look.embedding > 0.999


def test_regions(library, samples):
    encoder = library.models.regions
    theirs = stock(encoder, transformers.OwlViTForObjectDetection, samples / "coffee.png")
    ours = encoder.regions(read_photo(samples / "coffee.png"))
    logits, best = ours.logits(encoder.encode_texts(TEXTS)), int(theirs.logits[0, :, 0].argmax())
    assert np.corrcoef(logits.ravel(), theirs.logits.ravel())[0, 1] > 0.98
    x, y, w, h = theirs.pred_boxes[0, best].tolist()
    assert ours.boxes[best] == pytest.approx([x - w / 2, y - h / 2, x + w / 2, y + h / 2], abs=0.02)


def test_the_shipped_graphs_equal_transformers_in_float32(samples, monkeypatch):
    monkeypatch.setenv("DEVOID_PRECISION", "float32")
    encoder, path = RegionEncoder(), samples / "coffee.png"
    theirs = stock(encoder, transformers.OwlViTForObjectDetection, path)
    logits = encoder.regions(read_photo(path)).logits(encoder.encode_texts(TEXTS))
    assert logits == pytest.approx(theirs.logits[0].numpy(), abs=0.01)
    encoder = PhotoEncoder()
    theirs = stock(encoder, transformers.AutoModel, path, padding="max_length", max_length=64)
    assert encoder.features(read_photo(path)).embedding == pytest.approx(
        theirs.image_embeds[0].numpy(), abs=1e-3
    )
    assert encoder.encode_texts(TEXTS) == pytest.approx(theirs.text_embeds.numpy(), abs=1e-4)


def test_an_emptied_file_in_the_cache_mends_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVOID_CACHE_DIR", str(tmp_path))
    expected = RegionEncoder().encode_fixed(["a cat"])
    for path in [
        *tmp_path.glob("names/*"),
        *tmp_path.glob("exports/*/prompts/*"),
        *tmp_path.glob("exports/*/spec.json"),
    ]:
        path.write_bytes(b"")
    assert RegionEncoder().encode_fixed(["a cat"]) == pytest.approx(expected)


def test_the_torch_path_that_gpus_take_agrees(library, samples, monkeypatch):
    photo, box = read_photo(samples / "rocket.jpg"), np.float32([[0.3, 0.1, 0.7, 0.9]])
    compiled = library.models.photos
    expected = compiled.roi_embeddings(compiled.features(photo), box)[0]
    monkeypatch.setenv("DEVOID_DEVICE", "cpu")
    encoder = PhotoEncoder()
    assert encoder.roi_embeddings(encoder.features(photo), box)[0] @ expected > 0.97


def test_any_text_has_a_unit_vector(library):
    vectors = library.models.regions.encode_texts(["", "\udceb <|endoftext|>", "word " * 100])
    assert vectors == pytest.approx(unit(vectors))
    assert np.isfinite(vectors).all()


def test_a_checkpoint_changed_in_place_gets_a_new_key(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVOID_CACHE_DIR", str(tmp_path / "cache"))
    (folder := tmp_path / "model").mkdir()
    for name in ("config.json", "model.safetensors", "preprocessor_config.json", "tokenizer.json"):
        (folder / name).write_text(json.dumps({"model_type": "bert"}))
    keys = [locate(folder).key, locate(shutil.copytree(folder, tmp_path / "copy")).key]
    for name in ("model.safetensors", "preprocessor_config.json"):
        (folder / name).write_text("retrained")
        keys.append(locate(folder).key)
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3
    with pytest.raises(ModelError, match="is a bert"):
        RegionEncoder(folder)


def test_parallel_work_keeps_its_order():
    assert list(in_parallel(lambda x: x * x, range(50), 3)) == [x * x for x in range(50)]
