"""Run exported graphs on the CPU, or the image towers on a GPU through torch."""

import contextlib
import logging
import os
import platform
import shutil
import subprocess
import sys
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from devoid.models.checkpoint import Checkpoint, ModelError, cache_folder

EXPORT_VERSION = 1
RANGES = Path(__file__).with_name("ranges")
Run = Callable[..., list[np.ndarray]]
T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger("devoid")

# OpenVINO's bindings deadlock on the GIL if two threads make a call for the first time. Only waits overlap.
_BINDINGS, _COMPILING = threading.Lock(), threading.Lock()


def cores() -> int:
    """How many photos or texts are worked on at once, one on each core."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("DEVOID_THREADS") or min(available, 16))


def in_parallel(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on every core, in order, reading only a few items ahead."""
    workers = workers or cores()
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 4 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def exact() -> bool:
    """Whether the user asked for float32 throughout."""
    precision = os.environ.get("DEVOID_PRECISION", "fast")
    if precision not in ("fast", "float32"):
        raise ModelError(f"DEVOID_PRECISION is {precision!r}; set it to fast or float32")
    return precision == "float32"


def _instruction_limit() -> str:
    """oneDNN's switch for newer instructions, which changes what arithmetic is safe."""
    return (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "").lower()


def device() -> str | None:
    """The torch device for photos, or None for the compiled CPU runtime."""
    if chosen := os.environ.get("DEVOID_DEVICE"):
        return None if chosen == "openvino" else chosen
    # Importing torch takes seconds, so it is asked only on machines that may have a GPU.
    if shutil.which("nvidia-smi") or (sys.platform == "darwin" and platform.machine() == "arm64"):
        import torch

        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
    return None


def export_folder(checkpoint: Checkpoint) -> Path:
    """The folder of a checkpoint's graphs, exported now if this is its first use."""
    variant = "float32" if exact() else _instruction_limit() or "fast"
    features = getattr(np, "_core")._multiarray_umath.__cpu_features__  # noqa: B009
    processor = zlib.crc32(repr(features).encode())  # a home folder may be shared between machines
    name = f"{checkpoint.build}-{processor:08x}-{variant}-v{EXPORT_VERSION}"
    folder = cache_folder() / "exports" / name
    if folder.exists():
        return folder
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            log.warning("Compiling %s for this machine (once).", checkpoint.name)
            # A process of its own gives torch's gigabytes back when it ends.
            command = [sys.executable, "-P", "-m", "devoid.models.export", checkpoint.name, str(folder)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if not folder.exists():
                cause = (done.stderr.strip() or f"stopped with code {done.returncode}").splitlines()[-1]
                raise ModelError(f"cannot compile {checkpoint.name}: {cause}")
    return folder


@cache
def openvino() -> Any:
    # OpenVINO imports its converter if it can, which doubles the time of a whole warm command.
    name = "openvino.tools.ovc"
    with contextlib.ExitStack() as stack:
        if "openvino" not in sys.modules:
            sys.modules[name] = None  # type: ignore[assignment]
            stack.callback(sys.modules.pop, name)
        import openvino
    # The host program may still want it.
    vars(openvino).setdefault("convert_model", lambda *a, **k: import_module(name).convert_model(*a, **k))
    return openvino


def compiled(graph: Path) -> Run:
    """A graph that threads may call at once, each on one core: results never depend on a batch."""
    settings: dict[str, Any] = {"NUM_STREAMS": cores(), "INFERENCE_NUM_THREADS": cores()}
    settings |= {"ENABLE_CPU_PINNING": False, "CACHE_DIR": str(graph.parent / "compiled")}
    if exact() or _instruction_limit():  # OpenVINO overlooks the limit, and would still choose bfloat16
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    with _COMPILING:
        model = openvino().Core().compile_model(graph, "CPU", settings)
    idle: list[Any] = []

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        with _BINDINGS:
            request = idle.pop() if idle else model.create_infer_request()
            request.start_async(list(inputs))
        request.wait()
        with _BINDINGS:
            outputs = [np.array(tensor.data) for tensor in request.output_tensors]
            idle.append(request)
        return outputs

    return run


def on_device(tower: Any, name: str) -> Run:
    """A torch module behind the same call as a compiled graph."""
    import torch

    try:
        tower.to(name)
    except (RuntimeError, AssertionError) as error:
        raise ModelError(f"DEVOID_DEVICE is {name!r}, which torch cannot use here") from error

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            return [y.float().cpu().numpy() for y in tower(*(torch.tensor(x, device=name) for x in inputs))]

    return run
