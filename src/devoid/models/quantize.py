"""8-bit linear layers in torch, and the fit of their grids."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from devoid.models.rounding import grid_name, rounded
from devoid.models.towers import Tower

_WORST_ERROR = 0.04  # of a layer's output; layers that 8 bits would hurt more stay in floating point


class Quantized(nn.Module):
    """A `Rounded` layer as torch runs it."""

    def __init__(self, linear: nn.Linear, grid: np.ndarray, levels: int) -> None:
        super().__init__()
        for name, array in (
            rounded(linear.weight.numpy(), linear.bias.numpy(), grid, levels)._asdict().items()
        ):
            self.register_buffer(name, torch.from_numpy(array))

    def forward(self, x: Tensor) -> Tensor:
        levels = torch.fake_quantize_per_tensor_affine(x * self.gain + self.offset, 1.0, 0, 0, 255)
        return nn.functional.linear(levels, self.codes.float() * self.scale, self.bias)


def quantize(tower: Tower, grids: Mapping[str, np.ndarray], levels: int) -> None:
    """Replace the tower's linear layers that have a grid. Weights get ±`levels` values."""
    for name, linears in _inputs(tower).items():
        for path, linear in linears.items() if name in grids else ():
            tower.set_submodule(path, Quantized(linear, grids[name], levels))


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
                (Quantized(layer, grid.numpy(), 127)(x) - y).norm() / (y - y.mean(0)).norm()
                for layer, y in zip(layers, exact, strict=True)
            ]
            tried.append((float(max(errors)), grid.numpy()))
        error, best = min(tried, key=lambda each: each[0])
        if error < _WORST_ERROR:
            grids[name] = best
    return grids


def _inputs(tower: Tower) -> dict[str, dict[str, nn.Linear]]:
    """The image encoder's linear layers by their input."""
    groups: dict[str, dict[str, nn.Linear]] = {}
    for path, module in tower.named_modules():
        if (name := grid_name(path)) and isinstance(module, nn.Linear):
            groups.setdefault(name, {})[path] = module
    return groups
