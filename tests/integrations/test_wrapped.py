"""Each library's own output is the reference, on tiny random models."""

import copy
import socket

import numpy as np
import pytest
import torch
import transformers

import devoid
from devoid.encoding.calibrations import saved_path
from devoid.models import PHOTO_MODEL, unit
from devoid.models.checkpoint import locate
from devoid.scoring import Calibration
from devoid.scoring.correction import project_out
from devoid.scoring.prompts import ANCHORS
from devoid.system import write_atomically

KINDS = ["clip", "clip text", "siglip", "open_clip", "sentence clip", "sentence siglip"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory, clip_tokenizer, tower, text_tower):
    torch.manual_seed(0)
    saved = {}
    for family in ("CLIP", "Siglip"):
        model, config, images, processor = (
            getattr(transformers, family + part)
            for part in ("Model", "Config", "ImageProcessor", "Processor")
        )
        towers = {
            "text_config": text_tower | {"attention_dropout": 0.5},
            "vision_config": tower | {"image_size": 8, "patch_size": 4},
        }
        saved[family.lower()] = folder = tmp_path_factory.mktemp(family)
        model(config(**towers)).save_pretrained(folder)
        processor(image_processor=images(), tokenizer=clip_tokenizer).save_pretrained(folder)
    return saved


@pytest.fixture(scope="module", params=KINDS)
def loaded(request, folders, clip_tokenizer, text_tower):
    """The arguments of `Encoder`, and the library's own way from a text to a vector."""
    kind = request.param
    if kind == "open_clip":
        import open_clip

        size = {"layers": 1, "width": 64}
        model = open_clip.CLIP(16, size | {"image_size": 8, "patch_size": 4}, size | {"heads": 2})
        tokenizer = open_clip.SimpleTokenizer()
        return (model, tokenizer), lambda text: model.encode_text(tokenizer([text]))
    if kind == "clip text":
        model = transformers.CLIPTextModelWithProjection(transformers.CLIPTextConfig(**text_tower))
        return (
            model,
            clip_tokenizer,
        ), lambda t: model(**clip_tokenizer([t], return_tensors="pt")).text_embeds
    folder = folders[kind.split()[-1]]
    model, processor = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoProcessor.from_pretrained(folder),
    )

    def embed(text):
        padding = "max_length" if "siglip" in kind else False
        ids = clip_tokenizer([text], padding=padding, return_tensors="pt").input_ids
        return model.get_text_features(ids).pooler_output

    if kind.startswith("sentence"):
        from sentence_transformers import SentenceTransformer

        return (SentenceTransformer(str(folder), device="cpu", local_files_only=True),), embed
    return (model, processor), embed


def test_vectors_are_the_models_own_with_equation_2(loaded):
    arguments, embed = loaded
    arguments[0].eval()
    texts = ["a cat", "a street with no cars", "cars", *ANCHORS]
    own = unit(torch.cat([embed(text) for text in texts]).detach().numpy())
    encoder = devoid.Encoder(*arguments, strength=0.7)
    expected = [own[0], unit(project_out(own[1], own[2:3], own[3:].mean(0), 0.7))]
    np.testing.assert_allclose(encoder.encode_queries(texts[:2]), expected, atol=1e-5)
    assert encoder.encode_queries([]).shape == (0, own.shape[1])
    assert sorted(encoder.rerank("a man without a hat", own).order) == list(range(len(own)))


def test_the_model_is_left_as_it_was(loaded):
    model = loaded[0][0].train()
    next(model.children()).eval()
    before = [layer.training for layer in model.modules()], copy.deepcopy(model.state_dict())
    first, second = (devoid.Encoder(*loaded[0]).encode_queries(["no cars"]) for _ in range(2))
    np.testing.assert_array_equal(first, second)  # dropout was off
    assert [layer.training for layer in model.modules()] == before[0]
    torch.testing.assert_close(model.state_dict(), before[1], rtol=0, atol=0)


def test_words_past_the_token_limit_count(loaded):
    start = "a street with " + "old houses and tall trees and " * 14
    plain, corrected = (devoid.Encoder(*loaded[0], strength=strength) for strength in (0, 1))
    cars, dogs = plain.encode_queries([start + "cars", start + "dogs"])
    assert np.abs(cars - dogs).max() > 1e-4
    negated = [start + "shops, but no cars"]
    assert np.abs(corrected.encode_queries(negated) - plain.encode_queries(negated)).max() > 1e-3
    assert np.isfinite(plain.encode_queries(["q1" * 200, "caf\udce9"])).all()


def test_calibration_is_found_without_the_network(folders, clip_tokenizer, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    model = transformers.AutoModel.from_pretrained(folders["siglip"])
    assert not devoid.Encoder(model, clip_tokenizer).calibration.fitted
    numbers = Calibration(fitted=True, search_strength=0.123)
    write_atomically(saved_path(locate(folders["siglip"]).key, "any"), numbers.dumps().encode())
    assert devoid.Encoder(model, clip_tokenizer).strength == 0.123
    model.name_or_path = PHOTO_MODEL
    assert devoid.Encoder(model, clip_tokenizer).calibration == devoid.Encoder().calibration != Calibration()
    model.name_or_path = ""
    assert devoid.Encoder(model, clip_tokenizer).calibration == Calibration()


def test_wrong_arguments_are_explained(text_tower, clip_tokenizer):
    bare = transformers.CLIPTextModel(transformers.CLIPTextConfig(**text_tower))
    for arguments, message in [
        ((bare,), "needs its processor or tokenizer"),
        ((bare, clip_tokenizer), "load the whole model"),
        ((0.5,), "model is a float"),
        ((None, clip_tokenizer), "goes with a loaded model"),
    ]:
        with pytest.raises(ValueError, match=message):
            devoid.Encoder(*arguments)
