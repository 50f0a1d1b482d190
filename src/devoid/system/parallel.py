"""Work on every core."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """How many photos or texts are worked on at once, one on each core."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("DEVOID_THREADS") or min(available, 16))


class _OneBlasThread:
    """While any of our work runs on every core, NumPy's own threads would only spin against it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.RLock(), 0
        self._blas: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1 and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
                from threadpoolctl import ThreadpoolController

                self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                self._limit = self._blas.limit(limits=1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._limit:
                self._limit.restore_original_limits()
                self._limit = None


_one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_one_blas_thread, "_lock", threading.RLock()))


_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


def check_stop() -> None:
    """Long work calls this often, and so ends soon once nobody waits for it."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CancelledError


@contextmanager
def stoppable_pool(workers: int) -> Iterator[Callable[..., Future]]:
    """Gives `submit`. Work that is still running when the block ends is stopped at its next `check_stop`."""
    pool, stop = ThreadPoolExecutor(workers), threading.Event()
    stops = (*_stops.get(), stop)

    def run(*call: Any) -> Any:
        _stops.set(stops)
        return call[0](*call[1:])

    try:
        yield partial(pool.submit, run)
    finally:
        stop.set()
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


def in_parallel(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on every core, in order, reading only a few items ahead."""
    workers = workers or cores()
    running: deque[Future[R]] = deque()
    with _one_blas_thread, stoppable_pool(workers) as submit:
        for item in items:
            running.append(submit(function, item))
            if len(running) > 4 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
