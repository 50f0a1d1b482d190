"""What the other packages need from the machine: threads, folders, optional imports and safe printing."""

from devoid.system.extras import require
from devoid.system.files import cache_folder, cause_of, data_folder, write_atomically
from devoid.system.parallel import Progress, cores, in_parallel
from devoid.system.text import printable

__all__ = [
    "Progress",
    "cache_folder",
    "cause_of",
    "cores",
    "data_folder",
    "in_parallel",
    "printable",
    "require",
    "write_atomically",
]
