"""`devoid search`"""

import json
import os

import click

from devoid.cli import notices, options
from devoid.library import Library, Match
from devoid.library.rows import printable
from devoid.query import parse


@click.command("search", context_settings={"ignore_unknown_options": False})
@click.argument("query")
@click.argument("folder", default=".")
@click.option(
    "--top", type=click.IntRange(1), default=20, show_default=True, help="The most results to list."
)
@options.unwanted
@options.method
@click.option(
    "--like", metavar="PHOTO", type=click.Path(exists=True, dir_okay=False), help="An example photo."
)
@click.option("--all", "everything", is_flag=True, help="List the best photos even if they do not match.")
@click.option("--refine", is_flag=True, help="Take a closer look at the leading results.")
@options.fast
@options.no_index
@options.exclude
@options.model
@options.detector
@options.as_json
def command(
    query: str,
    folder: str,
    top: int,
    unwanted: tuple[str, ...],
    method: str,
    like: str | None,
    everything: bool,
    refine: bool,
    fast: bool,
    no_index: bool,
    exclude: tuple[str, ...] | None,
    model: str | None,
    detector: str | None,
    as_json: bool,
) -> None:
    """Find the photos in FOLDER that fit QUERY, indexing first where needed."""
    parsed = None if like and not query.strip() and not unwanted else parse(query, unwanted)
    library = Library(folder, model, detector, exclude)
    if not no_index:
        notices.update(library, fast)
    notices.caveats(library, method, updated=not no_index)
    if parsed:
        notices.notice("Read as typed" if method == "plain" else f"Read as {parsed.describe()}")
    matches = library.search(parsed or "", top, method, like=like, cutoff=not everything, refine=refine)
    for match in matches:
        click.echo(json.dumps(vars(match) | {"path": os.fsdecode(match.path)}) if as_json else _line(match))
    if not matches:
        notices.notice("No photo matches. --all lists the nearest ones.")
        raise SystemExit(1)


def _line(match: Match) -> str:
    reasons = ", ".join(f"{name} {p:.2f}" for name, p in match.reasons.items()) or f"{match.score:.3f}"
    return printable(f"{match.path}  {reasons}{' (away)' * match.away}")
