"""`devoid detect`"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from devoid.cli import options, terminal
from devoid.cli.detecting import detector_options, make_detector
from devoid.cli.notices import notice
from devoid.detection import FORMATS, Detections, Outputs, label
from devoid.media import DRAWN, MediaError, is_video, scan
from devoid.query import parse
from devoid.system import cause_of, counted, in_parallel, printable, progress_bar


@click.command("detect", cls=terminal.QueryCommand)
@click.argument("query")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--also", metavar="TEXT", multiple=True, help="Another description. Repeatable.")
@options.unwanted
@click.option("--threshold", type=click.FloatRange(0, 1), help="The lowest score.  [default: calibrated]")
@click.option("--unsure", is_flag=True, help="Also list and draw the subjects that could not be judged.")
@click.option(
    "--out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), help="Write files here."
)
@click.option(
    "--format",
    "formats",
    type=click.Choice(FORMATS),
    multiple=True,
    help="What --out gets. Repeatable.  [default: pictures]",
)
@click.option("--overwrite", is_flag=True, help="Replace labels that are there already.")
@click.option("--method", type=click.Choice(["logic", "plain"]), default="logic", show_default=True)
@detector_options
@options.as_json
def command(
    query: str,
    paths: tuple[str, ...],
    also: tuple[str, ...],
    unwanted: tuple[str, ...],
    threshold: float | None,
    unsure: bool,
    out: Path | None,
    formats: tuple[str, ...],
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Box the objects that fit QUERY in photos, videos and folders.

    Exits with 0 if there is a box, 1 if there is none, and 2 if a file could not be read.
    """
    if formats and not out:
        raise ValueError("--format needs a folder to write to; add --out DIR")
    queries = {parsed.typed: parsed for parsed in (parse(text, unwanted) for text in (query, *also))}
    inputs, failed = _inputs(paths)
    outputs = Outputs(out, inputs, list(queries), formats or ["pictures"], overwrite) if out else None
    if {"coco", "yolo"} & set(formats) and (clips := sum(map(is_video, inputs))):
        notice(f"Labels are for still photos, and leave out {counted(clips, 'video')}.")
    if outputs and (twins := sum(name.stem != path.stem for path, name in outputs.labels.items())):
        notice(f"YOLO cannot tell apart {twins:,} photos with shared stems; their labels keep the suffix.")
    detector = make_detector(**settings)
    for parsed in queries.values():
        notice(
            "Read as typed"
            if settings["method"] == "plain"
            else f"Read as {detector.read(parsed).describe()}"
        )

    def frames(path: Path) -> Iterator[Detections | str]:
        """The boxes of each frame, and then the cause if the file could not be read to its end."""
        try:
            for photo, found in detector.frames(path, list(queries.values()), threshold):
                if photo.marked:
                    yield DRAWN
                    return
                if outputs:
                    outputs.add(path, photo, found, unsure)
                yield found
        except (MediaError, OSError) as error:
            if not isinstance(error, MediaError) and error.filename != str(path):
                raise
            yield cause_of(error, path)

    def work(path: Path) -> Iterable[Detections | str]:
        """Photos are worked on side by side. A video spreads its own frames over the cores, in its turn."""
        return frames(path) if is_video(path) else list(frames(path))

    boxes, drawn, header = 0, 0, [] if as_json else [f"score  {'box':23}  file, description and reasons"]
    with progress_bar("Detecting", "file") as progress:
        for done, (path, results) in enumerate(zip(inputs, in_parallel(work, inputs), strict=True), 1):
            for found in results:
                if found == DRAWN:
                    drawn += 1
                elif isinstance(found, str):
                    failed += 1
                    with terminal.clear_of_progress():
                        notice(f"Skipped {path}: {found}")
                else:
                    boxes += len(found)
                    if rows := list(_rows(path, found, unsure)):
                        lines = [json.dumps(row) if as_json else _line(row, len(queries) > 1) for row in rows]
                        _print([*header, *lines], go_on=outputs is not None)
                        header = []
                    if found.unsure and not unsure:
                        with terminal.clear_of_progress():
                            place = f"{path}{terminal.moment(found.time)}"
                            notice(f"{place}: {counted(len(found.unsure), 'subject')} unsure; see --unsure")
            if len(inputs) > 1:
                progress(done, len(inputs))
    if outputs:
        outputs.finish()
    if drawn:
        notice(f"Left out {counted(drawn, 'picture')} that devoid drew.")
    if not boxes and not failed:
        notice("Nothing fits.")
    sys.exit(2 if failed else 0 if boxes else 1)


def _inputs(paths: Sequence[str]) -> tuple[dict[Path, Path], int]:
    """Each file once, with its path from the folder that holds them all, and the number of failures."""
    files: dict[str, Path] = {}
    tops, problems = [], {}
    for typed in paths:
        path = Path(typed).expanduser()
        if not typed or not os.path.lexists(path):
            problems[path] = "no such file or folder"
            continue
        listed = [path]
        if path.is_dir():
            try:
                found = scan(path)
            except OSError as error:
                problems[path] = cause_of(error, path)
                continue
            listed = found.paths(path)
            problems |= {path / os.fsdecode(name): cause for name, cause in found.problems.items()}
        tops.append(os.path.abspath(path if path.is_dir() else path.parent))  # noqa: PTH100
        for file in listed:
            files.setdefault(os.path.realpath(file), file)
    if not files and len(problems) <= 1:
        place, cause = next(iter(problems.items()), (", ".join(paths), "no photos or videos here"))
        raise ValueError(f"{place}: {cause}; name a photo, a video or a folder of them")
    for path, cause in problems.items():
        notice(f"Skipped {path}: {cause}")
    top = os.path.commonpath(tops or ["."])
    return {file: Path(os.path.relpath(file, top)) for file in files.values()}, len(problems)


def _rows(path: Path, found: Detections, unsure: bool) -> Iterator[dict[str, Any]]:
    for part in filter(None, [found, found.unsure if unsure else None]):
        for box, score, class_id, reasons in zip(
            part.xyxy.tolist(), part.confidence.tolist(), part.class_id, part.reasons, strict=True
        ):
            yield {
                "path": terminal.as_argument(path),
                "score": score,
                "box": [round(value, 1) for value in box],
                "text": found.texts[class_id],
                "reasons": reasons,
                "time": found.time,
                "unsure": part is not found,
            }


def _line(row: dict[str, Any], with_text: bool) -> str:
    box = " ".join(f"{value:5.0f}" for value in row["box"])
    notes = [
        "UNSURE" * row["unsure"],
        row["text"] * (with_text or not row["reasons"]),
        ", ".join(map(label, row["reasons"].details)),
    ]
    place = terminal.link(Path(row["path"])) + terminal.moment(row["time"])
    return f"{row['score']:5.2f}  {box}  {place}  {printable(': '.join(filter(None, notes)))}"


def _print(lines: list[str], go_on: bool) -> None:
    try:
        with terminal.clear_of_progress():
            click.echo("\n".join(lines))
    except BrokenPipeError:
        if not go_on:
            raise
        terminal.discard_output()  # `| head` must not cost the files
