"""`devoid eval`: the benchmarks on whole photos."""

from pathlib import Path

import click

from devoid.cli import eval_options as shared
from devoid.cli import options
from devoid.cli.eval_options import FILE, indexed, show
from devoid.cli.notices import progress_bar
from devoid.evaluation import captions, choice, exclusion, retrieval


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


@click.command("choice")
@click.argument("file", type=FILE)
@shared.folder
@shared.methods()
@options.model
@options.detector
@options.as_json
def choice_command(
    file: str, folder: str, methods: tuple[str, ...], as_json: bool, **models: str | None
) -> None:
    """NegBench's multiple choice, by question type."""
    questions, methods = choice.read_questions(file, folder), methods or ("logic",)
    library = indexed(folder, methods, **models)
    with progress_bar("Scoring", "text") as progress:
        results = choice.multiple_choice(library, questions, methods, progress)
    show(results, as_json)


@click.command("retrieval")
@click.argument("files", type=FILE, nargs=-1, required=True)
@shared.folder
@click.option("--first-caption", is_flag=True, help="Ask only each photo's first caption.")
@shared.methods()
@options.model
@options.detector
@options.as_json
def retrieval_command(
    files: tuple[str, ...],
    folder: str,
    first_caption: bool,
    methods: tuple[str, ...],
    as_json: bool,
    **models: str | None,
) -> None:
    """Find each caption's own photo. Name the original and the negated file to compare them."""
    sets, methods = {file: captions.read_captions(file, folder) for file in files}, methods or ("logic",)
    library, results = indexed(folder, methods, **models), []
    for file, photos in sets.items():
        asked = {photo: texts[: 1 if first_caption else None] for photo, texts in photos.items()}
        name = Path(file).stem if len({Path(each).stem for each in sets}) == len(sets) else file
        with progress_bar(name, "text") as progress:
            results += retrieval.retrieval(library, asked, methods, name, progress)
    show(sorted(results, key=lambda result: methods.index(result.method)), as_json)


COMMANDS = choice_command, retrieval_command, exclusion_command
