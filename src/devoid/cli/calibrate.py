"""`devoid calibrate`"""

from dataclasses import replace
from pathlib import Path

import click

from devoid.cli import notices, options
from devoid.detection.observer import calibration_path
from devoid.evaluation.annotations import read_annotations
from devoid.evaluation.calibration import calibrate, miss_threshold, with_captions
from devoid.library import Library
from devoid.library.rows import printable
from devoid.models.checkpoint import write_atomically


@click.command("calibrate")
@click.argument("annotations", type=click.Path(exists=True, path_type=Path))
@click.option("--images", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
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
@options.model
@options.detector
def command(
    annotations: Path,
    images: Path,
    captions: str | None,
    concepts: tuple[str, ...],
    miss_rate: float,
    out: Path | None,
    model: str | None,
    detector: str | None,
) -> None:
    """Fit a model's probabilities and λ from ANNOTATIONS (COCO, VOC, YOLO or Flickr30k Entities boxes)."""
    photos = read_annotations(annotations, images)
    if captions:
        photos = with_captions(photos, captions, images)
    library = Library(images, model, detector)
    notices.update(library)
    if concepts:
        numbers = library.observer.calibration()
        for words, _, label in (concept.partition("=") for concept in concepts):
            threshold, kept = miss_threshold(library, photos, words.lower(), label or words, miss_rate)
            numbers = replace(numbers, thresholds=numbers.thresholds | {words.lower(): threshold})
            click.echo(
                printable(f"{words}: keep under {threshold:.3f}, which keeps {kept:.0%} of those without")
            )
    else:
        with notices.progress_bar("Fitting", "step") as progress:
            numbers = calibrate(library, photos, progress)
        click.echo(
            f"λ is {numbers.search_strength} for search and {numbers.choice_strength} for caption choice."
        )
    out = out or calibration_path(library.observer.photos.checkpoint.key)
    write_atomically(out, numbers.dumps().encode())
    click.echo(printable(f"Saved {out}"))
