import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import spacy

from devoid.detection import adapted
from devoid.detection.adapted import MERGINGS, emphasis, load_adapted
from devoid.media import read_photo
from devoid.models import PHOTO_MODEL, REGION_MODEL, ModelError, RegionEncoder
from devoid.models.adapters import Adapter, AdapterConfig, targets_of
from devoid.models.checkpoint import locate
from devoid.models.merged_towers import TextTower


def words(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("text", "phrases", "boosted"),
    [
        ("person without a helmet", ["person", "without a helmet"], ["without"]),
        ("person with a helmet", ["person", "with a helmet"], []),
        ("cat not lying", ["cat", "not lying"], ["not"]),
        ("A man who isn't holding a red cup.", ["A man", "who", "is", "n't holding a red cup", "."], ["n't"]),
        ("a dog with no collar", ["a dog", "with no collar"], ["no"]),
        ("an unpeeled banana", ["an unpeeled banana"], ["un"]),
        ("a man with his hat missing", ["a man", "with his hat missing"], ["missing"]),
        ("", [], []),
    ],
)
def test_phrases_and_cues(text, phrases, boosted):
    found = emphasis(text, "negtome")
    assert words(text, found.phrases) == phrases
    assert words(text, found.boosted) == boosted


@pytest.mark.parametrize(
    ("merging", "expected"),
    [
        ("none", ([], [], [])),
        ("noun-only", (["a man", "without a hat"], ["man", "hat"], [])),
        ("cue-only", (["a man without", "a hat"], ["without"], [])),
        ("head-boost", (["a man", "without a hat"], ["man", "hat"], [])),
        ("attention-bias", ([], [], ["without"])),
    ],
)
def test_variants(merging, expected):
    text = "a man without a hat"
    assert tuple(words(text, spans) for spans in emphasis(text, merging)) == expected


def test_a_missing_english_model_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(spacy.util, "is_package", lambda _: False)
    with pytest.raises(ImportError, match="spacy download en_core_web_sm"):
        adapted._english.__wrapped__()


@pytest.fixture(scope="module")
def tower():
    return TextTower(locate(REGION_MODEL))


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder, checkpoint = tmp_path_factory.mktemp("adapter"), locate(REGION_MODEL)
    model = TextTower(checkpoint).model
    Adapter.fresh(model, AdapterConfig(REGION_MODEL, targets_of(model, "deep"), checkpoint.key)).save(folder)
    return folder


def test_a_fresh_adapter_leaves_the_real_detector_as_it_is(fresh, samples):
    encoder, photo = RegionEncoder(), read_photo(samples / "astronaut.png")
    texts = ["Person  without a helmet", "<|endoftext|> café", "a woman who stands beside a flag " * 4]
    detector = load_adapted(fresh, None, lambda: encoder)
    with ThreadPoolExecutor(3) as pool:
        vectors = np.concatenate(list(pool.map(lambda text: detector.encode_texts([text]), texts)))
    assert ((vectors * encoder.encode_texts(texts)).sum(1) > 0.998).all()
    plain, ((boxes, logits),) = encoder.regions(photo), detector.ground(photo, texts[:1])
    np.testing.assert_array_equal(boxes, plain.boxes)
    np.testing.assert_allclose(logits, plain.logits(vectors)[:, 0], atol=1e-4)


@pytest.mark.parametrize("merging", [name for name in MERGINGS if name != "none"])
def test_the_boost_of_each_variant_changes_the_real_text_vector(tower, merging):
    config = AdapterConfig(REGION_MODEL, ("any",), merging=merging)
    flat, boosted = (
        adapted.AdaptedRegions(replace(config, beta=beta), tower, None).encode_texts(["a man without a hat"])
        for beta in (1, 4)
    )
    assert np.linalg.norm(boosted - flat) > 0.001 * np.linalg.norm(flat)


def test_an_adapter_of_version_1_keeps_the_merging_that_it_was_trained_with(fresh, tmp_path):
    old = shutil.copytree(fresh, tmp_path / "old") / "adapter.json"
    old.write_text(json.dumps(json.loads(old.read_text()) | {"version": 1, "merging": "cue-only"}))
    assert emphasis("a man without a hat", adapted.read_config(old.parent).merging) == ((), [(6, 13)], ())


def test_another_base_is_refused(fresh):
    with pytest.raises(ModelError, match=f"trained on {REGION_MODEL}"):
        load_adapted(fresh, PHOTO_MODEL, RegionEncoder)
