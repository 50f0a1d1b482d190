"""`devoid detect`"""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from devoid.cli import options, terminal
from devoid.cli.detecting import detector_options, make_detector
from devoid.cli.inputs import find_inputs
from devoid.cli.notices import closing, notice
from devoid.detection import (
    FORMATS,
    FRAMES_APART,
    Detections,
    Entry,
    Outputs,
    Report,
    Subject,
    label,
    subjects_in,
    tracked,
)
from devoid.media import DRAWN, MediaError, is_video
from devoid.query import parse
from devoid.system import cause_of, clock, counted, in_parallel, printable, progress_bar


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
@click.option("--overwrite", is_flag=True, help="Replace labels and reports that are there already.")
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
    inputs, left_out = find_inputs(paths, out)
    outputs = Outputs(out, inputs, list(queries), formats or ["pictures"], overwrite) if out else None
    for note in outputs.notes if outputs else ():
        notice(note)
    detector = make_detector(**settings)
    is_plain, labelling = settings["method"] == "plain", bool({"coco", "yolo"} & set(formats))
    for parsed in queries.values():
        notice("Read as typed" if is_plain else f"Read as {detector.read(parsed).describe()}")
    follows = bool({"report", "video"} & set(formats))
    nouns = {text: q.instance.noun if q.instance and not is_plain else "box" for text, q in queries.items()}

    def batches(path: Path) -> Iterator[list[Subject] | str]:
        """The subjects of each frame, or of a whole video that is followed, and then any cause of failure."""
        is_followed, seen = follows and is_video(path), list[Detections]()
        try:
            apart = FRAMES_APART if is_followed else None
            frames = detector.frames(
                path, list(queries.values()), threshold, labelling=labelling, apart=apart
            )
            left_out.thin += frames.thin
            for photo, found in frames:
                if photo.marked:
                    yield DRAWN
                    return
                if outputs:
                    outputs.add(path, photo, found, unsure)
                seen += [found] * is_followed
                yield [] if is_followed else subjects_in(found)
            if is_followed and outputs:
                outputs.add_video(path, subjects := tracked(seen), unsure)
                yield subjects
        except (MediaError, OSError) as error:
            if not isinstance(error, MediaError) and error.filename != str(path):
                raise
            yield cause_of(error, path)

    def work(path: Path) -> Iterable[list[Subject] | str]:
        """Photos are worked on side by side. A video spreads its own frames over the cores, in its turn."""
        return batches(path) if is_video(path) else list(batches(path))

    report, printer, drawn = (
        Report(nouns),
        _Printer(as_json, unsure, len(queries) > 1, outputs is not None),
        0,
    )
    with progress_bar("Detecting", "file") as progress:
        for done, (path, results) in enumerate(zip(inputs, in_parallel(work, inputs), strict=True), 1):
            entry = Entry(path, inputs[path].as_posix())
            for batch in results:
                if isinstance(batch, str):
                    entry.problem = batch
                else:
                    entry.subjects += batch
                    printer.show(path, batch)
            if entry.problem == DRAWN:
                drawn += 1
            else:
                report.entries.append(entry)
                left_out.unreadable += bool(entry.problem)
                printer.skipped(path, entry.problem)
            if len(inputs) > 1:
                progress(done, len(inputs))
    report.left_out = " ".join(
        filter(None, [str(left_out), f"Left out {counted(drawn, 'picture')} that devoid drew." * bool(drawn)])
    )
    if outputs:
        outputs.finish(report)
    fits = any(subject.outcome == "match" for entry in report.entries for subject in entry.subjects)
    if not fits and not left_out.unreadable:
        notice("Nothing fits.")
    by_frame = any(subject.times for entry in report.entries for subject in entry.subjects) and not follows
    totals = (f"{text}: {total}." for text, total in report.totals().items())
    closing(*totals, "Each frame of a clip counts on its own." * by_frame, report.left_out)
    sys.exit(2 if left_out.unreadable else 0 if fits else 1)


class _Printer:
    """Prints findings as they come. With files to write, the run goes on when the reader has gone."""

    def __init__(self, as_json: bool, unsure: bool, with_text: bool, go_on: bool) -> None:
        self.as_json, self.unsure, self.with_text, self.go_on = as_json, unsure, with_text, go_on
        self.header = [] if as_json else [f"score  {'box':23}  file, description and reasons"]

    def show(self, path: Path, subjects: list[Subject]) -> None:
        doubtful = [subject for subject in subjects if subject.outcome == "unsure"]
        listed = [subject for subject in subjects if subject.outcome == "match"] + doubtful * self.unsure
        listed.sort(key=lambda subject: (subject.outcome != "match", -subject.best.confidence))
        if rows := [_row(path, subject) for subject in listed]:
            self._print(
                [*self.header, *(json.dumps(row) if self.as_json else self._line(row) for row in rows)]
            )
            self.header = []
        if doubtful and not self.unsure:
            with terminal.clear_of_progress():
                place = f"{path}{terminal.moment(doubtful[0].best.time)}"
                notice(f"{place}: {counted(len(doubtful), 'subject')} unsure; see --unsure")

    def skipped(self, path: Path, problem: str | None) -> None:
        if problem:
            with terminal.clear_of_progress():
                notice(f"Skipped {path}: {problem}")

    def _line(self, row: dict[str, Any]) -> str:
        box = " ".join(f"{value:5.0f}" for value in row["box"])
        notes = [
            "UNSURE" * row["unsure"],
            row["text"] * (self.with_text or not row["reasons"]),
            ", ".join(map(label, row["reasons"].details)),
        ]
        when = (
            f" from {clock(row['start'])} to {clock(row['end'])}"
            if "end" in row
            else terminal.moment(row["time"])
        )
        place = terminal.link(Path(row["path"])) + when
        return f"{row['score']:5.2f}  {box}  {place}  {printable(': '.join(filter(None, notes)))}"

    def _print(self, lines: list[str]) -> None:
        try:
            with terminal.clear_of_progress():
                click.echo("\n".join(lines))
        except BrokenPipeError:
            if not self.go_on:
                raise
            terminal.discard_output()  # `| head` must not cost the files


def _row(path: Path, subject: Subject) -> dict[str, Any]:
    best = subject.best
    row = {"path": terminal.as_argument(path), "score": best.confidence}
    row |= {"box": [round(value, 1) for value in best.xyxy], "text": subject.text, "reasons": best.reasons}
    row |= {"time": best.time, "unsure": subject.outcome == "unsure"}
    return row | (
        dict(zip(("start", "end"), subject.times or (), strict=True)) if len(subject.sightings) > 1 else {}
    )
