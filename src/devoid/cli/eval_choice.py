"""`devoid eval`: choosing the true caption, and the ablations on it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import click

from devoid.cli import eval_options as shared
from devoid.cli import options
from devoid.cli.detecting import make_detector
from devoid.cli.eval_options import FILE, indexed, show
from devoid.cli.notices import notice
from devoid.evaluation import ablations, choice, negex, pairs, plots
from devoid.library import Library
from devoid.system import progress_bar

_BY_DETECTOR = "Choose by a detector's most confident box. --adapter and --verify imply it."


def _choosing(command: Callable[..., Any]) -> Callable[..., Any]:
    command = shared.detectors(options.as_json(command))
    command = click.option("--by-detector", is_flag=True, help=_BY_DETECTOR)(command)
    default = "logic, or plain by a detector"
    return shared.folder(shared.methods("logic", "correct", "plain", "negex", default=default)(command))


def _choose(
    questions: Sequence[choice.Question],
    folder: str,
    methods: tuple[str, ...],
    by_detector: bool,
    as_json: bool,
    **models: Any,
) -> None:
    results = []
    if by_detector or any(value for name, value in models.items() if name not in ("model", "detector")):
        if {"correct", "negex"} & set(methods):
            raise click.UsageError("a detector's methods are plain and logic; choose from those")
        for method in methods or ("plain",):
            detector, name = (
                make_detector(method, **models),
                f"detector, {shared.detector_name(method, models)}",
            )
            with progress_bar("Detecting") as progress:
                results += choice.choice_by_detector(detector, questions, name, progress)
        return show(results, as_json)
    with ExitStack() as stack:
        methods, names = methods or ("logic",), (models["model"], models["detector"])
        if any(question.box for question in questions):
            library, questions = stack.enter_context(choice.cropped(questions, *names))
        else:
            library = Library(folder, *names)
        chosen = {**choice.scorers_for_choosing(library, methods)}
        if "negex" in chosen:
            chosen["negex"] = negex.scorer(library)
        shared.updated(library, methods)
        for method, scorer in chosen.items():
            with progress_bar(method, "text") as progress:
                results += choice.multiple_choice(library, questions, {method: scorer}, progress)
    show(results, as_json)


@click.command("choice")
@click.argument("file", type=FILE)
@_choosing
def choice_command(file: str, folder: str, **settings: Any) -> None:
    """NegBench's multiple choice, by question type."""
    _choose(choice.read_questions(file, folder), folder, **settings)


@click.command("pairs")
@click.argument("file", type=FILE)
@_choosing
def pairs_command(file: str, folder: str, **settings: Any) -> None:
    """A caption against its foil, as in VALSE and CC-Neg."""
    _choose(pairs.read_pairs(file, folder), folder, **settings)


@click.command("flips")
@click.argument("file", type=click.Path(exists=True))
@click.option("--regions", is_flag=True, help="FILE holds boxed labels: ask about each box's crop.")
@_choosing
def flips_command(file: str, folder: str, regions: bool, **settings: Any) -> None:
    """A caption against its own polarity flip, on a photo or a region."""
    statements = (pairs.read_regions if regions else pairs.read_statements)(file, folder)
    if not (questions := pairs.flipped(statements)):
        raise ValueError(f"{file}: no caption in it can be flipped by rule; name English captions")
    if left := len(statements) - len(questions):
        notice(f"Left out {left:,} of {len(statements):,} captions, which no rule can flip.")
    _choose(questions, folder, **settings)


@click.command("sweep")
@click.argument("file", type=FILE)
@shared.folder
@click.option(
    "--strength", "strengths", type=shared.STRENGTH, multiple=True, help="A λ. Repeatable.  [default: 0 to 3]"
)
@shared.figure()
@options.model
@options.as_json
def sweep_command(
    file: str, folder: str, strengths: tuple[float, ...], figure: str | None, model: str | None, as_json: bool
) -> None:
    """Multiple choice at each λ, by equation and without the anchor."""
    questions, steps = choice.read_questions(file, folder), sorted(set(strengths or ablations.STRENGTHS))
    library = indexed(folder, ["correct"], model)
    with progress_bar("Scoring", "text") as progress:
        results = ablations.strength_sweep(library, questions, steps, progress)
    show(results, as_json)
    if figure:
        plots.save(plots.sweep(results, steps), figure)


@click.command("anchors")
@click.argument("file", type=FILE)
@shared.folder
@click.option(
    "--word", "words", multiple=True, default=ablations.SLANTED_WORDS, show_default=True, help="Repeatable."
)
@shared.strength
@options.model
@options.as_json
def anchors_command(
    file: str, folder: str, words: tuple[str, ...], strength: float | None, model: str | None, as_json: bool
) -> None:
    """Multiple choice with neutral and other words as the anchor."""
    questions = choice.read_questions(file, folder)
    library = indexed(folder, ["correct"], model)
    with progress_bar("Scoring", "text") as progress:
        results = ablations.anchor_words(library, questions, words, strength, progress)
    show(results, as_json)


COMMANDS = choice_command, pairs_command, flips_command, sweep_command, anchors_command
