"""Each family from a data set to an adapter in use, on tiny random models."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import hats
import numpy as np
import pytest
import tiny
import torch

from devoid.covand import read_pairs
from devoid.detection.adapted import attach, load_adapted
from devoid.detection.verification import Verifier
from devoid.media import read_photo
from devoid.models import RegionEncoder, Regions
from devoid.models.checkpoint import locate
from devoid.models.merged_towers import TextTower
from devoid.models.region_tower import RegionTower
from devoid.training import Settings, train
from devoid.training.dino import DinoTask
from devoid.training.examples import examples_of
from devoid.training.generative import VerifierTask
from devoid.training.guide import subject_regions
from devoid.training.owl_losses import guide_loss, unlabelled_loss
from devoid.training.owl_targets import Targets, contents_of, targets_of
from devoid.training.trainer import run

TEXTS = ["man without a hat", "man with a hat"]


def margins(detector):
    """By how many logits the true text beats the false one, without a hat and with one."""
    found = [detector.ground(read_photo(hats.photo(hat)), TEXTS) for hat in (0, 1)]
    return [found[hat][hat][1].max() - found[hat][1 - hat][1].max() for hat in (0, 1)]


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    return hats.grounding_dino(tmp_path_factory.mktemp("dino"))


def test_grounding_dino_learns_with_and_without(dino, data, tmp_path):
    train(data, tmp_path / "start", dino, steps=1, batch=1, rate=1e-9)
    assert min(margins(load_adapted(tmp_path / "start", None, RegionEncoder))) < 0
    examples = [example for example in examples_of(read_pairs(data)) if example.attribute == "hat"][:2]
    run(DinoTask(locate(dino)), examples, [], Settings(200, 2, 0.03, at_once=2), tmp_path / "end")
    detector = load_adapted(tmp_path / "end", dino, RegionEncoder)
    assert min(margins(detector)) > 1

    photo = read_photo(hats.photo(True))
    with ThreadPoolExecutor(2) as pool:
        alone = list(pool.map(lambda text: detector.ground(photo, [text])[0], TEXTS))
    np.testing.assert_array_equal([z for _, z in alone], [z for _, z in detector.ground(photo, TEXTS)])
    shares = json.loads((tmp_path / "start" / "attention.json").read_text())
    np.testing.assert_allclose(np.sum([shares["before"], shares["after"]], -1), np.ones((2, 3)), atol=1e-3)


def test_each_dino_row_has_its_own_label_map(dino):
    task, box = DinoTask(locate(dino)), np.array([[0.25, 0.25, 0.75, 0.75]])
    kept = np.arange(8) < np.array([[4], [5], [8]])
    logits = torch.full((3, 2, 8), -20.0)
    for row, count in enumerate(kept.sum(1)):
        logits[row, 0, 1 : count - 2] = 20
    boxes = torch.full((3, 2, 4), 0.5)
    assert task.row_losses(logits, boxes, kept, [box] * 3).max() < 1e-4
    assert task.row_losses(logits, boxes, kept, [box[:0]] * 3).min() > 10


@pytest.mark.parametrize(("build", "image_layers"), [(tiny.owlvit, 0), (tiny.owlvit, 2), (tiny.owlv2, 2)])
def test_owl_trains_on_cached_activations(build, image_layers, data, tmp_path, monkeypatch):
    monkeypatch.setitem(tiny._LAYERS, "num_hidden_layers", 4)
    base, settings = build(tmp_path / "base"), {"steps": 20, "batch": 8, "image_layers": image_layers}
    trained = train(data, tmp_path / "a", base, **settings)
    assert trained.history.validation[-1][1] < trained.history.validation[0][1]
    encoder, photo = RegionEncoder(base), read_photo(hats.photo(True))
    (boxes, logits), _ = load_adapted(tmp_path / "a", None, RegionEncoder).ground(photo, TEXTS)
    plain = encoder.regions(photo)
    np.testing.assert_array_equal(boxes, plain.boxes)
    assert not np.allclose(logits, plain.logits(encoder.encode_texts(TEXTS))[:, 0], atol=1e-3)
    shares = json.loads((tmp_path / "a" / "attention.json").read_text())
    np.testing.assert_allclose(np.sum([shares["before"], shares["after"]], -1), np.ones((2, 4)), atol=1e-3)

    monkeypatch.setattr(RegionTower, "lower", None)
    monkeypatch.setattr(RegionEncoder, "regions", None)
    assert train([data], tmp_path / "b", base, **settings).history == trained.history


@pytest.mark.parametrize("build", [tiny.owlvit, tiny.owlv2])
@pytest.mark.parametrize("depth", [0, 1])
def test_the_cut_tower_gives_the_compiled_ones_vectors(build, depth, tmp_path):
    encoder, photo = RegionEncoder(build(tmp_path)), read_photo(hats.photo(True).crop((0, 0, 96, 60)))
    tower, rows = RegionTower(TextTower(encoder.checkpoint).model, encoder), torch.tensor([[7, 0, 3]])
    states = tower.lower(photo, depth)[None]
    (vectors,) = tower.vectors(states, depth)
    torch.testing.assert_close(tower.vectors(states, depth, rows), vectors[rows])
    np.testing.assert_allclose(vectors, encoder.regions(photo).vectors, atol=2e-3)


def test_owl_targets_are_the_subject_where_the_text_fits(data):
    hatted = replace(examples_of(read_pairs(data)[:1])[1], ignored=np.array([[0.9, 0.9, 1, 1]]))
    boxes = np.array([hatted.boxes[0], [0.3, 0.2, 0.7, 0.3], [0.9, 0.9, 1, 1]])  # the man, his hat, a far man
    found = Regions(np.eye(2)[[0, 1, 0]], np.full(3, -0.5), np.full(3, 20.0), boxes)
    scores, counted, leaders, denied = targets_of(found, hatted, np.array([1.0, 0]))
    assert scores.round().tolist() == [[0, 1], [0, 0], [0, 0]]
    assert (counted.tolist(), leaders.tolist(), denied[0]) == ([1, 1, 0], [1, 0, 0], 0)
    subjects, hats_inside = contents_of(found, np.arange(3), np.eye(2)[:1], np.eye(2)[1:])
    assert subjects.round().tolist() == [1, 0, 1]
    assert hats_inside[[0, 2], 0].tolist() == [10, -10]


def test_the_guide_wants_a_lead_that_follows_the_attribute_and_suits_a_minority():
    hattedness, shares = torch.tensor([[-1.0, -1, 1, 1]]), torch.full((1, 4), 0.25)
    right, always, backwards = (
        guide_loss(leads, hattedness, shares, 0.3)
        for leads in (hattedness - 0.3, hattedness + 2, -hattedness - 0.3)
    )
    assert right < 1e-4 and min(always, backwards) > 1.9


def test_an_unlabelled_example_wants_either_text_on_the_box_and_neither_elsewhere():
    targets = Targets(torch.tensor([[0.0, 1], [0, 0]]), torch.ones(2), torch.zeros(2), torch.zeros(2))
    first, second, neither, astray = (
        unlabelled_loss(20 * torch.tensor(logits), targets)
        for logits in (
            [[1.0, -1], [-1, -1]],
            [[-1.0, 1], [-1, -1]],
            [[-1.0, -1], [-1, -1]],
            [[1.0, -1], [-1, 1]],
        )
    )
    assert max(first, second) < 1e-6 and min(neither, astray) > 5


def test_the_guide_looks_at_each_clear_object_once():
    man, twice, speck, sky = [0, 0, 0.5, 1], [0, 0, 0.5, 0.95], [0.9, 0.9, 0.92, 0.92], [0.5, 0, 1, 0.5]
    vectors = np.array([[0.9, 0], [1, 0], [1, 0], [0, 1]])
    found = Regions(vectors, np.full(4, -0.5), np.full(4, 20.0), np.array([twice, man, speck, sky]))
    assert subject_regions(found, np.eye(2)[:1]) == [1]


def test_qwen_learns_to_write_boxes(data, tmp_path):
    base = tiny.qwen(tmp_path / "base", layers=31)
    with pytest.raises(ValueError, match="cannot merge"):
        train(data, tmp_path / "a", base, merging="negtome")
    trained = train(data, tmp_path / "a", base, size="small", steps=3, batch=2, rate=0.01)
    assert {path.split(".")[3] for path in trained.adapter.config.targets} == {"15", "24", "30"}
    assert trained.history.validation[-1][1] < trained.history.validation[0][1]
    grounder = load_adapted(tmp_path / "a", None, RegionEncoder).grounder
    saved = grounder.model.get_submodule(trained.adapter.config.targets[0]).lora_B["devoid"].weight
    assert saved.abs().sum() > 0


def test_smolvlm_trains_on_the_verifiers_own_question(tmp_path, monkeypatch):
    """Real weights, and one step."""
    monkeypatch.delenv("DEVOID_PRECISION")
    data, verifier = hats.data_set(tmp_path / "data", 1), Verifier()
    example = examples_of(read_pairs(data))[0]

    def logits():
        return [verifier.judge_text(read_photo(example.file), hats.BOX, text)[0] for text in example.texts]

    before = logits()
    with torch.no_grad():
        np.testing.assert_allclose(
            VerifierTask(verifier.answerer.checkpoint).logits(example), before, atol=0.1
        )
    train(data, tmp_path / "a", verifier.answerer.name, steps=1, batch=1, rate=0.02)
    attach(tmp_path / "a", verifier.answerer.model)
    assert not np.allclose(logits(), before, atol=0.02)
    with pytest.raises(ValueError, match="finds no boxes"):
        load_adapted(tmp_path / "a", None, RegionEncoder)
