"""From a data set and a base model to a saved adapter."""

import json
import math
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from devoid.covand import Pair, read_pairs
from devoid.detection.adapted import phrasing
from devoid.models import REGION_MODEL, ModelError
from devoid.models.adapters import Adapter, AdapterConfig, detach, targets_of
from devoid.models.checkpoint import Checkpoint, locate
from devoid.system import Progress, require
from devoid.training import plots
from devoid.training.examples import Example, examples_of, key_of, split
from devoid.training.loop import History, accelerator, fit
from devoid.training.rewording import reworded
from devoid.training.settings import FAMILY_PRESETS, PRESETS, Settings
from devoid.training.task import TOKEN_KINDS, Run, Task

# From a stage's title and unit to its progress callback.
Stages = Callable[[str, str], AbstractContextManager[Progress | None]]
Data = str | os.PathLike | Sequence[str | os.PathLike]  # one data set, or several
_SHOWN_CAPTIONS = 48
_WORDINGS_TOGETHER = 4  # in a batch, where they share the work on their photo
_MOST_HELD = 400  # validation runs five times, and must not outweigh training


def silent(title: str, unit: str) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Trained:
    adapter: Adapter
    history: History
    examples: int
    held_out: int


def train(
    data: Data,
    out: str | os.PathLike,
    base: str | Path | None = None,
    preset: str | None = None,
    size: str | None = None,
    stages: Stages = silent,
    **changes: Any,
) -> Trained:
    """Train an adapter for `base` on `devoid covand build`'s output, or on its split `size`.

    `changes` are fields of `Settings`, in place of the preset's. `out` also gets the plots.
    """
    pairs, out = usable_pairs(data, size), Path(out).expanduser()
    checkpoint = locate(base or REGION_MODEL)
    settings = settings_for(checkpoint, preset, changes)
    out.mkdir(parents=True, exist_ok=True)
    examples, held = map(examples_of, split(pairs))
    held = held[:_MOST_HELD]
    task = open_task(checkpoint, settings)
    trained = run(task, examples, held, settings, out, stages)
    if accelerator().is_main_process:
        plots.plot_loss(trained.history, out / "loss.png")
        if task.merges:
            _show_attention(task, trained.adapter, (held or examples)[:_SHOWN_CAPTIONS], out)
    return trained


def usable_pairs(data: Data, size: str | None = None) -> list[Pair]:
    if not isinstance(data, str | os.PathLike):
        return [pair for each in data for pair in usable_pairs(each, size)]
    if not (pairs := read_pairs(data, size)):
        raise ValueError(f"{data}: there are no pairs to train on; build them with `devoid covand build`")
    for file in dict.fromkeys(pair.photo for pair in pairs):
        if not file.is_file():
            raise FileNotFoundError(
                f'{file}: no such photo; set "images" in {data}\'s dataset.json to its folder'
            )
    return pairs


def settings_for(checkpoint: Checkpoint, preset: str | None, changes: dict[str, Any]) -> Settings:
    if checkpoint.family not in FAMILY_PRESETS:
        raise ModelError(
            f"model {checkpoint.name!r} is a {checkpoint.family}; name a {', '.join(FAMILY_PRESETS)}, "
            "or train it by module paths with devoid.training.fit"
        )
    if preset not in (None, *PRESETS):
        raise ValueError(f"there is no preset {preset!r}; choose {', '.join(PRESETS)}")
    return replace(PRESETS[preset or FAMILY_PRESETS[checkpoint.family]], **changes)


def open_task(checkpoint: Checkpoint, settings: Settings) -> Task:
    """Load the model, after checking what is quick to check."""
    kind = FAMILY_PRESETS[checkpoint.family]
    if settings.merging != "none" and PRESETS[kind].merging == "none":
        raise ValueError(f"{checkpoint.name} writes its answers and cannot merge tokens; set merging to none")
    for module in ("peft", "matplotlib"):
        require(module, "train")
    if PRESETS[kind].merging != "none":
        phrasing("")  # the attention plot needs the parser even where nothing merges
    accelerator()  # gives this process its own GPU before any model moves there
    from devoid.training import dino, generative, owl

    tasks: dict[str, Callable[[Checkpoint], Task]] = {
        "owlvit": owl.OwlTask,
        "grounding-dino": dino.DinoTask,
        "qwen": generative.QwenTask,
        "verifier": generative.VerifierTask,
    }
    return tasks[kind](checkpoint)


def fresh_adapter(task: Task, settings: Settings) -> Adapter:
    detach(task.model.to(accelerator().device))
    name = task.checkpoint.name
    config = AdapterConfig(
        str(Path(name).expanduser().resolve()) if Path(name).expanduser().exists() else name,
        targets_of(task.model, settings.placement, settings.image_layers),
        task.checkpoint.key,
        settings.rank,
        dropout=settings.dropout,
        merging=settings.merging,
        beta=settings.beta,
    )
    return Adapter.fresh(task.model, config, settings.seed)


def run(
    task: Task,
    examples: Sequence[Example],
    held: Sequence[Example],
    settings: Settings,
    out: Path,
    stages: Stages = silent,
) -> Trained:
    """One run, or the rest of it. The adapter stays attached to the task's model."""
    launch, adapter = accelerator(), fresh_adapter(task, settings)
    examples, held = ([e for e in own if task.can_ignore or not len(e.ignored)] for own in (examples, held))
    own, rounds = examples, _rounds(settings, len(examples)) if task.can_reword else 1
    examples = reworded(own, rounds)
    groups = (
        [(turn // _WORDINGS_TOGETHER, e.file) for turn in range(rounds) for e in own]
        if settings.image_layers
        else None
    )
    stages = stages if launch.is_main_process else silent
    with launch.autocast(), stages("Reading", "photo") as progress:
        task.prepare(Run(examples, held, adapter.config, settings), progress)
    with stages("Training", "step") as progress:
        history = fit(
            task.model, adapter, task.loss, examples, held, settings, out, progress, key_of(examples), groups
        )
    return Trained(adapter, history, len(own), len(held))


def _rounds(settings: Settings, examples: int) -> int:
    """How many wordings of each example a run has the time to see."""
    seen = settings.steps * settings.batch if settings.steps else examples
    return min(settings.wordings, math.ceil(seen / max(examples, 1)))


def _show_attention(task: Task, adapter: Adapter, examples: Sequence[Example], out: Path) -> None:
    detach(task.model)
    before = task.attention(examples, replace(adapter.config, merging="none"))
    adapter.attach(task.model)
    after = task.attention(examples, adapter.config)
    plots.plot_attention(before, after, out / "attention.png")
    shares = {"kinds": TOKEN_KINDS, "before": before.round(4).tolist(), "after": after.round(4).tolist()}
    (out / "attention.json").write_text(json.dumps(shares))
