"""How large a picture may be, how far it is reduced, and who may use the memory."""

import ctypes
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from devoid.media.files import MediaError

MAX_PIXELS = 300_000_000
MAX_SIDE = 100_000
MAX_MEMORY = 760_000_000  # bytes that one read may need
MAX_HEIC_MEMORY = 1_000_000_000  # room for a phone's 200 megapixels, which libheif decodes whole
MAX_HELD = 32_000_000  # pixels that a Photo keeps
DEVELOPING = 16  # bytes that colour conversion and rotation need for each pixel kept
NEVER_REDUCED = 1024 * 1024  # pixels: below this, reducing saves no time worth a different score
_SHARED_MEMORY = 100_000_000  # reads that need more take turns
_lock = threading.Lock()


def reduction(width: int, height: int, side: int | None) -> int:
    """The whole factor by which to shrink a picture that must keep about `side` pixels each way."""
    if width * height <= NEVER_REDUCED:
        return 1
    wanted = int(min(width, height) / (0.9 * side)) if side else 1
    return max(wanted, math.ceil(math.sqrt(width * height / MAX_HELD)))


def fitting(factor: int, decoding: float, keeping: float) -> int:
    """The factor, raised where the bytes for `decoding` leave too few for `keeping` the full-size pixels."""
    left = max(MAX_MEMORY - decoding, 1)
    return max(factor, min(8, math.ceil(math.sqrt(keeping / left))))


def admit_file(size: int) -> AbstractContextManager:
    """As `admit`, for a decoder that may take the whole file into memory."""
    if size > MAX_MEMORY:
        raise MediaError(f"the file is past the limit of {MAX_MEMORY // 10**6} MB; save a smaller copy")
    return admit(1, 1, size)


def admit(width: int, height: int, memory: float, limit: int = MAX_MEMORY) -> AbstractContextManager:
    """Refuse a picture past the limits, or give the guard to hold while decoding it takes `memory` bytes."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise MediaError(
            f"{width} x {height} pixels is past the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE:,} a side; save a smaller copy"
        )
    if memory > limit:
        raise MediaError(
            f"{width} x {height} pixels in this encoding need {memory / 1e6:.0f} MB to decode, "
            f"past the limit of {limit // 10**6} MB; save a smaller copy"
        )
    return _turn() if memory > _SHARED_MEMORY else nullcontext()


@contextmanager
def _turn() -> Iterator[None]:
    with _lock:
        # glibc keeps what earlier reads freed, for each thread apart, which would double the peak.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)
        yield
