"""Train one variant of the recipe after another, and score each on detection benchmarks."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from devoid.covand.pairs import in_split
from devoid.datasets.annotations import BoxedPhoto, Phrase
from devoid.evaluation.box_metrics import MOST_BOXES, curves, pair_accuracy, survivors
from devoid.evaluation.boxes import Benchmark, Boxes
from devoid.evaluation.results import aligned
from devoid.models import REGION_MODEL
from devoid.models.adapters import SITES, AdapterConfig
from devoid.models.checkpoint import locate
from devoid.system import write_atomically
from devoid.training import trainer
from devoid.training.examples import Example, examples_of, plain_captions, split
from devoid.training.loop import accelerator
from devoid.training.task import Task

BASELINE = "no adapter"
_UNMERGED = {"merging": "none"}
_OF_OWL = {"image_layers", "contents", "guide", "wordings"}  # settings that the other families do not use


@dataclass(frozen=True)
class Variant:
    """Changes to the settings, the split of the data, and whether its negations are taken away."""

    changes: Mapping[str, Any]
    size: str | None = None
    plain: bool = False


VARIANTS = {
    "default": Variant({}),
    "plain captions": Variant(_UNMERGED, plain=True),
    "image layers": Variant({"image_layers": 2}),
    "image layers, no contents": Variant({"image_layers": 2, "contents": 0.0}),
    "no guide": Variant({"guide": 0.0}),
    "one wording": Variant({"wordings": 1}),
    "shallow": Variant(_UNMERGED | {"placement": "shallow"}),
    "strided": Variant(_UNMERGED | {"placement": "strided"}),
    "deep": Variant(_UNMERGED | {"placement": "deep"}),
    "merged, β = 1": Variant({"merging": "negtome", "beta": 1.0}),
    "NegToMe, β = 4": Variant({"merging": "negtome", "beta": 4.0}),
    **{
        name: Variant({"merging": name}) for name in ("noun-only", "cue-only", "head-boost", "attention-bias")
    },
    **{f"{size} data": Variant({}, size) for size in ("small", "medium")},
}


@dataclass(frozen=True)
class Row:
    """One run's figures in percent, by column."""

    variant: str
    seed: int | None
    scores: dict[str, float]


def ablate(
    data: trainer.Data,
    out: str | os.PathLike,
    tests: Mapping[str, Benchmark],
    base: str | Path | None = None,
    preset: str | None = None,
    seeds: int = 3,
    stages: trainer.Stages = trainer.silent,
    variants: Sequence[str] = (),
    **changes: Any,
) -> Iterator[Row]:
    """The base model's row, then each variant's for each seed. Finished runs in `out` are not trained again.

    `variants` names some of them. A test that asks each photo its own descriptions is scored by NMS-AP and by
    pair accuracy, and one of plain classes by AP.
    """
    if unknown := [name for name in variants if name not in VARIANTS]:
        raise ValueError(f"there is no variant {unknown[0]!r}; choose among {'; '.join(VARIANTS)}")
    training, held = split(trainer.usable_pairs(data))
    checkpoint, out = locate(base or REGION_MODEL), Path(out).expanduser()
    settings = trainer.settings_for(checkpoint, preset, changes)
    out.mkdir(parents=True, exist_ok=True)
    sizes = {variant.size: in_split(training, variant.size) for variant in VARIANTS.values()}
    examples = {size: examples_of(pairs) for size, pairs in sizes.items()}
    control = plain_captions(examples[None])
    tests = ({"validation": as_benchmark(examples_of(held))} if held else {}) | dict(tests)
    task, rows = trainer.open_task(checkpoint, settings), []

    def scored(name: str, seed: int | None, config: AdapterConfig) -> Iterator[Row]:
        if accelerator().is_main_process:
            rows.append(Row(name, seed, dict(_columns(task, config, tests))))
            write_atomically(
                out / "ablation.jsonl", "".join(json.dumps(vars(r)) + "\n" for r in rows).encode()
            )
            yield rows[-1]

    yield from scored(BASELINE, None, trainer.fresh_adapter(task, replace(settings, merging="none")).config)
    with stages("Ablating", "run") as progress:
        runs = [
            (seed, name, variant)
            for seed in range(settings.seed, settings.seed + seeds)
            for name, variant in VARIANTS.items()
            if name in (variants or VARIANTS) and examples[variant.size] and (control or not variant.plain)
            if SITES[checkpoint.family].image_layers or not variant.changes.keys() & _OF_OWL
            if task.merges or variant.changes.get("merging", "none") == "none"
        ]
        for done, (seed, name, variant) in enumerate(runs, 1):
            folder = out / "-".join(name.lower().replace(",", "").replace("β =", "beta").split()) / str(seed)
            chosen = control if variant.plain else examples[variant.size]
            trained = trainer.run(task, chosen, [], replace(settings, **variant.changes, seed=seed), folder)
            yield from scored(name, seed, trained.adapter.config)
            if progress:
                progress(done, len(runs))


