import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import devoid
from devoid.integrations import rerank

QUERIES = ["a cat", "a person without a camera", "no rocket", "a cup or a cat, but no spoon"]


@pytest.fixture(scope="module")
def encoder():
    return devoid.Encoder()


@pytest.fixture
def vectors(library):
    return library.snapshot().vectors()


def test_import_is_light():
    heavy = "{'torch', 'transformers', 'ray', 'pyarrow', 'openvino', 'diffusers'}"
    modules = "devoid.integrations.diffusers, devoid.integrations.ray"
    code = f"import sys, {modules}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_vectors_are_those_of_the_correct_method(encoder, library, vectors):
    encoded = encoder.encode_queries(QUERIES)
    assert encoded.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(encoded, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(encoded @ vectors.T, library.score(QUERIES, "correct"), atol=1e-5)
    changed = np.abs(encoded - library.models.photos.encode_texts(QUERIES)).max(1) > 0
    assert changed.tolist() == [False, True, True, True]


def test_shape_is_always_queries_by_width(encoder):
    assert encoder.encode_queries([]).shape == (0, 768)
    assert encoder.encode_queries("a cat").shape == (1, 768)
    assert encoder.encode_queries(iter([devoid.parse("a cat", ["Hund"])])).shape == (1, 768)


def test_rerank_scores_like_a_fast_index(encoder, library, samples, tmp_path, monkeypatch):
    monkeypatch.setenv("DEVOID_INDEX_DIR", str(tmp_path))
    fast = devoid.Library(samples)
    fast.models = library.models
    fast.update(fast=True)
    for text, expected in zip(QUERIES, fast.score(QUERIES), strict=True):
        order, scores = encoder.rerank(text, fast.snapshot().vectors())
        assert (np.diff(scores) <= 0).all()
        np.testing.assert_allclose(scores, expected[order], atol=2e-3)


def test_rerank_ignores_length_container_and_neighbours(encoder, vectors):
    import pyarrow as pa
    import torch

    order, scores = encoder.rerank(QUERIES[1], vectors)
    scaled = vectors * np.random.default_rng(0).uniform(0.01, 300, (len(vectors), 1))
    for form in (
        scaled,
        scaled.tolist(),
        pa.chunked_array([list(scaled)]),
        torch.tensor(scaled).requires_grad_(),
    ):
        np.testing.assert_allclose(encoder.rerank(QUERIES[1], form).scores, scores, atol=1e-3)
    np.testing.assert_allclose(encoder.rerank(QUERIES[1], vectors[order[2:4]]).scores, scores[2:4], atol=1e-3)
    assert rerank(QUERIES[1], vectors).order.tolist() == order.tolist()
    assert encoder.rerank(QUERIES[1], []).order.shape == (0,)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.ones((3, 512)), r"shape \(3, 512\).*\(photos, 768\)"),
        (np.ones(768), r"shape \(768,\)"),
        ([np.ones(768), np.ones(5)], "rows of 768 numbers"),
        ([{"vector": [1.0]}], "rows of 768 numbers"),
        (np.ones((3, 768)) * [[1], [0], [1]], "row 1"),
        (np.ones((3, 768)) * [[1], [1], [np.nan]], "row 2"),
    ],
)
def test_bad_vectors_are_named(encoder, rows, message):
    with pytest.raises(ValueError, match=message):
        encoder.rerank("no cat", rows)


@pytest.mark.parametrize("strength", [-1, np.nan, np.inf])
def test_bad_strength_is_refused(strength):
    with pytest.raises(ValueError, match="strength"):
        devoid.Encoder(strength=strength)


def test_lancedb_example(library, samples, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "lancedb_search.py"))
    example["main"](samples, "a person without a camera")
    names = [Path(line.strip()).name for line in capsys.readouterr().out.splitlines()]
    assert names[names.index("plain") + 1] == "camera.png"
    assert names[names.index("reranked") + 1] == "astronaut.png"
