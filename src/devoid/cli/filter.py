"""`devoid filter`"""

import sys
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from typing import get_args

import click

from devoid.cli import notices, options, terminal
from devoid.library import Library, Report
from devoid.library.filtering import Outcome, verdicts
from devoid.library.rows import FORMATS
from devoid.library.verdict_rows import VerdictWriter
from devoid.query import parse


@click.command("filter", cls=terminal.QueryCommand)
@click.argument("query")
@click.argument("folder", default=".", shell_complete=terminal.complete_folder)
@click.option(
    "--out",
    type=click.Path(dir_okay=False),
    help="A .csv, .jsonl or .parquet file. A second run finishes it.  [default: standard output]",
)
@click.option("--format", type=click.Choice(FORMATS), help="[default: by --out's suffix, else csv]")
@options.unwanted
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
    folder: str,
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
) -> None:
    """Give every photo and video in FOLDER a verdict on QUERY: keep, drop, unsure or error.

    With --ray, FOLDER may be an object store's URL.
    """
    if shards and not ray:
        raise ValueError(
            "--shards goes with --ray; without a cluster, load them with `devoid index --shards`"
        )
    if as_json and (format not in (None, "jsonl") or (out or "").lower().endswith((".csv", ".parquet"))):
        raise ValueError("--json asks for JSON Lines, and --format or --out for another form; give one")
    format = "jsonl" if as_json else format or (None if out else "csv")
    if format == "parquet" and not out and sys.stdout.isatty():
        raise ValueError("Parquet is not text; add --out FILE.parquet")
    parsed = parse(query, unwanted)
    writer: Callable[[], VerdictWriter]
    if ray:
        from devoid.integrations.ray import filtering, indexing

        run = indexing.Run(folder, shards, model, detector, exclude, fast)
        observer, judged = run.observer, partial(filtering.verdicts, run, ray, parsed)
        writer = partial(filtering.RunWriter, out, parsed, run, format)
    else:
        library = Library(folder, model, detector, exclude)
        observer, judged = library.observer, partial(verdicts, library, parsed, fast)
        writer = partial(VerdictWriter, out, parsed, library.folder.path, observer, fast, format)
    notices.notice(f"Read as {parsed.describe()}")
    if not observer.calibration(not fast).fitted:
        notices.notice("These models are uncalibrated, so every verdict is unsure. See `devoid calibrate`.")
    elif fast:
        notices.notice("--fast misses small things, so photos without regions are dropped or unsure.")
    reports: list[Report] = []
    with (
        writer() as rows,
        notices.progress_bar("Indexing") as progress,
        closing(judged(rows.written, progress, reports.append)) as stream,
    ):
        if rows.written:
            notices.notice(f"{out} has {notices.counted(len(rows.written), 'row')} already.")
        shares_screen = not out and sys.stdout.isatty()
        for verdict in stream:
            with terminal.clear_of_progress() if shares_screen else nullcontext():
                rows.add(verdict)
    notices.notice(", ".join(f"{rows.counts[name]:,} {name}" for name in get_args(Outcome)) + ".")
    if other := reports[0].other:
        kinds = ", ".join(
            f"{count:,} {suffix or 'without a suffix'}" for suffix, count in other.most_common()
        )
        notices.notice(f"No rows for files that are not photos or videos: {kinds}.")
