"""Work on every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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

    def enter(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1 and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
                from threadpoolctl import ThreadpoolController

                self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                self._limit = self._blas.limit(limits=1)

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._limit:
                self._limit.restore_original_limits()
                self._limit = None


_one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_one_blas_thread, "_lock", threading.RLock()))


def in_parallel(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on every core, in order, reading only a few items ahead."""
    workers = workers or cores()
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[R]] = deque()
    try:
        _one_blas_thread.enter()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 4 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        _one_blas_thread.leave()
