"""`devoid index`"""

import json
import os

import click

from devoid.cli import notices, options
from devoid.library import Library, Report, Status
from devoid.system import counted, printable, progress_bar


@click.command("index")
@click.argument("folder", default=".")
@options.fast
@options.exclude
@click.option("--status", is_flag=True, help="Show what is held and what was skipped, and change nothing.")
@click.option("--prune", is_flag=True, help="Forget deleted and excluded files.")
@click.option("--force", is_flag=True, help="Prune even a folder that is unreachable or empty.")
@click.option("--ray", metavar="ADDRESS", help="Work on a Ray cluster: local, auto or HOST:PORT.")
@click.option(
    "--shards",
    metavar="LOCATION",
    help="The folder or URL of the Parquet shards that --ray writes. Without --ray, load them.",
)
@options.model
@options.detector
@options.as_json
def command(
    folder: str,
    fast: bool,
    exclude: tuple[str, ...] | None,
    status: bool,
    prune: bool,
    force: bool,
    ray: str | None,
    shards: str | None,
    model: str | None,
    detector: str | None,
    as_json: bool,
) -> None:
    """Index the photos and videos in FOLDER that are new or changed.

    With --ray, FOLDER may be an object store's URL. Then only the shards are written.
    """
    if (ray or shards) and (status or prune):
        raise click.UsageError(
            "--status and --prune are about this machine's index; leave out --ray and --shards"
        )
    if exclude is not None and not status and not (ray and "://" in folder):
        Library(folder, model, detector, exclude).remember_exclusions()
        exclude = None
    if ray:
        report = _on_ray(folder, ray, shards, fast, model, detector, exclude)
        click.echo(_json(report) if as_json else _summary(report))
        return
    library = Library(folder, model, detector, exclude)
    if prune:
        forgotten = library.prune(force)
        click.echo(
            json.dumps({"forgotten": forgotten}) if as_json else f"Forgot {counted(forgotten, 'file')}."
        )
    elif status:
        shown = library.status()
        click.echo(_json(shown) if as_json else "\n".join(map(printable, _status_lines(library, shown))))
    else:
        loaded = _load(library, shards) if shards else 0
        report = notices.update(library, fast)
        loaded = min(loaded, report.unchanged)  # files from fast shards may have gained regions since
        report.added, report.unchanged = report.added + loaded, report.unchanged - loaded
        report.left_out = library.left_out()
        click.echo(_json(report) if as_json else _summary(report))


def _on_ray(
    folder: str,
    address: str,
    shards: str | None,
    fast: bool,
    model: str | None,
    detector: str | None,
    exclude: tuple[str, ...] | None,
) -> Report:
    from devoid.integrations.ray import index_folder, is_url

    with progress_bar("Indexing") as progress:
        report = index_folder(
            folder,
            address,
            shards,
            model=model,
            detector=detector,
            exclude=exclude,
            fast=fast,
            progress=progress,
        )
    for path, cause in report.skipped.items():
        notices.notice(f"Skipped {path}: {cause}")
    if not report.added + report.unchanged:
        raise ValueError("no readable photos or videos in this folder; name another")
    notices.notice(f"The shards are in {report.shards}")
    if not is_url(folder):
        library = Library(folder, model, detector)
        _load(library, shards or report.shards)
        report.removed = library.update(fast).removed
    return report


def _load(library: Library, shards: str) -> int:
    from devoid.integrations.ray import load_shards

    with progress_bar("Loading", "shard") as progress:
        return load_shards(library, shards, progress)


def _json(result: Report | Status) -> str:
    skipped = {os.fsdecode(path): cause for path, cause in result.skipped.items()}
    more = {"other": result.other, "left_out": vars(result.left_out)} if isinstance(result, Report) else {}
    return json.dumps(vars(result) | more | {"skipped": skipped}, default=os.fsdecode)


def _summary(report: Report) -> str:
    line = (
        f"{report.added:,} added, {report.reused:,} moved or copied, {report.unchanged:,} unchanged, "
        f"{report.removed:,} removed, {len(report.skipped):,} skipped."
    )
    return printable(f"{line} {report.left_out}".strip())


def _status_lines(library: Library, status: Status) -> list[str]:
    path = status.index
    lines = [
        f"Folder:   {library.path}{' (unreachable or empty)' if status.away else ''}",
        f"Index:    {path} ({path.stat().st_size / 1e6:,.1f} MB, for all folders)",
        f"Indexed:  {counted(status.indexed, 'file')}, {status.with_regions:,} with regions, "
        f"{counted(status.clips, 'video')}",
        f"Waiting:  {library.waiting():,}",
        f"Gone:     {status.gone:,}{' (--prune forgets them)' if status.gone else ''}",
    ]
    if status.indexed:
        lines.append(f"Model:    {status.model} ({'' if status.calibrated else 'un'}calibrated)")
    if status.with_regions:
        lines.append(f"Detector: {status.detector}")
    if status.outdated:
        lines.append(f"Outdated: {counted(status.outdated, 'file')} (`devoid index` renews their regions)")
    lines += [f"Excluded: {glob}" for glob in status.exclude]
    lines += [f"Skipped:  {path}: {cause}" for path, cause in status.skipped.items()]
    return [*lines, *filter(None, [str(library.left_out())])]
