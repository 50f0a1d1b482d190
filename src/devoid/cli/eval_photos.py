"""`devoid eval`: ranking and classifying whole photos."""

from pathlib import Path

import click

from devoid.cli import eval_options as shared
from devoid.cli import options
from devoid.cli.eval_options import FILE, indexed, show
from devoid.datasets import read_shares
from devoid.evaluation import captions, classification, everyday, exclusion, plots, retrieval
from devoid.system import progress_bar


@click.command("exclusion")
@click.argument("labels", type=click.Path(exists=True))
@shared.folder
@click.option("--queries", type=FILE, help="Columns query, wanted and unwanted.  [default: from the labels]")
@shared.methods()
@options.model
@options.detector
@options.as_json
def exclusion_command(
    labels: str,
    folder: str,
    queries: str | None,
    methods: tuple[str, ...],
    as_json: bool,
    **models: str | None,
) -> None:
    """Search for "A without B".

    LABELS are COCO, VOC or YOLO labels, or a NegBench retrieval table.
    """
    held, methods = exclusion.read_labels(labels, folder), methods or ("logic",)
    asked = exclusion.read_exclusions(queries, held) if queries else exclusion.derive_exclusions(held)
    show(exclusion.exclusion_search(indexed(folder, methods, **models), held, asked, methods), as_json)


@click.command("everyday")
@click.argument("labels", type=click.Path(exists=True))
@shared.folder
@click.option("--wordings", type=FILE, help="Columns group, text and labels.  [default: from the labels]")
@click.option("--captions", type=FILE, help="COCO captions, to measure which photos of a noun come first.")
@options.model
@options.detector
@options.as_json
def everyday_command(
    labels: str, folder: str, wordings: str | None, captions: str | None, as_json: bool, **models: str | None
) -> None:
    """What search lists and the filter keeps for everyday words.

    LABELS are COCO, VOC or YOLO boxes, or area labels.
    """
    shares = read_shares(labels, folder)
    asked = everyday.read_wordings(wordings, shares) if wordings else everyday.derive_wordings(shares)
    library = indexed(folder, ["logic"], **models)
    with progress_bar("Asking", "text") as progress:
        results = everyday.everyday(library, shares, asked, captions, progress)
    show(results, as_json)


@click.command("retrieval")
@click.argument("files", type=FILE, nargs=-1, required=True)
@shared.folder
@click.option("--first-caption", is_flag=True, help="Ask only each photo's first caption.")
@click.option("--negated-only", is_flag=True, help="Keep only captions with a negation, and their photos.")
@shared.methods()
@options.model
@options.detector
@options.as_json
def retrieval_command(
    files: tuple[str, ...],
    folder: str,
    first_caption: bool,
    negated_only: bool,
    methods: tuple[str, ...],
    as_json: bool,
    **models: str | None,
) -> None:
    """Find each caption's own photo. Name the original and the negated file to compare them."""
    sets, methods = {file: captions.read_captions(file, folder) for file in files}, methods or ("logic",)
    for choose in [captions.negated_only] * negated_only + [captions.first_only] * first_caption:
        sets = {file: choose(photos) for file, photos in sets.items()}
    library, results = indexed(folder, methods, **models), []
    for file, photos in sets.items():
        name = Path(file).stem if len({Path(each).stem for each in sets}) == len(sets) else file
        with progress_bar(name, "text") as progress:
            results += retrieval.retrieval(library, photos, methods, name, progress)
    show(sorted(results, key=lambda result: methods.index(result.method)), as_json)


@click.command("classify")
@shared.folder
@click.option("--prompt", default=classification.PROMPTS["affirmative"], show_default=True)
@click.option("--negated-prompt", default=classification.PROMPTS["negated"], show_default=True)
@shared.figure()
@shared.methods()
@options.model
@options.detector
@options.as_json
def classify_command(
    folder: str,
    prompt: str,
    negated_prompt: str,
    figure: str | None,
    methods: tuple[str, ...],
    as_json: bool,
    **models: str | None,
) -> None:
    """Classify a folder of class folders, by affirmative and by negated prompts."""
    photos, methods = classification.read_classes(folder), methods or ("logic",)
    prompts = {"affirmative": prompt, "negated": negated_prompt}
    results, matrices = classification.classify(indexed(folder, methods, **models), photos, methods, prompts)
    show(results, as_json)
    if figure:
        plots.save(plots.confusion(matrices), figure)


COMMANDS = retrieval_command, exclusion_command, everyday_command, classify_command
