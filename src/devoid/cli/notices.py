"""Progress and notices, all on standard error."""

import click

from devoid.library import Library, Report
from devoid.query import Query
from devoid.system import counted, printable, progress_bar


def notice(text: str) -> None:
    click.echo(printable(text), err=True)


def update(library: Library, fast: bool = False) -> Report:
    """Index what is new, and name what could not be."""
    with progress_bar("Indexing") as progress:
        report = library.update(fast, progress)
    for path, cause in report.skipped.items():
        notice(f"Skipped {path}: {cause}")
    if report.away:
        where = library.path if len(library.roots) == 1 else "One of the folders"
        notice(f"{where} is unreachable or holds no photos, so its index is kept as it was.")
    elif not report.added + report.reused + report.unchanged:
        raise ValueError(f"{library.path}: no readable photos or videos in this folder; name another")
    return report


def closing(*sentences: object) -> None:
    """A command's last line, which ends with all that it left out."""
    if line := " ".join(filter(None, map(str, sentences))):
        notice(line)


def lacking(library: Library, query: Query) -> None:
    for fact, count in library.lacking(query).items():
        notice(f"Left out: {counted(count, 'file')} with no {fact}.")


def caveats(library: Library, method: str, updated: bool) -> None:
    """Say so when answers come from a partial or fast index, or from an uncalibrated model."""
    status = library.status()
    if not status.indexed:
        return
    if not updated and (waiting := library.waiting()):
        notice(f"The index is partial: {counted(waiting, 'file')} not searched. Run without --no-index.")
    if not updated and status.away:
        notice(f"{library.path} is unreachable or holds no photos, so these answers are from its index.")
    if method != "logic":
        return
    if without := status.indexed - status.with_regions:
        notice(
            f"Fast index: no regions for {without:,} of {counted(status.indexed, 'file')}, so small objects "
            "are easily missed. `devoid index` adds them."
        )
    if status.outdated:
        notice(
            f"An earlier devoid indexed {counted(status.outdated, 'file')}, so faces and small parts "
            "are easily missed. `devoid index` renews them."
        )
    if not status.calibrated:
        notice("These models are uncalibrated: no probabilities and no cut-off. See `devoid calibrate`.")
