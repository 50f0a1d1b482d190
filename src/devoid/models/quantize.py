"""8-bit linear layers, from activation ranges that were fitted once and ship with the package."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from devoid.models.towers import Tower

_WORST_ERROR = 0.04  # of a layer's output; layers that 8 bits would hurt more stay in floating point


class Quantized(nn.Module):
    """y = W·x with x rounded to 256 levels, `step` apart and with `zero` at level 0 of each channel.

    Each channel's step and zero fold into the weights and bias, which leaves an integer product.
    """

    def __init__(self, linear: nn.Linear, grid: Tensor, levels: int) -> None:
        super().__init__()
        step, zero = grid
        weight = linear.weight * step
        scale = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / levels
        codes = (weight / scale).round()
        # Rounded weights multiply only the distance from the middle of the range, or from 0 if it is near.
        middle = torch.where(zero.abs() < 32 * step, -zero / step, 127.5)
        exact = linear.weight @ (zero + middle * step) + linear.bias
        self.gain, self.offset = nn.Buffer(1 / step), nn.Buffer(-zero / step)
        self.codes, self.scale = nn.Buffer(codes.to(torch.int8)), nn.Buffer(scale)
        self.bias = nn.Buffer(exact - (codes * scale) @ middle)

    def forward(self, x: Tensor) -> Tensor:
        levels = torch.fake_quantize_per_tensor_affine(x * self.gain + self.offset, 1.0, 0, 0, 255)
        return nn.functional.linear(levels, self.codes.float() * self.scale, self.bias)


def quantize(tower: Tower, grids: Mapping[str, np.ndarray], levels: int) -> None:
    """Replace the tower's linear layers that have a grid. Weights get ±`levels` values."""
    for name, linears in _inputs(tower).items():
        for path, linear in linears.items() if name in grids else ():
            tower.set_submodule(path, Quantized(linear, torch.from_numpy(grids[name]).float(), levels))


def fit_grids(tower: Tower, inputs: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """For each layer, the per-channel grid that changes its output least on these pictures."""
    groups = _inputs(tower)
    samples: dict[str, list[Tensor]] = {name: [] for name in groups}
    ends: dict[str, list[Tensor]] = {name: [] for name in groups}
    generator = torch.Generator().manual_seed(0)

    def record(name: str, x: Tensor) -> None:
        samples[name].append(x[torch.randperm(len(x), generator=generator)[:24]])
        ends[name].append(torch.stack(x.aminmax(dim=0)))

    hooks = [
        next(iter(linears.values())).register_forward_pre_hook(lambda _, x, name=name: record(name, x[0][0]))
        for name, linears in groups.items()
    ]
    for pixels in inputs:
        tower(torch.from_numpy(pixels))
    for hook in hooks:
        hook.remove()

    grids = {}
    for name, linears in groups.items():
        x, layers = torch.cat(samples[name]), list(linears.values())
        low, high = torch.stack(ends[name]).unbind(1)
        low, high = low.amin(0), high.amax(0)
        columns = torch.cat([layer.weight for layer in layers]).square().mean(0).sqrt()
        exact = [layer(x) for layer in layers]
        tried = []
        for alpha in (0.0, 0.25, 0.5):  # SmoothQuant: how much of the channels' spread moves to the weights
            span = (high - low).clamp(min=1e-3)
            shape = span**alpha / columns.clamp(min=1e-6) ** (1 - alpha)
            step = torch.maximum(shape * (span / shape).quantile(0.95), span).mul(1.05 / 255).half().float()
            # A GELU's many near-zero outputs need 0 to be a level exactly.
            slack = 0 if name.endswith("fc2") else (255 - span / step) / 2
            zero = (low / step - slack).floor() * step
            grid = torch.stack([step, zero]).half()
            errors = [
                (Quantized(layer, grid.float(), 127)(x) - y).norm() / (y - y.mean(0)).norm()
                for layer, y in zip(layers, exact, strict=True)
            ]
            tried.append((float(max(errors)), grid.numpy()))
        error, best = min(tried, key=lambda each: each[0])
        if error < _WORST_ERROR:
            grids[name] = best
    return grids


def _inputs(tower: Tower) -> dict[str, dict[str, nn.Linear]]:
    """The image encoder's linear layers by their input: query, key and value share one."""
    groups: dict[str, dict[str, nn.Linear]] = {}
    for path, module in tower.named_modules():
        _, found, name = path.partition("vision_model.encoder.layers.")
        if found and isinstance(module, nn.Linear):
            groups.setdefault(name.replace("k_proj", "q_proj").replace("v_proj", "q_proj"), {})[path] = module
    return groups