def as_benchmark(examples: Sequence[Example]) -> Benchmark:
    """Each example as a record that is asked its own texts."""
    texts = tuple(dict.fromkeys(text for example in examples for text in example.texts))
    number, records = {text: i for i, text in enumerate(texts)}, {}
    for key, example in enumerate(examples):
        rows, boxes = example.fits.nonzero()
        labels = [example.texts[row] for row in rows] + [
            text for text in example.texts for _ in example.ignored
        ]
        xyxy = np.vstack([example.boxes[boxes], *[example.ignored] * len(example.texts)])
        phrases = tuple(
            Phrase(text, tuple(np.flatnonzero(rows == i))) for i, text in enumerate(example.texts)
        )
        crowd = np.arange(len(xyxy)) >= len(rows)
        records[str(key)] = BoxedPhoto(example.file, 1, 1, xyxy, tuple(labels), crowd, phrases)
    asked = tuple(tuple(number[text] for text in example.texts) for example in examples)
    return Benchmark(records, {}, texts, asked)


def has_descriptions(test: Benchmark) -> bool:
    """Whether photos are asked their own descriptions, and not every class."""
    return any(photo.phrases for photo in test.records.values())


def _columns(
    task: Task, config: AdapterConfig, tests: Mapping[str, Benchmark]
) -> Iterator[tuple[str, float]]:
    for name, test in tests.items():
        truth, found, once = test.truth, _predicted(task, config, test), np.ones((1, len(test.records)))
        kept = found[survivors(truth, found)] if has_descriptions(test) else found
        yield name, 100 * float(np.nanmean(curves(truth, kept, len(test.texts), once).ap))
        if not np.isnan(accuracies := pair_accuracy(test, truth, found, once)).all():
            yield f"{name}: pair accuracy", 100 * float(np.nanmean(accuracies))


def _predicted(task: Task, config: AdapterConfig, test: Benchmark) -> Boxes:
    ground, photos, rows = task.grounding(config, test.texts), list(test.records.values()), []
    for file, records in test.files.items():
        asked = sorted({text for record in records for text in test.asked[record]})
        found = dict(zip(asked, ground(file, [test.texts[text] for text in asked]), strict=True))
        for record in records:
            size = [photos[record].width, photos[record].height] * 2
            for text in test.asked[record]:
                boxes, logits = found[text]
                best = np.argsort(-logits)[:MOST_BOXES]
                owner = np.broadcast_to([record, text], (len(best), 2))
                rows.append(np.column_stack([owner, boxes[best] * size, logits[best], np.ones(len(best))]))
    return Boxes.from_rows(np.concatenate(rows))


def table(rows: Sequence[Row]) -> str:
    """Each variant's mean over its seeds, with the standard deviation."""
    lines = [["variant", "seeds", *rows[0].scores]]
    for name in dict.fromkeys(row.variant for row in rows):
        scores = np.array([list(row.scores.values()) for row in rows if row.variant == name])
        spreads = [f" ± {column.std(ddof=1):.1f}" if len(scores) > 1 else "" for column in scores.T]
        cells = (f"{mean:.1f}{spread}" for mean, spread in zip(scores.mean(0), spreads, strict=True))
        lines.append([name, "" if name == BASELINE else str(len(scores)), *cells])
    return aligned(lines, left=1)
