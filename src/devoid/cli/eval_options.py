"""What the subcommands of `devoid eval` share."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import click

from devoid.cli import notices
from devoid.cli.detecting import detector_options
from devoid.evaluation import plots, results
from devoid.library import Library
from devoid.system import printable, require

FILE = click.Path(exists=True, dir_okay=False)
FOLDER = click.Path(exists=True, file_okay=False)
folder = click.argument("folder", type=FOLDER)
STRENGTH = click.FloatRange(0, 100)
detectors = detector_options
strength = click.option(
    "--strength", type=STRENGTH, help="λ.  [default: the model's own for choosing captions]"
)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def methods(*choices: str, default: str = "logic") -> Decorator:
    return click.option(
        "--method",
        "methods",
        type=click.Choice(choices or ("logic", "correct", "plain")),
        multiple=True,
        callback=lambda _context, _option, names: tuple(dict.fromkeys(names)),
        help=f"Repeat it to compare several.  [default: {default}]",
    )


def figure(required: bool = False) -> Decorator:
    def check(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
        if path:
            if not path.lower().endswith(plots.SUFFIXES):
                raise click.BadParameter(f"end its name with {', '.join(plots.SUFFIXES)}")
            require("matplotlib", "eval")
        return path

    kind, text = click.Path(dir_okay=False), "Draw the figure into this PNG, SVG or PDF file."
    return click.option("--figure", type=kind, required=required, callback=check, help=text)


def detector_name(method: str, models: dict[str, Any]) -> str:
    return "+".join([method, *(name for name in ("adapter", "verify") if models[name])])


def indexed(folder: str, methods: Sequence[str], model: str | None, detector: str | None = None) -> Library:
    """The folder's library, up to date, with regions only if a method needs them."""
    return updated(Library(folder, model, detector), methods)


def updated(library: Library, methods: Sequence[str]) -> Library:
    regions = "logic" in methods
    notices.update(library, fast=not regions)
    notices.caveats(library, "logic" if regions else "plain", updated=True)
    return library


def show(figures: Sequence[results.Result], as_json: bool) -> None:
    if as_json:
        for result in figures:
            click.echo(json.dumps(asdict(result)))
    else:
        click.echo("\n".join(map(printable, results.table(figures).split("\n"))))
