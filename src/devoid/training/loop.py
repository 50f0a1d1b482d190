"""The training loop, on Accelerate. It knows nothing of the model but its adapter."""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from devoid.models import devices, runtime
from devoid.models.adapters import CONFIG, Adapter
from devoid.system import Progress, require, write_atomically
from devoid.training.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

STATE, STATE_VERSION = "training.safetensors", 1
VALIDATIONS = 4  # besides the one before the first step
_SAVE_SECONDS = 20
_WARM_UP = 0.1
T = TypeVar("T")


@dataclass
class History:
    """Each step's loss, and (steps done, loss) on the validation examples."""

    training: list[float] = field(default_factory=list)
    validation: list[tuple[int, float]] = field(default_factory=list)


def accelerator() -> Any:
    """The launcher's choice of devices and precision. Without one, bfloat16 where the hardware has it."""
    accelerate = require("accelerate", "train")
    from devoid.models.devices import fast_bfloat16

    # Unless told that it is on the CPU, each of a launcher's processes there would think itself alone.
    device = (
        "cpu" if accelerate.utils.parse_flag_from_env("ACCELERATE_USE_CPU") else devices.device() or "cpu"
    )
    own = "bf16" if fast_bfloat16(device) and not runtime.exact() else "no"
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", own)
    return accelerate.Accelerator(cpu=device == "cpu", mixed_precision=precision)


