"""`devoid eval`: what needs no photos."""

from pathlib import Path

import click

from devoid.cli import eval_options as shared
from devoid.cli import options
from devoid.cli.eval_options import FILE, show
from devoid.cli.notices import notice
from devoid.evaluation import embeddings, methods, negex, parsing, plots


def _two_or_more(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    nouns = list(dict.fromkeys(filter(None, map(str.strip, given or embeddings.NOUNS))))
    if not 2 <= len(nouns) <= 40:
        raise click.BadParameter("name 2 to 40 different nouns")
    return nouns


_nouns = click.argument("nouns", nargs=-1, callback=_two_or_more)


@click.command("parser")
@click.argument("file", type=FILE)
@click.option("--truth", type=FILE, help="For a NegBench file: its templates, or its photos' labels.")
@click.option("--negex", "with_negex", is_flag=True, help="Measure NegEx too.")
@click.option("--errors", is_flag=True, help="List each misread text on standard error.")
@options.as_json
def parser_command(file: str, truth: str | None, with_negex: bool, errors: bool, as_json: bool) -> None:
    """The parser against labelled text."""
    cases, results = parsing.read_cases(file, truth), []
    texts = list(dict.fromkeys(case.text for case in cases))
    parsers = {"devoid": list(map(methods.read, texts))} | (
        {"negex": negex.read(texts)} if with_negex else {}
    )
    for name, queries in parsers.items():
        readings = dict(zip(texts, queries, strict=True))
        results += parsing.parser_accuracy(name, Path(file).stem, cases, readings)
        for text in dict.fromkeys(c.text for c in cases if errors and not c.holds(readings[c.text])):
            notice(f"{name}: {text} => {readings[text].describe()}")
    show(results, as_json)


@click.command("arithmetic")
@_nouns
@shared.figure()
@options.model
@options.as_json
def arithmetic_command(nouns: list[str], figure: str | None, model: str | None, as_json: bool) -> None:
    """Whether the vectors of two NOUNS add and subtract, as cosines × 100."""
    cosines = embeddings.arithmetic(model, nouns)
    show(embeddings.arithmetic_table(cosines), as_json)
    if figure:
        plots.save(plots.arithmetic(cosines, nouns), figure)


@click.command("pca")
@_nouns
@shared.figure(required=True)
@shared.strength
@options.model
def pca_command(nouns: list[str], figure: str, strength: float | None, model: str | None) -> None:
    """Draw captions of NOUNS before and after the correction."""
    plots.save(plots.principal_components(embeddings.projections(model, strength, nouns)), figure)


COMMANDS = parser_command, arithmetic_command, pca_command
