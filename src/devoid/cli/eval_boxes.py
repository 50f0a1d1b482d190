"""`devoid eval detection`"""

from pathlib import Path
from typing import Any

import click

from devoid.cli import eval_options as shared
from devoid.cli import options
from devoid.cli.detecting import make_detector
from devoid.cli.eval_options import FILE, FOLDER, indexed, show
from devoid.cli.notices import notice
from devoid.datasets import read_coco
from devoid.evaluation import box_metrics, boxes, detection
from devoid.system import progress_bar, require


@click.command("detection")
@click.argument("annotations", type=FILE)
@click.argument("folder", type=FOLDER, required=False)
@shared.methods("logic", "plain")
@shared.detectors
@click.option("--from-index", is_flag=True, help="Take the boxes from the folder's stored regions.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the first N photos.")
@click.option("--save", type=click.Path(dir_okay=False), help="Write the boxes as a new COCO results list.")
@click.option("--load", type=FILE, multiple=True, help="Score a COCO results list instead. Repeatable.")
@click.option(
    "--threshold",
    type=float,
    help="Accept boxes from this score on, for precision, recall and FPR.  [default: the detector's own]",
)
@click.option("--groups", type=FILE, help="D³'s groups as JSON: ask each photo its own group's descriptions.")
@click.option("--absence", type=FILE, help="D³'s absence file: its descriptions count as the negated ones.")
@click.option("--all-descriptions", is_flag=True, help="Ask every description of every photo.")
@options.as_json
def detection_command(
    annotations: str,
    folder: str | None,
    methods: tuple[str, ...],
    from_index: bool,
    limit: int | None,
    save: str | None,
    load: tuple[str, ...],
    threshold: float | None,
    groups: str | None,
    absence: str | None,
    all_descriptions: bool,
    as_json: bool,
    **models: Any,
) -> None:
    """Box what each description fits, on an OVDEval, D³ or COCO file."""
    require("pycocotools", "eval")
    if not folder and (methods or from_index or save or any(models.values()) or not load):
        raise click.UsageError("name the FOLDER of photos, or give only --load to score saved boxes")
    if folder and not methods and (not load or from_index or save or any(models.values())):
        methods = ("plain" if models["adapter"] else "logic",)
    if from_index and (methods != ("logic",) or models["adapter"] or models["verify"]):
        raise click.UsageError(
            "--from-index answers by logic alone; leave out --method, --adapter and --verify"
        )
    if save and len(methods) > 1:
        raise click.UsageError("--save holds one method's boxes; run each method on its own")
    if save and Path(save).exists():
        raise FileExistsError(f"{save}: this file exists; delete it or name another")
    whole = boxes.read_benchmark(annotations, folder, groups, all_descriptions)
    negated = set(read_coco(Path(absence), None)[1].values()) if absence else None
    benchmark, results = whole.first(limit), []
    if len(benchmark.files) < len(whole.files):
        notice(f"Only the first {len(benchmark.files):,} of {len(whole.files):,} photos are scored.")
    if unasked := benchmark.unasked:
        notice(
            f"True boxes whose photo is not asked their description, and which count as missed: {unasked:,}"
        )
    for file in load:
        found = boxes.read_predictions(file, whole).within(whole, benchmark)
        results += box_metrics.detection_metrics(
            benchmark, found.accepting(threshold), Path(file).name, negated
        )
    for method in methods:
        if from_index:
            library = indexed(str(folder), methods, models["model"], models["detector"])
            with progress_bar("Detecting", "text") as progress:
                found = detection.predict_from_index(benchmark, library, progress)
        else:
            detector = make_detector(method, **models)
            with progress_bar("Detecting") as progress:
                found = detection.predict(benchmark, detector, progress)
        if save:
            boxes.write_predictions(save, benchmark, found)
        name = f"{method}, index" if from_index else shared.detector_name(method, models)
        results += box_metrics.detection_metrics(benchmark, found.accepting(threshold), name, negated)
    show(results, as_json)


COMMANDS = (detection_command,)
