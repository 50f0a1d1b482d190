"""`devoid filter`"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import click

from devoid.cli import notices, options, terminal
from devoid.datasets import FORMATS
from devoid.library import OUTCOMES, Library, Report, Verdict, write_verdicts
from devoid.query import parse
from devoid.system import progress_bar


@click.command("filter", cls=terminal.QueryCommand)
@click.argument("query")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, shell_complete=terminal.complete_folder)
@click.option(
    "--out",
    type=click.Path(dir_okay=False),
    help="A .csv, .jsonl or .parquet file. A second run brings it up to date.  [default: standard output]",
)
@click.option("--format", type=click.Choice(FORMATS), help="[default: by --out's suffix, else csv]")
@options.unwanted
@options.facts
@options.fast
@options.exclude
@click.option("--ray", metavar="ADDRESS", help="Work on a Ray cluster: local, auto or HOST:PORT.")
@click.option(
    "--shards", metavar="LOCATION", help="The folder or URL of the Parquet shards that --ray keeps."
)
@options.model
@options.detector
@options.as_json
def command(
    query: str,
    folders: tuple[str, ...],
    out: str | None,
    format: str | None,
    unwanted: tuple[str, ...],
    fast: bool,
    exclude: tuple[str, ...] | None,
    ray: str | None,
    shards: str | None,
    model: str | None,
    detector: str | None,
    as_json: bool,
    **facts: str | None,
) -> None:
    """Give every photo and video in the FOLDERs a verdict on QUERY: keep, drop, unsure or error.

    With --ray there is one FOLDER, which may be an object store's URL.
    """
    if shards and not ray:
        raise ValueError(
            "--shards goes with --ray; without a cluster, load them with `devoid index --shards`"
        )
    folders = folders or (".",)
    if ray and len(folders) > 1:
        raise ValueError("--ray keeps the shards of one folder; run it for each, with the same --out")
    if as_json and (format not in (None, "jsonl") or (out or "").lower().endswith((".csv", ".parquet"))):
        raise ValueError("--json asks for JSON Lines, and --format or --out for another form; give one")
    format = "jsonl" if as_json else format
    if format == "parquet" and not out and sys.stdout.isatty():
        raise ValueError("Parquet is not text; add --out FILE.parquet")
    parsed, reports = parse(query, unwanted, **facts), list[Report]()
    library = None if ray else Library(folders, model, detector, exclude)
    notices.notice(f"Read as {(library.read(parsed) if library else parsed).describe()}")
    if fast:
        notices.notice("--fast misses small things, so photos without regions are dropped or unsure.")
    with progress_bar("Indexing") as progress:
        settings: dict[str, Any] = {"fast": fast, "progress": progress, "on_report": reports.append}
        if library is None:
            from devoid.integrations.ray import filter_folder, root_of

            settings |= {"model": model, "detector": detector, "exclude": exclude}
            roots, verdicts = (
                [root_of(folders[0])],
                filter_folder(parsed, folders[0], str(ray), shards, **settings),
            )
        else:
            roots, verdicts = library.roots, library.filter(parsed, **settings)
        with closing(verdicts):
            counts = write_verdicts(
                _shown(verdicts, shares_screen=not out), parsed, roots, Path(out) if out else None, format
            )
    notices.notice(", ".join(f"{counts[name]:,} {name}" for name in OUTCOMES) + ".")
    if library:
        notices.lacking(library, parsed)
    if other := reports[0].other:
        kinds = ", ".join(
            f"{count:,} {suffix or 'without a suffix'}" for suffix, count in other.most_common()
        )
        notices.notice(f"No rows for files that are not photos or videos: {kinds}.")


def _shown(verdicts: Iterable[Verdict], shares_screen: bool) -> Iterator[Verdict]:
    """Each verdict is written with the progress bar out of its way."""
    for number, verdict in enumerate(verdicts):
        if not number and not verdict.reasons and not verdict.problem:
            notices.notice(
                "These models are uncalibrated, so every verdict is unsure. See `devoid calibrate`."
            )
        with terminal.clear_of_progress() if shares_screen and sys.stdout.isatty() else nullcontext():
            yield verdict
