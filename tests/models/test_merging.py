"""The merge as arrays, and inside both detector families."""

from itertools import pairwise

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from devoid.media import read_photo
from devoid.models.checkpoint import locate
from devoid.models.grounders import load_grounder
from devoid.models.merged_towers import TextTower, dino_merge, merging_dino
from devoid.models.merging import Emphasis, Merge

# start, "cat", "not", "ly", "ing", end, padding
OFFSETS = np.array([[(0, 0), (0, 3), (4, 7), (8, 10), (10, 13), (0, 0), (0, 0)]])
REAL = np.array([[1, 1, 1, 1, 1, 1, 0]])
TOKENS = np.array([1.0, 2, 4, 8, 16, 32, 64])
CAT, NOT, NOT_LYING = (0, 3), (4, 7), (4, 13)
TEXTS = ["man without a red hat", "cat not sitting"]
EMPHASES = [Emphasis([(0, 3), (4, 21)], [(4, 11)]), Emphasis([(0, 3), (4, 15)], [(4, 7)])]


@pytest.mark.parametrize(
    ("emphasis", "merged", "bias"),
    [
        (Emphasis(), [1, 2, 4, 8, 16, 32], [0] * 6),
        (Emphasis([CAT, NOT_LYING]), [1, 2, 28 / 3, 32], [0] * 4),
        (Emphasis([CAT, NOT_LYING], [NOT]), [1, 2, (2 * 4 + 8 + 16) / 4, 32], [0] * 4),
        (Emphasis([(0, 9), (9, 13)]), [1, 14 / 3, 16, 32], [0] * 4),
        (Emphasis(boosted=[NOT]), [1, 2, 8, 8, 16, 32], [0] * 6),
        (Emphasis(attended=[NOT]), [1, 2, 4, 8, 16, 32], [0, 0, np.log(2), 0, 0, 0]),
    ],
)
def test_weighted_means(emphasis, merged, bias):
    merge = Merge.of(OFFSETS, REAL, emphasis, 2).shortened()
    np.testing.assert_allclose(merge.mix[0] @ TOKENS, merged, rtol=1e-6)
    np.testing.assert_allclose(merge.bias[0], bias, rtol=1e-6)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 12)), st.integers(0, 12), st.floats(0.5, 8))
def test_every_token_counts_once_and_nothing_looks_ahead(cuts, cue, beta):
    edges = [0, *sorted(cuts), 13]
    merge = Merge.of(OFFSETS, REAL, Emphasis(list(pairwise(edges)), [(cue, cue + 1)]), beta)
    mix, kept = merge.mix[0], merge.kept[0]
    np.testing.assert_allclose(mix.sum(1), 1, rtol=1e-6)
    assert ((mix[kept] > 0).sum(0) == REAL[0]).all()
    assert not np.triu(mix, 1)[kept].any()


@pytest.fixture(scope="module", params=[tiny.owlvit, tiny.owlv2])
def tower(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEVOID_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setitem(tiny._LAYERS, "num_hidden_layers", 5)
        return TextTower(locate(request.param(tmp_path_factory.mktemp("owl"))))


def encode(tower, texts, emphases, depth=0):
    rows = [tower.rows(text) for text in texts]
    merges = [Merge.of(r.offsets, r.real, each, 2) for r, each in zip(rows, emphases, strict=True)]
    return tower(tower.lower(rows, depth), merges, depth)


def test_unmerged_text_tower_is_the_stock_one(tower):
    inputs = tower.tokenizer(TEXTS, padding=True, return_tensors="pt")
    stock = tower.base.text_projection(tower.base.text_model(**inputs).pooler_output)
    torch.testing.assert_close(encode(tower, TEXTS, [Emphasis()] * 2), torch.nn.functional.normalize(stock))


def test_merging_reaches_the_pooled_vector_whatever_the_batch(tower):
    texts, emphases = [*TEXTS, "a red cat " * 6], [*EMPHASES, Emphasis([(0, 9)])]
    together = encode(tower, texts, emphases, tower.merge_at)
    alone = torch.cat([encode(tower, [text], [each]) for text, each in zip(texts, emphases, strict=True)])
    torch.testing.assert_close(together, alone)
    assert ((together - encode(tower, texts, [Emphasis()] * 3)).norm(dim=1) > 1e-3).all()


@pytest.mark.parametrize("build", [tiny.grounding_dino, tiny.mm_grounding_dino])
def test_a_padded_dino_batch_equals_each_truly_shortened_text(build, tmp_path, monkeypatch, samples):
    monkeypatch.setenv("DEVOID_CACHE_DIR", str(tmp_path / "cache"))
    grounder = load_grounder(locate(build(tmp_path / "dino")))
    model, processor = grounder.model.requires_grad_(False), grounder.processor
    image, prompts = read_photo(samples / "chelsea.png").image(), [grounder.prompt(text) for text in TEXTS]
    merge = dino_merge(processor.tokenizer, prompts, EMPHASES, 2)
    with merging_dino(model, merge):
        batch = model(**processor(images=[image] * 2, text=prompts, padding=True, return_tensors="pt"))

    projection = model.model.text_projection
    for row, weights in enumerate([[2, 1, 1, 1], [2, 1]]):
        seen = []
        with projection.register_forward_hook(lambda _, __, text, seen=seen: seen.append(text[0])):
            model(**processor(images=image, text=prompts[row], return_tensors="pt"))
        mean = torch.tensor(weights).float() @ seen[0][2:-2] / sum(weights)
        short = torch.cat([seen[0][:2], mean[None], seen[0][-2:]])[None]
        with projection.register_forward_hook(lambda *_, short=short: short):
            expected = model(**processor(images=image, text="a cat.", return_tensors="pt"))
        finite = batch.logits[row].isfinite()[0]
        torch.testing.assert_close(batch.logits[row][:, finite], expected.logits[0, :, :5], atol=1e-3, rtol=0)
        torch.testing.assert_close(batch.pred_boxes[row], expected.pred_boxes[0], atol=1e-4, rtol=0)

    inputs = processor(images=image, text=prompts[1], return_tensors="pt")
    with merging_dino(model, dino_merge(processor.tokenizer, prompts[1:], [Emphasis(attended=[NOT])], 50)):
        biased = model(**inputs, output_attentions=True).decoder_attentions[1][0]
    assert (
        biased[..., 2].mean() > 0.8 > model(**inputs, output_attentions=True).decoder_attentions[1][0].max()
    )
