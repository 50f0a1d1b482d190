"""Low-rank adapters with a ReLU between their matrices: where they go, and how they are stored."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from devoid.models.downloading import ModelError
from devoid.system import require, write_atomically

if TYPE_CHECKING:
    from torch import Tensor, nn

VERSION = 2
# In version 1 these two merged nothing, and scaled the length of their tokens' vectors.
MERGINGS_OF_VERSION_1 = {"noun-only": "noun-length", "cue-only": "cue-length"}
CONFIG, WEIGHTS = "adapter.json", "adapter.safetensors"
PLACEMENTS = ("shallow", "strided", "deep")
_NAME = "devoid"  # among peft's adapters
_SAMPLE = 64


class Site(NamedTuple):
    """A family's list of layers, and the query and value projections within each."""

    layers: str
    projections: tuple[str, str] = ("self_attn.q_proj", "self_attn.v_proj")
    image_layers: str = ""  # where its image side can hold an adapter too

    def depth(self, targets: Sequence[str], image: bool = False) -> int | None:
        """How many layers of one side lie below the adapter, if it has a part there."""
        prefix = f"{self.image_layers if image else self.layers}."
        numbers = (
            target.removeprefix(prefix).split(".")[0] for target in targets if target.startswith(prefix)
        )
        return min(map(int, numbers), default=None)


_DINO = Site("model.decoder.layers", ("encoder_attn_text.query", "encoder_attn_text.value"))
SITES = {
    **{
        owl: Site(f"{owl}.text_model.encoder.layers", image_layers=f"{owl}.vision_model.encoder.layers")
        for owl in ("owlvit", "owlv2")
    },
    "grounding-dino": _DINO,
    "mm-grounding-dino": _DINO,
    "qwen2_5_vl": Site("model.language_model.layers"),
    "idefics3": Site("model.text_model.layers"),
    "smolvlm": Site("model.text_model.layers"),
}


def placed(placement: str | Sequence[int], count: int) -> list[int]:
    """Layer numbers. Of six, shallow is 0, 1, 2; strided is 1, 3, 5; deep is 3, 4, 5."""
    if not isinstance(placement, str):
        if not placement or not all(0 <= layer < count for layer in placement):
            raise ModelError(f"the placement is {list(placement)}; this model has layers 0 to {count - 1}")
        return sorted(set(placement))
    if placement not in PLACEMENTS:
        raise ModelError(f"the placement is {placement!r}; choose {', '.join(PLACEMENTS)} or layer numbers")
    some = min(3, count)
    strided = [count * (n + 1) // some - 1 for n in range(some)]
    return {"shallow": [*range(some)], "strided": strided, "deep": [*range(count - some, count)]}[placement]


def targets_of(model: Any, placement: str | Sequence[int], image_layers: int = 0) -> tuple[str, ...]:
    """The paths of a known family's query and value projections in the chosen and the last image layers."""
    site = SITES[model.config.model_type]
    layers = [f"{site.layers}.{n}" for n in placed(placement, len(model.get_submodule(site.layers)))]
    count = len(model.get_submodule(site.image_layers)) if site.image_layers else 0
    if image_layers > count:
        raise ModelError(f"image_layers is {image_layers}, and this model has {count} that can be adapted")
    layers += [f"{site.image_layers}.{n}" for n in range(count - image_layers, count)]
    return tuple(f"{layer}.{name}" for layer in layers for name in site.projections)


@dataclass(frozen=True)
class AdapterConfig:
    """`targets` are module paths, in which * matches anything. `merging` and `beta` are for the caller."""

    base: str
    targets: tuple[str, ...]
    base_key: str = ""  # the checkpoint's content, where the base is one
    rank: int = 4
    alpha: float = 1.0
    dropout: float = 0.0
    merging: str = "none"
    beta: float = 2.0

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.base, self.merging, *self.targets)):
            raise ModelError("an adapter's base, merging and targets must be text")
        if not (self.targets and isinstance(self.rank, int) and 0 < self.rank <= 1024):
            raise ModelError("an adapter needs targets, and a rank from 1 to 1024")
        if not (0 < self.beta < math.inf and math.isfinite(self.alpha) and 0 <= self.dropout < 1):
            raise ModelError("an adapter needs a positive beta, a finite alpha and a dropout below 1")


