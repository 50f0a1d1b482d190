"""Connect to Ray or start it privately, and spread jobs over its workers with Ray Data."""

import json
import logging
import os
import secrets
import socket
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from devoid.system import printable, require

_RETRIES = 5  # a file that kills every worker must not be tried for ever
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


class ClusterError(OSError):
    """A cluster that cannot be reached, or that failed to do a job."""


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Use the cluster at `address`, or a new private one for "local". An open connection is used as it is."""
    # Under `uv run`, Ray would otherwise upload the current folder to the cluster.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    ray = require("ray", "ray")
    if ray.is_initialized():
        yield
        return
    if address not in ("local", "auto"):
        _knock(address)
    with ExitStack() as stack:
        options = stack.enter_context(_private()) if address == "local" else {}
        # Ray Data's own actors set off a false alarm in Ray's native log, which goes to the terminal.
        _set(stack, RAY_BACKEND_LOG_LEVEL=os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal"))
        # Ray would print a worker's death on standard output, in among the results.
        _replace(stack, import_module("ray._private.worker"), "print_to_stdstream", _notice)
        stack.callback(ray.shutdown)
        try:
            ray.init(address, **_QUIET, **options)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise ClusterError(
                f"cannot use Ray at {address}: {_last_line(error)}; check `ray status`, or use local"
            ) from error
        yield


def _set(stack: ExitStack, **variables: str) -> None:
    """Set environment variables until the stack closes."""
    for name, value in variables.items():
        stack.callback(
            *((os.environ.update, {name: os.environ[name]}) if name in os.environ else (os.environ.pop, name))
        )
        os.environ[name] = value


def _replace(stack: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Replace one of Ray's own attributes until the stack closes."""
    stack.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _knock(address: str) -> None:
    """Ray keeps trying a dead address for many minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not (host and port.isdecimal() and int(port) < 1 << 16):
        raise ValueError(f"the Ray address is {address!r}; give local, auto, or the head node's HOST:PORT")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise ClusterError(
            f"nothing answers at {address} ({error.strerror or error}); start the Ray cluster, or use local"
        ) from error


def _notice(message: dict[str, Any], ignore_prefix: bool) -> None:
    for line in message["lines"]:
        logging.getLogger("devoid").warning(
            "Ray: %s.", printable(". ".join(line.split(". ")[:2]).rstrip("."))
        )


@contextmanager
def _private() -> Iterator[dict[str, Any]]:
    """The settings for a cluster that listens on loopback, needs a token, and contacts nothing else.

    Some have no public switch. If Ray renames one, this fails before anything starts.
    """
    from ray._private import node, ray_constants

    raylet = import_module("ray._raylet")

    def reread_settings() -> None:  # Ray reads these settings once, and may have done so already
        raylet.Config.initialize("")
        raylet.AuthenticationTokenLoader.instance().reset_cache()

    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this keeps Ray on loopback on any system, with no probe for an outside address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",  # or other accounts on this machine could run code as the user
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with ExitStack() as stack:
        stack.callback(reread_settings)
        _set(stack, **settings)
        _replace(stack, ray_constants, "ENABLE_RAY_CLUSTER", False)
        # Even with the dashboard and statistics off, this server asks three clouds' metadata hosts.
        _replace(stack, node.Node, "start_api_server", lambda *_, **__: None)
        reread_settings()
        yield {"include_dashboard": False, "resources": {"TPU": 0}}  # a TPU is looked up in such metadata too


@dataclass(frozen=True)
class Crew:
    """How many workers start, and what each one takes."""

    size: int
    cores: int = 1
    gpus: int = 0
    device: str = "openvino"

    @classmethod
    def for_arrays(cls) -> "Crew":
        """One worker for each core."""
        return cls(max(1, int(require("ray", "ray").cluster_resources().get("CPU", 0))))

    @classmethod
    def for_photos(cls, resources: dict[str, float]) -> "Crew":
        """One worker for each GPU if there are any, or else for each core."""
        cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        device, threads = os.environ.get("DEVOID_DEVICE", ""), int(os.environ.get("DEVOID_THREADS") or 0)
        on_gpu = device.startswith("cuda") or (gpus > 0 and not device)
        if on_gpu and cpus and not gpus:
            raise ClusterError(f"DEVOID_DEVICE is {device!r}, and the Ray cluster has no GPU; unset it")
        cores = max(1, threads or (min(cpus // max(gpus, 1), 8) if on_gpu else 1))
        cores = min(cores, cpus) if cpus else cores
        if on_gpu:  # each worker sees only its own GPU, so a device's number has no meaning there
            return cls(max(1, min(gpus, cpus // cores)), cores, 1, device and "cuda")
        return cls(max(1, cpus // cores), cores, 0, device or "openvino")


def spread(work: Callable[[Any], Any], jobs: Sequence[Any], crew: Crew) -> Generator[Any, None, None]:
    """`work(job)` for each job, in any order and perhaps more than once. Jobs and results are JSON values."""
    if not jobs:
        return
    ray, data = require("ray", "ray"), require("ray.data", "ray")
    settings = {
        "DEVOID_THREADS": str(crew.cores),
        "DEVOID_DEVICE": crew.device,
        "DEVOID_PRECISION": os.environ.get("DEVOID_PRECISION", "fast"),
    }
    log = logging.getLogger("ray.data")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        dataset = data.from_items([{"job": json.dumps(job)} for job in jobs], override_num_blocks=len(jobs))
        dataset.context.enable_progress_bars = False
        dataset.context.execution_no_progress_timeout_s = -1  # a batch of long videos takes its time
        dataset.context.max_consecutive_actor_init_deaths = _RETRIES
        pool = data.ActorPoolStrategy(
            min_size=1,
            initial_size=min(crew.size, len(jobs)),
            max_size=len(jobs),
            max_tasks_in_flight_per_actor=2,
        )
        with warnings.catch_warnings(action="ignore"):  # of the limit on retries, which has no successor
            results = dataset.map(
                _Worker,
                fn_constructor_args=(work, settings),
                compute=pool,
                num_cpus=crew.cores,
                num_gpus=crew.gpus,
                max_task_retries=_RETRIES,
            )
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
            for row in batch.to_pylist():
                if row["error"]:
                    raise ClusterError(f"on a Ray worker: {json.loads(row['error'])}")
                yield json.loads(row["result"])
    except (ray.exceptions.RayError, data.exceptions.SystemException) as error:
        raise ClusterError(
            f"a Ray worker failed ({_last_line(error)}); the shards are kept, and the same command resumes"
        ) from error
    finally:
        log.setLevel(level)


class _Worker:
    def __init__(self, work: Callable[[Any], Any], settings: dict[str, str]) -> None:
        os.environ.update(settings)
        self._work = work

    def __call__(self, row: dict[str, str]) -> dict[str, str]:
        try:
            return {"result": json.dumps(self._work(json.loads(row["job"]))), "error": ""}
        except Exception as error:  # Ray would bury it in a traceback and advice of its own
            ordinary = isinstance(error, ValueError | OSError | ImportError)
            return {"result": "", "error": json.dumps(str(error) if ordinary else repr(error))}


def _last_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[-1].rstrip(".")
