"""`devoid filter`"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import click

from devoid.cli import notices, options, terminal
from devoid.datasets import FORMATS
from devoid.library import (
    OUTCOMES,
    Gathered,
    Library,
    Report,
    Verdict,
    check_destination,
    gather,
    set_aside,
    write_verdicts,
)
from devoid.query import parse
from devoid.system import counted, progress_bar


@click.command("filter", cls=terminal.QueryCommand)
@click.argument("query")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, shell_complete=terminal.complete_folder)
@click.option(
    "--out",
    type=click.Path(dir_okay=False),
    help="A .csv, .jsonl or .parquet file. A second run brings it up to date.  [default: standard output]",
)
@click.option("--format", type=click.Choice(FORMATS), help="[default: by --out's suffix, else csv]")
@click.option(
    "--copy-to", metavar="DIR", help="Copy the kept files here, with their paths. Nothing is replaced."
)
@click.option("--link-to", metavar="DIR", help="The same, with symbolic links.")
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
    copy_to: str | None,
    link_to: str | None,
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
    if copy_to and link_to:
        raise ValueError("--copy-to and --link-to do the same job; give one of them")
    if (copy_to or link_to) and "://" in folders[0]:
        raise ValueError("--copy-to and --link-to need a folder on this machine; leave them out for a URL")
    destination = None
    if target := copy_to or link_to:
        sources = [Path(folder).expanduser().resolve() for folder in folders]
        destination = check_destination(Path(target), sources)
        if any(map(destination.is_relative_to, sources)):  # or the next run would copy the copies
            exclude = (*(exclude or ()), f"{destination.as_posix()}/")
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
            shown = _shown(verdicts, shares_screen=not out)
            wants_rows = out or format or not destination
            judged = (
                write_verdicts(shown, parsed, roots, Path(out) if out else None, format)
                if wants_rows
                else list(shown)
            )
    if library:
        notices.lacking(library, parsed)
    if out and set_aside(Path(out)).exists():
        notices.notice(f"What you wrote about photos that are gone or changed is in {set_aside(Path(out))}.")
    counts = Counter[str](each.verdict for each in judged)
    totals = ", ".join(f"{counts[name]:,} {name}" for name in OUTCOMES) + "."
    if destination:
        result = gather(judged, roots, destination, link=bool(link_to))
        totals += f" {_gathered(result, 'Linked' if link_to else 'Copied', copy_to or link_to)}"
    notices.closing(totals, library.left_out() if library else reports[0].left_out)
    if destination and result.refused:
        sys.exit(2)


def _gathered(result: Gathered, verb: str, folder: str | None) -> str:
    for path, cause in result.refused.items():
        notices.notice(f"Not {verb.lower()}: {path}: {cause}")
    for path in result.no_longer_kept:
        notices.notice(f"No longer kept, and left where it is: {path}")
    notes = {"there already": result.there_already, f"not {verb.lower()}": len(result.refused)}
    notes["from an earlier run no longer kept"] = len(result.no_longer_kept)
    said = "".join(f"; {count:,} {note}" for note, count in notes.items() if count)
    return f"{verb} {counted(result.added, 'file')} to {folder}{said}."


def _shown(verdicts: Iterable[Verdict], shares_screen: bool) -> Iterator[Verdict]:
    """Each verdict is written with the progress bar out of its way."""
    for number, verdict in enumerate(verdicts):
        if not number and not verdict.reasons and not verdict.problem:
            notices.notice(
                "These models are uncalibrated, so every verdict is unsure. See `devoid calibrate`."
            )
        with terminal.clear_of_progress() if shares_screen and sys.stdout.isatty() else nullcontext():
            yield verdict
