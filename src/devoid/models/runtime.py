"""Run exported graphs on the CPU."""

import contextlib
import ctypes
import os
import platform
import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from devoid.models.downloading import ModelError
from devoid.system import cores

Run = Callable[..., list[np.ndarray]]
_importing = threading.Lock()


def exact() -> bool:
    """Whether the user asked for float32 throughout."""
    precision = os.environ.get("DEVOID_PRECISION", "fast")
    if precision not in ("fast", "float32"):
        raise ModelError(f"DEVOID_PRECISION is {precision!r}; set it to fast or float32")
    return precision == "float32"


def instruction_limit() -> str:
    """oneDNN's switch for newer instructions, which changes what arithmetic is safe."""
    return (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "").lower()


@cache
def openvino() -> Any:
    # OpenVINO imports its converter if it can, which doubles the time of a whole warm command.
    name = "openvino.tools.ovc"
    with _importing, contextlib.ExitStack() as stack:
        if "openvino" not in sys.modules:
            sys.modules[name] = None  # type: ignore[assignment]
            stack.callback(sys.modules.pop, name)
        import openvino
    # The host program may still want it.
    vars(openvino).setdefault("convert_model", lambda *a, **k: import_module(name).convert_model(*a, **k))
    return openvino


def has_bfloat16() -> bool:
    return "BF16" in openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@cache
def weight_levels() -> int:
    """127, or 63 on a processor without VNNI, which clips sums of 8-bit products at 16 bits."""
    ov = openvino()
    ops, low, high = ov.opset13, np.float32(0), np.float32(255)
    x = ops.parameter([1, 64, 256], np.float32)
    codes = ops.convert(ops.constant(np.full((256, 256), 127, np.int8)), np.float32)
    weights = ops.multiply(codes, ops.constant(np.full((256, 1), 1 / 127, np.float32)))
    levels = ops.fake_quantize(x, *map(ops.constant, (low, high, low, high)), 256)
    probe = ov.Core().compile_model(ov.Model([ops.matmul(levels, weights, False, True)], [x]), "CPU")
    return 127 if np.allclose(probe(np.full((1, 64, 256), high))[0], 255 * 256, rtol=0.02) else 63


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
        # OpenVINO overlooks the limit, and would still choose bfloat16. On ARM it would choose float16, in
        # which the text towers' squares overflow.
        if exact() or instruction_limit() or platform.machine().lower().startswith(("arm", "aarch")):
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
