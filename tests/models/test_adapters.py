import json

import pytest
import torch
import transformers
from torch import nn

from devoid.models import ModelError
from devoid.models.adapters import Adapter, AdapterConfig, attach, detach, placed, targets_of
from devoid.training import PRESETS

CONFIG = AdapterConfig("toy", ("*.query", "head"), alpha=0.5)
X = torch.randn(5, 8, generator=torch.Generator().manual_seed(0))


class Toy(nn.Module):
    def __init__(self, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.blocks = nn.ModuleList(nn.ModuleDict({"query": nn.Linear(8, 8)}) for _ in range(2))
        self.head = nn.Linear(8, 3)

    def forward(self, x):
        return self.head(self.blocks[1].query(self.blocks[0].query(x)))


def trained(model, config=CONFIG):
    adapter = Adapter.fresh(model, config)
    for weight in adapter.parameters.values():
        weight.data.normal_()
    return adapter


@pytest.mark.parametrize(
    ("placement", "count", "layers"),
    [
        ("shallow", 6, [0, 1, 2]),
        ("strided", 6, [1, 3, 5]),
        ("deep", 6, [3, 4, 5]),
        ("strided", 12, [3, 7, 11]),
        ("deep", 2, [0, 1]),
        ((5, 4, 5), 6, [4, 5]),
    ],
)
def test_placement(placement, count, layers):
    assert placed(placement, count) == layers


def test_a_layer_that_the_model_lacks():
    with pytest.raises(ModelError, match="layers 0 to 5"):
        placed((15, 24, 30), 6)


def test_a_fresh_adapter_changes_nothing_and_alone_trains():
    model = Toy()
    adapter = Adapter.fresh(model, CONFIG)
    assert torch.equal(model(X), Toy()(X))
    assert adapter.config.targets == ("blocks.0.query", "blocks.1.query", "head")
    assert {p for p in model.parameters() if p.requires_grad} == set(adapter.parameters.values())


def test_the_formula():
    model = Toy()
    weights = trained(model).weights
    expected = Toy().head(X) + 0.5 * (X @ weights["head.A"].T).relu() @ weights["head.B"].T
    torch.testing.assert_close(model.head(X), expected)


def test_save_attach_twice_and_detach(tmp_path):
    model, other = Toy(), Toy()
    trained(model).save(tmp_path)
    for _ in range(2):
        attach(tmp_path, other)
        assert torch.equal(other(X), model(X))
    assert not torch.allclose(other(X), Toy()(X))
    detach(other)
    assert torch.equal(other(X), Toy()(X))
    assert other.state_dict().keys() == Toy().state_dict().keys()


def test_its_base_in_any_precision_and_no_other(tmp_path):
    model = Toy()
    trained(model).save(tmp_path)
    attach(tmp_path, half := Toy().bfloat16())
    torch.testing.assert_close(half(X.bfloat16()).float(), model(X), rtol=0.05, atol=0.2)
    for other in (Toy(seed=1), nn.Linear(8, 8)):
        with pytest.raises(ModelError, match="trained on toy"):
            attach(tmp_path, other)


def test_a_target_that_matches_nothing():
    with pytest.raises(ModelError, match=r"'\*\.value' matches no linear layer"):
        Adapter.fresh(Toy(), AdapterConfig("toy", ("*.query", "*.value")))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("adapter.json", {"version": 3}, "format version 3"),
        ("adapter.json", {"rank": "four"}, "not an adapter's settings"),
        ("adapter.json", {"targets": ["head"]}, "not the weights"),
        ("adapter.json", {"merging": "negtome"}, "merges its tokens"),
        ("adapter.json", b"[", "not an adapter's settings"),
        ("adapter.json", None, "no adapter.json"),
        ("adapter.safetensors", b"cut", "missing or damaged"),
        ("adapter.safetensors", None, "missing or damaged"),
    ],
)
def test_bad_folders(tmp_path, name, change, message):
    trained(Toy()).save(tmp_path)
    path = tmp_path / name
    if isinstance(change, dict):
        change = json.dumps(json.loads(path.read_text()) | change).encode()
    path.write_bytes(change) if change else path.unlink()
    with pytest.raises(ModelError, match=message):
        attach(tmp_path, Toy())


QWEN_3B = {"hidden_size": 2048, "num_hidden_layers": 36, "num_attention_heads": 16, "num_key_value_heads": 2}


@pytest.mark.parametrize(
    ("preset", "count"), [("grounding-dino", 12_288), ("grounding-dino-tiny", 8_192), ("qwen", 76_800)]
)
def test_the_published_parameter_counts(preset, count):
    with torch.device("meta"):
        if preset == "qwen":
            config = transformers.Qwen2_5_VLConfig(text_config=QWEN_3B, vision_config={"depth": 1})
            model = transformers.Qwen2_5_VLForConditionalGeneration(config)
        else:
            model = transformers.GroundingDinoForObjectDetection(transformers.GroundingDinoConfig())
    targets = targets_of(model, PRESETS[preset].placement)
    for path in targets:
        model.get_submodule(path).to_empty(device="cpu").reset_parameters()
    Adapter.fresh(model, AdapterConfig(preset, targets))
    assert sum(weight.numel() for weight in model.parameters() if weight.requires_grad) == count
