"""Run exported graphs on the CPU, or the image towers on a GPU through torch."""

import contextlib
import ctypes
import logging
import os
import platform
import shutil
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from devoid.models.checkpoint import Checkpoint, ModelError
from devoid.system import cache_folder, cores, data_folder

EXPORT_VERSION = 1
RANGES = Path(__file__).with_name("ranges")
Run = Callable[..., list[np.ndarray]]

log = logging.getLogger("devoid")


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


@cache
def _processor() -> str:
    """Its instructions, where the system lists them, or else its name."""
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return platform.processor()


def ranges_of(checkpoint: Checkpoint) -> Path | None:
    """A checkpoint's 8-bit activation ranges: the user's own, or those that ship."""
    paths = (folder / f"{checkpoint.key}.npz" for folder in (data_folder() / "ranges", RANGES))
    return None if exact() else next((path for path in paths if path.exists()), None)


def export_folder(checkpoint: Checkpoint) -> Path:
    """The folder of a checkpoint's graphs, exported now if this is its first use."""
    variant = "float32" if exact() else _instruction_limit() or "fast"
    processor = zlib.crc32(_processor().encode())  # a home folder may be shared between machines
    if ranges := ranges_of(checkpoint):
        variant += f"-{zlib.crc32(ranges.read_bytes()):08x}"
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


def has_bfloat16() -> bool:
    return "BF16" in openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compiled(graph: Path) -> Run:
    """A graph that threads may call at once, each on one core: results never depend on a batch."""
    threads = cores()

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        process = _process(os.getpid())
        model, idle = process.graphs.get((graph, threads)) or process.compile(graph, threads)
        with process.bindings:
            request = idle.pop() if idle else model.create_infer_request()
            request.start_async(list(inputs))
        request.wait()
        with process.bindings:
            outputs = [np.array(tensor.data) for tensor in request.output_tensors]
            idle.append(request)
        return outputs

    return run


class _Process:
    """The graphs that one process has compiled, each with its idle requests.

    A forked child has none of OpenVINO's threads, so it compiles its own. No graph is ever freed: that would
    wait for those threads in the child, and in the parent it would leave them for the child to reuse.
    """

    def __init__(self) -> None:
        self.graphs: dict[tuple[Path, int], tuple[Any, list[Any]]] = {}
        # The bindings deadlock on the GIL if two threads make a call for the first time. Only waits overlap.
        self.bindings, self._compiling = threading.Lock(), threading.Lock()

    def compile(self, graph: Path, threads: int) -> tuple[Any, list[Any]]:
        settings: dict[str, Any] = {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads}
        settings |= {"ENABLE_CPU_PINNING": False, "CACHE_DIR": str(graph.parent / "compiled")}
        if exact() or _instruction_limit():  # OpenVINO overlooks the limit, and would still choose bfloat16
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        with self._compiling:
            if (graph, threads) not in self.graphs:
                self.graphs[graph, threads] = openvino().Core().compile_model(graph, "CPU", settings), []
        return self.graphs[graph, threads]


_processes: dict[int, _Process] = {}


def _process(pid: int) -> _Process:
    return _processes.get(pid) or _processes.setdefault(pid, _Process())


def _keep_inherited_graphs() -> None:
    """Not even the child's exit may free them."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_processes.values())))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_inherited_graphs)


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
