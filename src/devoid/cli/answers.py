"""`devoid answers`"""

import os
import sys
from pathlib import Path

import click

from devoid.cli import notices, options, terminal
from devoid.datasets import FORMATS, write_rows
from devoid.library import Library, Review, answers, reset, taught, withdraw
from devoid.system import counted, printable


@click.group("answers")
def command() -> None:
    """Your own verdicts on photos. They outrank the models, and teach them."""


def _library_of(files: tuple[str, ...], model: str | None, detector: str | None) -> Library:
    if missing := [file for file in files if not Path(file).is_file()]:
        raise FileNotFoundError(f"{missing[0]}: no such file")
    return Library(sorted({Path(file).absolute().parent for file in files}), model, detector)


@command.command(cls=terminal.QueryCommand)
@click.argument("query")
@click.argument("verdict", type=click.Choice(["keep", "drop"]))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.model
@options.detector
def give(query: str, verdict: str, files: tuple[str, ...], model: str | None, detector: str | None) -> None:
    """Say that QUERY holds of some indexed files (keep), or that it does not (drop)."""
    given = _library_of(files, model, detector).answer(query, [*map(Path, files)], verdict == "keep")
    notices.notice(f"Stored {counted(len(given), 'answer')}.")


@command.command("list")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1)
@click.option("--query", help="Only the answers about this, in whatever words they were given.")
@click.option("--format", type=click.Choice(FORMATS), default="csv", show_default=True)
@options.model
@options.detector
def list_(
    folders: tuple[str, ...], query: str | None, format: str, model: str | None, detector: str | None
) -> None:
    """Print the answers about the photos in the FOLDERs, or all answers, as a table."""
    if query and not folders:
        raise ValueError("--query looks at the photos of a folder; name one")
    found = Library(folders, model, detector).answers(query) if folders else answers()
    write_rows(map(Review.row, found), sys.stdout.buffer, format, lambda _: Review.COLUMNS)


@command.command("withdraw")
@click.argument("targets", metavar="FILE|FOLDER|ID...", nargs=-1, required=True)
@click.option("--query", help="Only the answers about this, in whatever words they were given.")
@options.model
@options.detector
def withdraw_(targets: tuple[str, ...], query: str | None, model: str | None, detector: str | None) -> None:
    """Delete the answers about some files or folders, or those with the IDs that `list` shows."""
    known = {review.id for review in answers()}
    ids = [target for target in targets if target in known]
    folders = tuple(target for target in targets if target not in known and os.path.isdir(target))  # noqa: PTH112
    if files := tuple(target for target in targets if target not in known and target not in folders):
        ids += [r.id for r in _library_of(files, model, detector).answers(query, [*map(Path, files)])]
    if folders:
        ids += [review.id for review in Library(folders, model, detector).answers(query)]
    notices.notice(f"Withdrew {counted(withdraw(ids), 'answer')}.")


@command.command("taught")
def taught_() -> None:
    """Show the concepts that your answers have taught."""
    for concept, there, absent in (every := taught()):
        click.echo(f"{printable(concept)}: there in {counted(there, 'photo')}, absent from {absent:,}")
    if not every:
        notices.notice("Nothing has been taught.")


@command.command("reset")
@click.argument("concepts", metavar="[CONCEPT]...", nargs=-1)
def reset_(concepts: tuple[str, ...]) -> None:
    """Forget what the CONCEPTs, as `taught` names them, or all were taught. Each answer still stands."""
    if unknown := set(concepts) - {each.concept for each in taught()}:
        raise ValueError(f"{min(unknown)!r} has not been taught; `devoid answers taught` lists what has")
    notices.notice(f"Reset {counted(reset(concepts or None), 'concept')}.")
