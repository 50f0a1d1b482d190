"""Run the image towers on a GPU, through torch."""

import logging
import os
import platform
import shutil
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from devoid.models.downloading import ModelError
from devoid.models.runtime import Run, exact, has_bfloat16
from devoid.system import cache_folder, install_command, require_torch, write_atomically

_LARGEST_BATCH = 16

log = logging.getLogger("devoid")


def device() -> str | None:
    """The torch device for photos, or None for the compiled CPU runtime."""
    if chosen := os.environ.get("DEVOID_DEVICE"):
        if chosen == "openvino":
            return None
        require_torch("torch", f"DEVOID_DEVICE={chosen}")
        return chosen
    # Importing torch takes seconds, so it is asked only on machines that may have a GPU.
    if not shutil.which("nvidia-smi") and (sys.platform, platform.machine()) != ("darwin", "arm64"):
        return None
    if not (find_spec("torch") and find_spec("transformers")):
        if not (said := cache_folder() / "said-gpu").exists():
            write_atomically(said, b"")
            log.warning("This machine seems to have a GPU. To index on it, %s.", install_command("torch"))
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


def fast_bfloat16(device: str) -> bool:
    import torch

    if device.startswith("cuda"):
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and has_bfloat16()


@cache
def _only_thread(_pid: int) -> ThreadPoolExecutor:
    """torch aborts when two threads use MPS."""
    return ThreadPoolExecutor(1)


def on_device(tower: Any, name: str, batched: bool) -> Run:
    """A torch module behind the same call as a compiled graph. Calls that wait together may share a batch."""
    import torch

    try:
        _only_thread(os.getpid()).submit(tower.to, name).result()
    except (RuntimeError, AssertionError) as error:
        raise ModelError(f"DEVOID_DEVICE is {name!r}, which torch cannot use here") from error
    halved = name.startswith("cuda") and not exact()
    waiting: deque[tuple[tuple[np.ndarray, ...], Future[list[np.ndarray]]]] = deque()

    def run_waiting() -> None:
        batch = [waiting.popleft() for _ in range(min(len(waiting), _LARGEST_BATCH if batched else 1))]
        if not batch:
            return
        try:
            columns = zip(*(inputs for inputs, _ in batch), strict=True)
            with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=halved):
                outputs = tower(*(torch.tensor(np.concatenate(each), device=name) for each in columns))
            arrays = [output.float().cpu().numpy() for output in outputs]
        except Exception as error:
            for _, result in batch:
                result.set_exception(error)
            return
        for row, (_, result) in enumerate(batch):
            result.set_result([array[row : row + 1] for array in arrays])

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        result: Future[list[np.ndarray]] = Future()
        waiting.append((inputs, result))
        _only_thread(os.getpid()).submit(run_waiting)
        return result.result()

    return run
