"""The pictures that a run leaves beside its adapter."""

from pathlib import Path
from typing import Any

import numpy as np

from devoid.system import require
from devoid.training.loop import History
from devoid.training.task import TOKEN_KINDS


def _figure(width: float) -> Any:
    return require("matplotlib.figure", "train").Figure((width, 3.2), dpi=120, layout="constrained")


def plot_loss(history: History, path: Path) -> None:
    figure = _figure(6)
    axes = figure.subplots()
    axes.plot(
        np.arange(len(history.training)) + 1, history.training, ".-", ms=2, lw=0.7, label="training batch"
    )
    if history.validation:
        axes.plot(*zip(*history.validation, strict=True), "o-", label="validation")
    axes.set(xlabel="Step", ylabel="Loss", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend(frameon=False)
    figure.savefig(path)


def plot_attention(before: np.ndarray, after: np.ndarray, path: Path) -> None:
    """Each is (blocks, TOKEN_KINDS)."""
    figure, blocks = _figure(11), np.arange(len(before))
    panels = figure.subplots(1, len(TOKEN_KINDS))
    for axes, kind, old, new in zip(panels, TOKEN_KINDS, before.T, after.T, strict=True):
        axes.bar(blocks - 0.2, 100 * old, 0.4, color="0.65", label="before")
        axes.bar(blocks + 0.2, 100 * new, 0.4, label="after")
        axes.set(title=kind.capitalize(), xlabel="Block", xticks=blocks)
        axes.tick_params(labelsize=8)
    panels[0].set_ylabel("Share of attention, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path)
