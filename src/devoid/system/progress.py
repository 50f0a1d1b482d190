"""Progress, as a callback and as a bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Progress = Callable[[int, int], None]  # gets how much is done, and how much there is in all


@contextmanager
def progress_bar(title: str, unit: str = "photo") -> Iterator[Progress]:
    """A callback of (done, total) that shows the time left, from its first call on."""
    bars: list[Any] = []
    with ExitStack() as stack:

        def show(done: int, total: int) -> None:
            if not bars:
                from tqdm import tqdm

                pause = 0.2 if sys.stderr.isatty() else 10
                style = {"unit": unit, "unit_scale": unit == "B", "mininterval": pause, "smoothing": 0.02}
                bars.append(stack.enter_context(tqdm(desc=title, total=total, **style)))
            if not done:  # the next folder begins
                bars[0].reset(total)
            bars[0].update(done - bars[0].n)

        yield show
