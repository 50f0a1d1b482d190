"""`devoid eval filter`"""

import json

import click

from devoid.cli import eval_options, options
from devoid.datasets import read_annotations
from devoid.evaluation import misses, results
from devoid.system import printable, progress_bar


@click.command("filter")
@click.argument("labels", type=click.Path(exists=True))
@eval_options.folder
@click.option("--class", "apart", metavar="NAME", multiple=True, help="Also report this class alone.")
@click.option(
    "--drawn",
    type=click.IntRange(0),
    default=60,
    show_default=True,
    help="How many photos get text and a watermark drawn on a copy.",
)
@options.model
@options.detector
@options.as_json
def command(
    labels: str,
    folder: str,
    apart: tuple[str, ...],
    drawn: int,
    model: str | None,
    detector: str | None,
    as_json: bool,
) -> None:
    """How often `devoid filter "no X"` keeps a photo that holds X, by X's size. LABELS are boxes."""
    photos = read_annotations(labels, folder)
    library = eval_options.indexed(folder, ["logic"], model, detector)
    tallies = misses.labelled(library, photos, apart)
    if drawn:
        paths = sorted(photo.file for photo in photos)
        with progress_bar("Drawing") as progress:
            tallies += misses.drawn(library, paths[:: max(1, len(paths) // drawn)][:drawn], progress)
    if as_json:
        click.echo("\n".join(json.dumps(vars(tally)) for tally in tallies))
        return
    lines = [["thing", "size", "photos", "keep %", "unsure %", "drop %", "% of all kept"]]
    for tally in tallies:
        counts = tally.keep, tally.unsure, tally.drop
        kept = sum(other.keep for other in tallies if other.thing == tally.thing)
        # The mix of drawn and untouched photos is ours, so a share of the kept ones would mean nothing.
        share = f"{100 * tally.keep / kept:.2f}" if kept and tally.thing in (misses.POOLED, *apart) else "-"
        shares = [f"{100 * count / sum(counts):.1f}" for count in counts]
        lines.append([printable(tally.thing), tally.size, f"{sum(counts):,}", *shares, share])
    click.echo(results.aligned(lines, left=2))
