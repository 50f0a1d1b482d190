"""A checkpoint's graphs for this machine: filled from a blueprint, or exported through torch."""

import contextlib
import logging
import platform
import shutil
import subprocess
import sys
import zlib
from functools import cache
from pathlib import Path

from devoid.models import runtime
from devoid.models.checkpoint import Checkpoint
from devoid.models.downloading import ModelError
from devoid.system import cache_folder, data_folder, require_torch

EXPORT_VERSION = 2
RANGES = Path(__file__).with_name("ranges")

log = logging.getLogger("devoid")


@cache
def _processor() -> str:
    """Its instructions, where the system lists them, or else its name."""
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return platform.processor()


def ranges_of(checkpoint: Checkpoint) -> Path | None:
    """A checkpoint's 8-bit activation ranges: the user's own, or those that ship."""
    paths = (folder / f"{checkpoint.key}.npz" for folder in (data_folder() / "ranges", RANGES))
    return None if runtime.exact() else next((path for path in paths if path.exists()), None)


def precision_name(exact: bool, ranges: Path | None) -> str:
    return "float32" if exact else f"{zlib.crc32(ranges.read_bytes()):08x}" if ranges else "float16"


def export_folder(checkpoint: Checkpoint) -> Path:
    """The folder of a checkpoint's graphs, made now if this is its first use."""
    precision = precision_name(runtime.exact(), ranges_of(checkpoint))
    # A home folder may be shared between machines.
    machine = zlib.crc32(f"{_processor()}{runtime.instruction_limit()}".encode())
    folder = cache_folder() / "exports" / f"{checkpoint.build}-{machine:08x}-{precision}-v{EXPORT_VERSION}"
    if _is_whole(folder):
        return folder
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not _is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            # Only the rename makes it whole, so work that was cut short is never taken for finished.
            partial = folder.with_name(f"{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                _make(checkpoint, precision, partial)
                (partial / "sizes").write_text(_sizes(partial))
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
            for outdated in folder.parent.glob(f"{checkpoint.build}-*-v{EXPORT_VERSION - 1}"):
                shutil.rmtree(outdated, ignore_errors=True)
    return folder


def _sizes(folder: Path) -> str:
    return repr([(path.name, path.stat().st_size) for path in sorted(folder.glob("*.*"))])


def _is_whole(folder: Path) -> bool:
    """A cleaner or a full disk may have emptied or removed a file."""
    return (folder / "sizes").exists() and (folder / "sizes").read_bytes() == _sizes(folder).encode()


def _make(checkpoint: Checkpoint, precision: str, folder: Path) -> None:
    from devoid.models import blueprints

    blueprint = blueprints.SHIPPED / f"{checkpoint.build}-{precision}.zip"
    if not blueprint.exists():
        require_torch("torch", f"model {checkpoint.name!r}")
    log.warning("Compiling %s for this machine (once).", checkpoint.name)
    if blueprint.exists():
        blueprints.fill(blueprint, checkpoint, ranges_of(checkpoint), runtime.weight_levels(), folder)
        return
    # A process of its own gives torch's gigabytes back when it ends.
    command = [sys.executable, "-P", "-m", "devoid.models.export", checkpoint.name, str(folder)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        cause = (done.stderr.strip() or f"stopped with code {done.returncode}").splitlines()[-1]
        raise ModelError(f"cannot compile {checkpoint.name}: {cause}")
