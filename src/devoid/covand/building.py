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
from devoid.covand.regions import Region, Scene, choose
from devoid.covand.routes import Dropped, Labels, Route
from devoid.datasets.annotations import read_annotations
from devoid.media import MediaError
from devoid.models.answering import Answerer, UnusableReply
from devoid.models.endpoint import CapReached
from devoid.models.local_answerer import LocalAnswerer
from devoid.system import in_parallel, write_atomically

MAX_PAIRS = 3
NOT_REACHED = "the spending cap was reached"


@dataclass(frozen=True)
class Plan:
    """The seeded regions of some boxed photos. Making it asks no model."""

    images: Path
    scenes: list[Scene]
    regions: list[Region]
    seed: int

    @classmethod
    def of(
        cls, annotations: str | os.PathLike, images: str | os.PathLike, regions: int = 2, seed: int = 0
    ) -> Plan:
        images = Path(images).expanduser().resolve()
        boxed = {photo.file: photo for photo in read_annotations(Path(annotations).expanduser(), images)}
        if outside := [file for file in boxed if not file.is_relative_to(images)]:
            raise ValueError(f"{outside[0]} is not under {images}; name the folder that holds every photo")
        scenes = [Scene(boxed[file], file.relative_to(images).as_posix()) for file in sorted(boxed)]
        chosen = [region for scene in scenes for region in choose(scene, regions, seed)]
        if not chosen:
            raise ValueError(
                f"{annotations}: no box can be captioned; each is tiny, fills its photo or is one of a crowd"
            )
        return cls(images, scenes, chosen, seed)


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
        route = _route(answerer or LocalAnswerer(), plan, journal)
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

        return Questioning(answerer, plan.scenes, journal, plan.seed)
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
            boxes(region.others),
            split,
            model,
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
