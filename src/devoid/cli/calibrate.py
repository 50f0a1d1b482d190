"""`devoid calibrate`"""

from pathlib import Path

import click

from devoid.calibration import STEPS, Labelled, calibrate, save, ship, with_threshold
from devoid.cli import notices, options
from devoid.library import Library
from devoid.system import printable, progress_bar, require

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("calibrate")
@click.argument("annotations", type=click.Path(exists=True, path_type=Path))
@click.option("--images", required=True, type=_FOLDER, help="The folder of the photos.")
@click.option(
    "--captions", type=click.Path(exists=True), help="COCO captions, to fit captions and conditions too."
)
@click.option(
    "--concept",
    "concepts",
    metavar="WORDS[=LABEL]",
    multiple=True,
    help="Fit only `devoid filter`'s threshold for these words, from this label. Repeatable.",
)
@click.option(
    "--miss-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    show_default=True,
    help="With --concept: the share of photos that hold it which may be kept.",
)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write here, and leave the model's own."
)
@click.option(
    "--also",
    type=(click.Path(exists=True), _FOLDER),
    multiple=True,
    metavar="ANNOTATIONS IMAGES",
    help="Another labelled folder. Repeatable.",
)
@click.option("--only", type=click.Choice(STEPS), multiple=True, help="Run only this step. Repeatable.")
@click.option(
    "--ship", "package", type=_FOLDER, help="Write all that ships into this source folder: src/devoid."
)
@options.model
@options.detector
def command(
    annotations: Path,
    images: Path,
    captions: str | None,
    concepts: tuple[str, ...],
    miss_rate: float,
    out: Path | None,
    also: tuple[tuple[str, Path], ...],
    only: tuple[str, ...],
    package: Path | None,
    model: str | None,
    detector: str | None,
) -> None:
    """Fit a pair of models' probabilities and λ from ANNOTATIONS.

    ANNOTATIONS are COCO, VOC, YOLO or Flickr30k Entities boxes, or area labels.
    """
    require("sklearn", "eval")
    library = Library(images, model, detector)
    sets = [Labelled.read(library, annotations, captions)]
    sets += [Labelled.read(Library(folder, model, detector), labels) for labels, folder in also]
    for each in sets:
        notices.update(each.library)
    calibration = None
    for words, _, label in (concept.partition("=") for concept in concepts):
        calibration, kept = with_threshold(sets[0], words.lower(), label or words, miss_rate, calibration)
        threshold = calibration.thresholds[words.lower()]
        click.echo(printable(f"{words}: keep under {threshold:.3f}, which keeps {kept:.0%} of those without"))
    with progress_bar("Fitting", "step") as progress:
        if package:
            saved = ship(sets, package, only, progress)
        else:
            saved = save(calibration or calibrate(sets, only, progress), library, out)
    click.echo(printable(f"Saved {saved}"))
