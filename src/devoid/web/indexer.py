"""Indexing in the background, and how far it has come."""

import logging
import threading
import time
from itertools import islice
from pathlib import Path
from typing import Any

from devoid.library import Library, Report
from devoid.system import printable
from devoid.web.gallery import display_name
from devoid.web.guard import MAX_UPLOAD
from devoid.web.schema import Skipped, Status

log = logging.getLogger("devoid")


class _Stopped(Exception):
    """Leaves an update between two files."""


def _changes(report: Report) -> str:
    counts = {"added": report.added, "moved or copied": report.reused, "removed": report.removed}
    counts["skipped"] = len(report.skipped)
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "Nothing has changed"


class Indexer:
    """`status` is replaced whole, so other threads never see half a change."""

    def __init__(self, library: Library, fast: bool = False, update: bool = True) -> None:
        self.library, self._fast, self._update = library, fast, update
        folder = library.path
        self.status = Status(
            folder=printable(folder.name or folder), path=printable(folder), max_upload=MAX_UPLOAD
        )
        self._thread: threading.Thread | None = None
        self._starting, self._stopping = threading.Lock(), threading.Event()
        self._began, self._asked = 0.0, False

    def start(self, regions: bool = False) -> None:
        """Look for new and changed files, unless that is under way."""
        with self._starting:
            if self._thread is None or self.status.phase in ("ready", "failed"):
                self._asked = self._thread is not None  # asking again is asking for an update
                self._update, self._fast = self._update or self._asked, self._fast and not regions
                self._set(phase="preparing", done=0, total=0, seconds_left=None, error=None, changes=None)
                self._thread = threading.Thread(target=self._run, name="indexer", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """Ask indexing to end after the files in hand."""
        self._stopping.set()

    def _run(self) -> None:
        try:
            self._count({})
            if self._update:
                if not all(folder.is_away() for folder in self.library.folders):
                    self.library.download(self._fast, self._downloading)
                self._set(phase="preparing", done=0, total=0)
                report = self.library.update(self._fast, self._progress)
                self._count(report.skipped)
            changes = _changes(report) if self._asked else None
            self._set(
                phase="ready",
                seconds_left=None,
                changes=changes,
                left_out=printable(str(self.library.left_out())),
            )
        except Exception as error:
            if not self._stopping.is_set():
                cause = printable(str(error) or type(error).__name__)
                ordinary = isinstance(error, ValueError | OSError | ImportError)
                log.error("Indexing stopped: %s", cause, exc_info=not ordinary)
                self._set(phase="failed", error=cause)

    def _downloading(self, done: int, total: int) -> None:
        self._set(phase="downloading", done=done, total=total)

    def _progress(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
        if done <= 1:  # the first file waits for the models to load
            self._began = time.monotonic()
        left = (time.monotonic() - self._began) / (done - 1) * (total - done) if done > 8 else None
        self._set(phase="indexing", done=done, total=total, seconds_left=left)

    def _count(self, problems: dict[Path, str]) -> None:
        status = self.library.status()
        problems = status.skipped | problems
        self._set(
            indexed=status.indexed,
            calibrated=status.calibrated if status.indexed else None,
            away=status.away,
            skipped_count=len(problems),
            skipped=[
                Skipped(name=display_name(self.library, path), cause=printable(cause))
                for path, cause in islice(problems.items(), 100)
            ],
        )

    def _set(self, **changes: Any) -> None:
        self.status = self.status.model_copy(update=changes)
