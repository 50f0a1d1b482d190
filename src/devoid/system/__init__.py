"""What the other packages need from the machine: threads, folders, optional imports and safe printing."""

from devoid.system.extras import install_command, require, require_torch
from devoid.system.files import cache_folder, cause_of, data_folder, write_atomically
from devoid.system.parallel import check_stop, cores, in_parallel, stoppable_pool
from devoid.system.progress import Progress, progress_bar
from devoid.system.text import clock, counted, printable

__all__ = [
    "Progress",
    "cache_folder",
    "cause_of",
    "check_stop",
    "clock",
    "cores",
    "counted",
    "data_folder",
    "in_parallel",
    "install_command",
    "printable",
    "progress_bar",
    "require",
    "require_torch",
    "stoppable_pool",
    "write_atomically",
]
