"""`devoid train`"""

import json
import os
from typing import Any

import click

from devoid.cli import options
from devoid.covand import SPLITS
from devoid.evaluation import boxes
from devoid.system import counted, printable, progress_bar, require
from devoid.training import MERGINGS, PLACEMENTS, PRESETS, ablation, train


def _placement(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None or text in PLACEMENTS:
        return text
    try:
        return tuple(int(layer) for layer in text.split(","))
    except ValueError:
        raise click.BadParameter(f"choose {', '.join(PLACEMENTS)}, or layers such as 3,4,5") from None


@click.command("train")
@click.argument("data", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(file_okay=False), help="The adapter's folder.")
@click.option("--base", metavar="NAME", help="A detector or a verifier's model.  [default: OWL-ViT B/32]")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="[default: the base model's own]")
@click.option("--split", "size", type=click.Choice(SPLITS), help="Train on this part of the data.")
@click.option("--placement", callback=_placement, help="shallow, strided, deep, or layers such as 3,4,5.")
@click.option("--image-layers", type=int, help="How many of OWL-ViT's last image layers to adapt too.")
@click.option("--rank", type=int)
@click.option("--merging", type=click.Choice(MERGINGS))
@click.option("--beta", type=float, help="The weight of a cue within its phrase.")
@click.option("--steps", type=int)
@click.option("--batch", type=int, help="Examples in a step, across all processes.")
@click.option("--at-once", type=int, help="Examples in a forward pass. Fewer need less memory.")
@click.option("--rate", type=float, help="The peak learning rate.")
@click.option("--seed", type=int)
@click.option("--ablate", is_flag=True, help="Train every variant into OUT, and print their scores.")
@click.option("--variant", "variants", multiple=True, metavar="NAME", help="Only this variant. Repeatable.")
@click.option("--seeds", type=click.IntRange(1), help="Runs of each variant.  [default: 3]")
@click.option(
    "--test",
    "tests",
    nargs=2,
    multiple=True,
    metavar="ANNOTATIONS IMAGES",
    help="An OVDEval or COCO file to score the variants on. Repeatable.",
)
@click.option(
    "--class-photos", type=click.IntRange(1), help="Of a COCO file, score only so many first photos."
)
@options.as_json
def command(
    data: tuple[str, ...],
    out: str,
    base: str | None,
    preset: str | None,
    size: str | None,
    ablate: bool,
    variants: tuple[str, ...],
    seeds: int | None,
    tests: tuple[tuple[str, str], ...],
    class_photos: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train an adapter on DATA, one or more folders from `devoid covand build`.

    Settings that are not given come from the preset. The same command resumes a stopped run.
    """
    changes = {name: value for name, value in settings.items() if value is not None}
    first = os.environ.get("RANK", "0") == "0"  # of a launcher's processes, one speaks
    if ablate:
        if size or changes.keys() & {"placement", "merging", "beta"}:
            raise click.UsageError(
                "--ablate varies --split, --placement, --merging and --beta; leave them out"
            )
        require("pycocotools", "train")
        benchmarks = {path: boxes.read_benchmark(path, images) for path, images in tests}
        benchmarks = {
            path: test if ablation.has_descriptions(test) else test.first(class_photos)
            for path, test in benchmarks.items()
        }
        rows = []
        for row in ablation.ablate(
            data, out, benchmarks, base, preset, seeds or 3, progress_bar, variants, **changes
        ):
            rows.append(row)
            if as_json:
                click.echo(json.dumps(vars(row)))
        if rows and not as_json:
            click.echo(ablation.table(rows))
        return
    if variants or seeds or tests or class_photos:
        raise click.UsageError(
            "--variant, --seeds, --test and --class-photos need --ablate; `devoid eval` scores one adapter"
        )
    trained = train(data, out, base, preset, size, progress_bar, **changes)
    count = sum(weight.numel() for weight in trained.adapter.parameters.values())
    steps, losses = len(trained.history.training), [loss for _, loss in trained.history.validation]
    if first and as_json:
        sizes = {
            "parameters": count,
            "steps": steps,
            "examples": trained.examples,
            "held_out": trained.held_out,
        }
        click.echo(json.dumps({"path": out, **sizes, "validation": trained.history.validation}))
    elif first:
        click.echo(
            f"Trained {count:,} parameters for {counted(steps, 'step')} "
            f"on {counted(trained.examples, 'example')}."
        )
        if losses:
            click.echo(
                f"Loss on {trained.held_out:,} held out: {losses[0]:.3f} before, {losses[-1]:.3f} after."
            )
        click.echo(printable(f"The adapter and its plots are in {out}."))
