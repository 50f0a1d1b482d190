"""`build`: boxed photos in, a data set out."""

from __future__ import annotations

import hashlib
import json
import os
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from devoid.covand import journal as journals
from devoid.covand.exports import write_exports
from devoid.covand.journal import Journal
from devoid.covand.pairs import MANIFEST, PAIRS, SPLITS, VERSION, Box, Pair, read_manifest
from devoid.covand.planning import Plan
from devoid.covand.regions import Region
from devoid.covand.routes import Dropped, Labels, Route
from devoid.media import MediaError
from devoid.models.answering import Answerer, UnusableReply
from devoid.models.endpoint import CapReached
from devoid.models.local_answerer import LocalAnswerer
from devoid.system import in_parallel, write_atomically

LOCAL_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
MAX_PAIRS = 3
NOT_REACHED = "the spending cap was reached"


@dataclass
class Report:
    """`dropped` counts the regions that gave no pair, by cause."""

    model: str
    photos: int
    regions: int
    pairs: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


def build(
    plan: Plan,
    out: str | os.PathLike,
    answerer: Answerer | None = None,
    pairs: int = MAX_PAIRS,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Write up to `pairs` pairs a region into `out`. A second run asks only what the first did not finish."""
    if not 1 <= pairs <= MAX_PAIRS:
        raise ValueError(f"a region gives 1 to {MAX_PAIRS} pairs, not {pairs}")
    out = Path(out).expanduser()
    with _claimed(out, plan.images) as journal:
        route = _route(answerer or LocalAnswerer(LOCAL_MODEL), plan, journal)
        report = Report(route.name, len(plan.scenes), len(plan.regions))
        made: list[Pair] = []
        results = in_parallel(lambda region: _label(route, region, pairs), plan.regions, route.workers)
        with closing(results):  # type: ignore[type-var]
            for done, (region, result) in enumerate(zip(plan.regions, results, strict=True), 1):
                if isinstance(result, str):
                    report.dropped[result] += 1
                else:
                    made += _pairs(region, result, route.name, plan.seed)
                if progress:
                    progress(done, len(plan.regions))
        report.pairs = len(made)
        _write(out, plan, made, report, journal)
    return report


def _route(answerer: Answerer, plan: Plan, journal: Journal) -> Route:
    if isinstance(answerer, LocalAnswerer):
        from devoid.covand.local_labeller import Questioning

        return Questioning(answerer, journal, plan.seed)
    from devoid.covand.endpoint_labeller import Prompting

    return Prompting(answerer, journal, plan.seed)


def _label(route: Route, region: Region, count: int) -> Labels | str:
    """A region's labels, or why it has none."""
    try:
        return route.label(region, count)
    except UnusableReply as error:
        return error.kind
    except Dropped as error:
        return str(error)
    except CapReached:
        return NOT_REACHED
    except MediaError:
        return "the photo is unreadable, or not the shape that its labels give"


def _pairs(region: Region, labels: Labels, model: str, seed: int) -> Iterator[Pair]:
    scene = region.scene

    def boxes(indexes: Iterable[int]) -> tuple[Box, ...]:
        return tuple(tuple(scene.xyxy[index].round(2).tolist()) for index in indexes)

    # By content, so that copies of a photo share a split, and a photo keeps its own as the set grows.
    split = random.Random(f"{seed} {scene.digest}").choice(SPLITS)
    for number, each in enumerate(labels.captions):
        yield Pair(
            f"{scene.name}#{region.index}.{number}",
            scene.boxed.file,
            scene.boxed.width,
            scene.boxed.height,
            boxes([region.index])[0],
            region.noun,
            tuple(labels.present),
            tuple(labels.absent),
            each.positive_caption,
            each.positive_attribute,
            each.negative_caption,
            each.negative_attribute,
            boxes(each.negative_boxes),
            boxes(index for index in region.others if index not in each.unjudged),
            split,
            model,
            boxes(sorted({*each.unjudged, *region.ignored})),
        )


@contextmanager
def _claimed(out: Path, images: Path) -> Iterator[Journal]:
    """The folder, locked, once it is certain that nothing of the user's would be overwritten."""
    from filelock import FileLock, Timeout

    if out.resolve().is_relative_to(images):
        raise ValueError(f"{out} is inside the photo folder; choose a folder outside it")
    if not (out / journals.NAME).exists() and out.exists() and any(f.name[0] != "." for f in out.iterdir()):
        raise FileExistsError(f"{out} holds other files; choose a new or empty folder")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout:
        raise OSError(f"{out}: another build is writing here; wait for it to end") from None
    with lock, closing(Journal(out / journals.NAME)) as journal:
        if (out / MANIFEST).exists() and (before := read_manifest(out)["images"]) != str(images):
            raise FileExistsError(f"{out} holds the pairs of {before}; choose another folder")
        _check_unedited(out, journal)
        yield journal


def _check_unedited(out: Path, journal: Journal) -> None:
    if (out / PAIRS).exists() and not journal.get(["wrote", _digest((out / PAIRS).read_bytes())]):
        raise FileExistsError(f"{out / PAIRS} was edited since it was built; move it away to build again")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write(out: Path, plan: Plan, pairs: list[Pair], report: Report, journal: Journal) -> None:
    rows = "".join(json.dumps(pair.row(plan.images)) + "\n" for pair in pairs).encode()
    _check_unedited(out, journal)
    journal.put(["wrote", _digest(rows)], True)
    manifest = {"version": VERSION, "images": str(plan.images), "seed": plan.seed} | vars(report)
    write_atomically(out / MANIFEST, json.dumps(manifest, indent=1).encode())
    write_atomically(out / PAIRS, rows)
    write_exports(out)