@dataclass(frozen=True, eq=False)
class Adapter:
    """W x + α B ReLU(A x) in place of each target's W x.

    `weights` holds each target's `A` and `B`, and as `base` the first few numbers of its W. By those an
    adapter knows its own model, whatever its name or precision.
    """

    config: AdapterConfig
    weights: dict[str, Tensor]

    @classmethod
    def fresh(cls, model: nn.Module, config: AdapterConfig, seed: int = 0) -> Adapter:
        """Attach an adapter that changes nothing yet. Its `A` and `B` are all of the model that trains."""
        import torch

        detach(model)
        layers = _linear_layers(model, config.targets)
        random = torch.Generator().manual_seed(seed)
        weights = {}
        for path, layer in layers.items():
            rows, columns = layer.weight.shape
            weights[f"{path}.A"] = torch.randn(config.rank, columns, generator=random) / columns**0.5
            weights[f"{path}.B"] = torch.zeros(rows, config.rank)
            weights[f"{path}.base"] = _sample(layer)
        return cls(replace(config, targets=tuple(layers)), weights).attach(model.requires_grad_(False))

    @classmethod
    def load(cls, folder: str | Path) -> Adapter:
        from safetensors import SafetensorError
        from safetensors.torch import load

        config = read_config(folder)
        path = Path(folder).expanduser() / WEIGHTS
        try:
            weights = load(path.read_bytes())
        except (SafetensorError, FileNotFoundError) as error:
            raise ModelError(f"{path}: missing or damaged; copy the adapter again") from error
        names = {f"{target}.{part}" for target in config.targets for part in ("A", "B", "base")}
        if set(weights) != names or not all(weight.isfinite().all() for weight in weights.values()):
            raise ModelError(f"{path}: not the weights that {CONFIG} describes; copy the adapter again")
        return cls(config, weights)

    def save(self, folder: str | Path) -> None:
        from safetensors.torch import save

        folder = Path(folder).expanduser()
        write_atomically(folder / WEIGHTS, save({name: w.detach().cpu() for name, w in self.weights.items()}))
        write_atomically(
            folder / CONFIG, json.dumps({"version": VERSION} | asdict(self.config), indent=2).encode()
        )

    @property
    def parameters(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.weights.items() if not name.endswith(".base")}

    def attach(self, model: nn.Module) -> Adapter:
        """Put this into its base model, in place of any earlier adapter. The result has the live weights."""
        from torch import nn

        peft, config = require("peft", "train"), self.config
        self._check(model)
        detach(model)
        lora = peft.LoraConfig(
            r=config.rank,
            lora_alpha=config.alpha * config.rank,
            lora_dropout=config.dropout,
            target_modules=r"\d+",
        )
        # peft gets the layers alone: it asks a whole model for embeddings, and Grounding DINO raises.
        layers = peft.inject_adapter_in_model(
            lora, nn.ModuleList(map(model.get_submodule, config.targets)), _NAME
        )
        live = dict(self.weights)
        for path, layer in zip(config.targets, layers, strict=True):
            model.set_submodule(path, layer.eval())
            # peft's LoRA is linear, which is also why these weights are never folded into W.
            layer.lora_A[_NAME].register_forward_hook(lambda _layer, _inputs, output: output.relu())
            for name, matrix in ((f"{path}.A", layer.lora_A[_NAME]), (f"{path}.B", layer.lora_B[_NAME])):
                matrix.float().weight.data.copy_(self.weights[name].detach())
                live[name] = matrix.weight
        return Adapter(config, live)

    def _check(self, model: nn.Module) -> None:
        modules, rank = dict(model.named_modules()), self.config.rank
        for path in self.config.targets:
            a, b, base = (self.weights[f"{path}.{part}"] for part in ("A", "B", "base"))
            shape = getattr(getattr(modules.get(path), "weight", None), "shape", (0,))
            fits = (a.shape, b.shape) == ((rank, *shape[1:]), (shape[0], rank))
            sample = _sample(modules[path]) if fits else None
            if sample is None or sample.shape != base.shape or (sample - base).norm() > base.norm() / 200:
                raise ModelError(
                    f"the adapter was trained on {self.config.base}, and this model's {path} is not that "
                    "one's; use the adapter with its own base model"
                )


def read_config(folder: str | Path) -> AdapterConfig:
    """What an adapter says about itself, without importing torch."""
    path = Path(folder).expanduser() / CONFIG
    if not path.is_file():
        raise ModelError(f"{folder}: no {CONFIG} here; name the folder that `devoid train` wrote")
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("version")) == 1 and fields.get("merging") in MERGINGS_OF_VERSION_1:
            fields["merging"] = MERGINGS_OF_VERSION_1[fields["merging"]]
        if version in (1, VERSION):
            return AdapterConfig(**fields | {"targets": tuple(fields["targets"])})
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ModelError(f"{path}: not an adapter's settings ({error}); copy the adapter again") from error
    raise ModelError(f"{path}: format version {version}, and this devoid reads {VERSION}; update devoid")


def attach(adapter: str | Path, model: nn.Module) -> None:
    """Put a saved adapter into its base model, such as a verifier's. Any other model is refused."""
    loaded = Adapter.load(adapter)
    if loaded.config.merging != "none":
        raise ModelError(
            f"{adapter}: this adapter is for the detector {loaded.config.base} and merges its tokens; "
            'pass it to Detector(method="plain", adapter=...)'
        )
    loaded.attach(model)


def detach(model: nn.Module) -> None:
    """Give the model its own layers back."""
    for path, layer in list(model.named_modules()):
        if _NAME in getattr(layer, "lora_A", ()):
            model.set_submodule(path, layer.get_base_layer())


def _linear_layers(model: nn.Module, patterns: Sequence[str]) -> dict[str, nn.Linear]:
    from torch import nn

    # torch's own attention reads its output projection's weight and never calls it, so a subclass won't do.
    linear = {path: module for path, module in model.named_modules() if type(module) is nn.Linear}
    for pattern in patterns:
        if not any(fnmatchcase(path, pattern) for path in linear):
            raise ModelError(
                f"the target {pattern!r} matches no linear layer; write a whole path from "
                f"named_modules(), such as {next(reversed(linear), 'decoder.*.query')!r}"
            )
    return {path: layer for path, layer in linear.items() if any(fnmatchcase(path, p) for p in patterns)}


def _sample(layer: nn.Module) -> Tensor:
    return layer.weight.detach().flatten()[:_SAMPLE].float().cpu().clone()