def batch_at(step: int, groups: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A step's examples. Each pass is a new shuffle, and nothing depends on the steps before.

    `groups` has a number for each example, and those with the same number stay together.
    """
    passes, places = np.divmod(np.arange(step * size, (step + 1) * size), len(groups))
    turns = (
        np.random.default_rng([seed, n]).permutation(len(groups)) for n in range(passes[0], passes[-1] + 1)
    )
    shuffles = [np.argsort(turn[groups], kind="stable") for turn in turns]
    return np.array(shuffles)[passes - passes[0], places]


def rate_at(step: int, steps: int) -> float:
    """The share of the peak rate: up in a line for the first tenth of the run, then down in a line."""
    return min((step + 1) / math.ceil(_WARM_UP * steps), (steps - step) / ((1 - _WARM_UP) * steps), 1)


def fit(
    model: nn.Module,
    adapter: Adapter,
    loss: Callable[[list[T]], Tensor],
    examples: Sequence[T],
    validation: Sequence[T],
    settings: Settings,
    out: str | Path,
    progress: Progress | None = None,
    data_key: str = "",
    groups: Sequence[Hashable] | None = None,
) -> History:
    """Train the attached `adapter` by AdamW and save it in `out`. `loss` gives the mean over some examples.

    A run that finds its own checkpoint in `out` goes on from there, to the same weights as without the break.
    `data_key` tells one data set from another of the same size. Examples that have the same one of `groups`
    come in the same batch, so that they can share work.
    """
    import torch

    if not examples:
        raise ValueError("there are no examples to train on")
    launch, out = accelerator(), Path(out).expanduser()
    steps = settings.steps or math.ceil(len(examples) / settings.batch)
    numbers: dict[Hashable, int] = {}
    grouped = np.array([numbers.setdefault(group, len(numbers)) for group in groups or range(len(examples))])
    model.to(launch.device).eval()
    weights = list(adapter.parameters.values())
    optimizer = launch.prepare(torch.optim.AdamW(weights, settings.rate, weight_decay=settings.weight_decay))
    run = asdict(settings) | asdict(adapter.config) | {"data": [data_key, len(examples)], "at_once": None}
    state = _State(out / STATE, json.loads(json.dumps(run)), adapter, optimizer, launch.scaler)
    history = state.restore()
    launch.wait_for_everyone()

    def mean_loss(batch: Sequence[T], learn: bool) -> float:
        first, last = (len(batch) * (launch.process_index + end) // launch.num_processes for end in (0, 1))
        own, total = batch[first:last], torch.zeros((), device=launch.device)
        for path in adapter.config.targets:
            model.get_submodule(path).train(learn)
        for start in range(0, len(own), settings.at_once):
            part = list(own[start : start + settings.at_once])
            with launch.autocast(), torch.set_grad_enabled(learn):
                share = loss(part).float() * len(part) / len(batch)
            if learn:
                launch.backward(share)
            total += share.detach()
        return float(launch.reduce(total, "sum"))

    if validation and not history.validation:
        history.validation.append((0, mean_loss(validation, False)))
    checks, saved = {math.ceil(steps * (n + 1) / VALIDATIONS) for n in range(VALIDATIONS)}, time.monotonic()
    for step in range(len(history.training), steps):
        torch.manual_seed(
            np.random.SeedSequence([settings.seed, step, launch.process_index]).generate_state(1)[0]
        )
        batch = [examples[i] for i in batch_at(step, grouped, settings.batch, settings.seed)]
        history.training.append(mean_loss(batch, True))
        if not math.isfinite(history.training[-1]):
            raise ValueError(f"{out}: the loss is not finite at step {step + 1}; start again at a lower rate")
        # So few weights train that summing their gradients is simpler than wrapping the model, and as fast.
        for weight in weights:
            weight.grad = launch.reduce(
                torch.zeros_like(weight) if weight.grad is None else weight.grad, "sum"
            )
        launch.clip_grad_norm_(weights, 1.0)
        optimizer.param_groups[0]["lr"] = settings.rate * rate_at(step, steps)
        optimizer.step()
        optimizer.zero_grad()
        if validation and step + 1 in checks:
            history.validation.append((step + 1, mean_loss(validation, False)))
        if launch.is_main_process and (step + 1 in checks or time.monotonic() > saved + _SAVE_SECONDS):
            state.save(history)
            saved = time.monotonic()
        if progress and launch.is_main_process:
            progress(step + 1, steps)
    model.eval()
    if launch.is_main_process:
        adapter.save(out)
    launch.wait_for_everyone()
    return history


@dataclass
class _State:
    """All that a run needs to go on, in one file with no pickle: Accelerate's own checkpoints hold some."""

    path: Path
    run: dict[str, Any]
    adapter: Adapter
    optimizer: Any
    scaler: Any

    def save(self, history: History) -> None:
        from safetensors.torch import save

        tensors = dict(self.adapter.parameters)
        for name, weight in self.adapter.parameters.items():
            tensors |= {f"{name}/{key}": value for key, value in self.optimizer.state[weight].items()}
        notes = {"version": STATE_VERSION, "run": self.run, "history": asdict(history)}
        notes["scaler"] = self.scaler and self.scaler.state_dict()
        tensors = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
        write_atomically(self.path, save(tensors, {"devoid": json.dumps(notes)}))

    def restore(self) -> History:
        from safetensors import SafetensorError, safe_open

        folder = self.path.parent
        if not self.path.exists():
            if (folder / CONFIG).exists():
                raise FileExistsError(f"{folder}: holds an adapter already; name another folder")
            return History()
        try:
            with safe_open(self.path, "pt") as file:
                notes, tensors = json.loads(file.metadata()["devoid"]), file.get_tensors()
        except (SafetensorError, ValueError, TypeError, KeyError) as error:
            raise ValueError(f"{self.path}: damaged; delete it to start again") from error
        if notes["version"] != STATE_VERSION:
            raise ValueError(f"{self.path}: written by another version of devoid; name another folder")
        if changed := [name for name, value in self.run.items() if notes["run"].get(name) != value]:
            raise ValueError(
                f"{folder}: holds a run with other {', '.join(changed)}; "
                "repeat its command to resume it, or name another folder"
            )
        moments = {}
        for number, (name, weight) in enumerate(self.adapter.parameters.items()):
            weight.data.copy_(tensors[name])
            moments[number] = {
                k.rpartition("/")[2]: v for k, v in tensors.items() if k.startswith(f"{name}/")
            }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        if self.scaler and notes["scaler"]:
            self.scaler.load_state_dict(notes["scaler"])
        return History(notes["history"]["training"], [tuple(row) for row in notes["history"]["validation"]])
