"""The benchmarks' figures, drawn without a display."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from devoid.evaluation.classification import Confusion
from devoid.evaluation.embeddings import Projection
from devoid.evaluation.results import Result
from devoid.media import read_photo, save_picture
from devoid.system import require, write_atomically

_VECTOR_SUFFIXES = (".svg", ".pdf")
SUFFIXES = (".png", *_VECTOR_SUFFIXES)
_MARKERS = {"affirmative": "o", "negated": "x", "both": "s", "one but not the other": "^", "neither": "+"}
_MOST_NAMED, _MOST_NUMBERED = 50, 12  # classes in a confusion matrix


def _panels(rows: int, columns: int, width: float = 5.6, height: float = 4.6) -> tuple[Any, Any]:
    size = width * columns, height * rows
    figure = require("matplotlib.figure", "eval").Figure(size, dpi=130, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def save(figure: Any, path: str | os.PathLike) -> None:
    """As PNG, SVG or PDF. A PNG never replaces a picture that devoid did not draw."""
    suffix, buffer = Path(path).suffix.lower(), io.BytesIO()
    figure.savefig(buffer, format=suffix[1:] if suffix in _VECTOR_SUFFIXES else "png")
    if suffix in _VECTOR_SUFFIXES:
        write_atomically(Path(path).absolute(), buffer.getvalue())
    else:
        save_picture(read_photo(buffer.getvalue()), path)


def sweep(results: Sequence[Result], strengths: Sequence[float]) -> Any:
    figure, (axes,) = _panels(1, 1, width=6.4)
    for method in dict.fromkeys(result.method for result in results):
        score, low, high = np.array([(r.score, r.low, r.high) for r in results if r.method == method]).T
        axes.plot(strengths, score, marker="o", markersize=4, label=method)
        axes.fill_between(strengths, low, high, alpha=0.15)
    axes.set(
        xlabel="λ", ylabel="accuracy, % (95% interval)", title="Multiple choice by the correction's strength"
    )
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def confusion(matrices: Sequence[Confusion]) -> Any:
    columns, names = len({each.prompt for each in matrices}), list(map(_literal, matrices[0].classes))
    side = float(np.clip(2.5 + 0.2 * len(names), 4.6, 11))
    figure, panels = _panels(len(matrices) // columns, columns, side + 0.4, side)
    for axes, matrix in zip(panels, matrices, strict=True):
        shares = 100 * matrix.counts / matrix.counts.sum(1, keepdims=True)
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        axes.set(title=f"{matrix.method}, {matrix.prompt} prompt", xlabel="chosen class", ylabel="true class")
        if len(names) <= _MOST_NAMED:
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
            axes.set_yticks(range(len(names)), names)
        for (row, column), share in np.ndenumerate(shares) if len(names) <= _MOST_NUMBERED else ():
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="w" if share > 55 else "k")
    figure.colorbar(image, ax=panels, label="% of the true class's photos", shrink=0.6)
    return figure


def arithmetic(cosines: dict[str, np.ndarray], nouns: Sequence[str]) -> Any:
    """Each expression by its cosines with the two nouns' own captions."""
    figure, panels = _panels(1, 2, width=6.4, height=5.2)
    shown = {name: values for name, values in cosines.items() if not name.endswith(("2a", "3a"))}
    for axes, pairs in zip(panels, (slice(1), slice(None)), strict=True):
        for (name, values), marker in zip(shown.items(), "oos*vD^D", strict=True):
            axes.scatter(
                *values[pairs, :2].T, label=name, marker=marker, s=70 if pairs.stop else 28, alpha=0.8
            )
        axes.set(xlabel="cosine with X", ylabel="cosine with Y")
        axes.grid(alpha=0.3)
    panels[0].set_title(_literal(f"X = {nouns[0]}, Y = {nouns[1]}"))
    panels[1].set_title("Every pair of nouns")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def principal_components(projections: Sequence[Projection]) -> Any:
    """A noun is a colour, and a kind of caption is a marker."""
    figure, panels = _panels(2, 2)
    colours = {noun: f"C{number}" for number, noun in enumerate(dict.fromkeys(projections[0].nouns))}
    for axes, each in zip(panels, projections, strict=True):
        for point, noun, kind in zip(each.points, each.nouns, each.kinds, strict=True):
            axes.scatter(*point, color=colours[noun], marker=_MARKERS[kind], alpha=0.8)
        axes.set(title=each.title, xlabel=f"first two principal axes, {each.share:.0%} of the variance")
    line = require("matplotlib.lines", "eval").Line2D
    keys = [line([], [], color=colour, linewidth=6, label=_literal(noun)) for noun, colour in colours.items()]
    keys += [line([], [], color="0.3", marker=m, linestyle="", label=kind) for kind, m in _MARKERS.items()]
    figure.legend(handles=keys, loc="outside right center")
    return figure
