"""Verdicts as a file of rows that a later run can finish."""

import hashlib
import os
from collections import Counter
from pathlib import Path
from typing import IO

from devoid.detection.observer import Observer, as_typed
from devoid.library.filtering import ABSENT, LACKING, Verdict, concepts
from devoid.library.rows import RowWriter
from devoid.models.checkpoint import write_atomically
from devoid.query import Query


class VerdictWriter(RowWriter):
    """`written` holds the paths whose rows still stand, and `counts` the file's verdicts.

    A file of another query is refused. Under `folder`, errors are tried again, and so is a row whose `stamp`
    shows that its photo, the models or the calibration have changed.
    """

    def __init__(
        self,
        target: str | os.PathLike | IO[bytes] | None,
        query: Query,
        folder: Path,
        observer: Observer,
        fast: bool = False,
        format: str | None = None,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._query, self._folder = as_typed(query), folder
        models = observer.photos.key, None if fast else observer.regions.key
        numbers = observer.calibration(not fast), ABSENT, LACKING
        self._settings = hashlib.sha256(repr((query.tree, models, numbers)).encode()).hexdigest()
        chances = [f"p_{name}" for name in concepts(query.tree)]
        super().__init__(target, ["path", "verdict", "score", *chances, "problem", "query", "stamp"], format)

    def add(self, verdict: Verdict) -> None:
        row = {"path": verdict.path, "verdict": verdict.verdict, "problem": verdict.problem}
        numbers = {"score": verdict.score} | {f"p_{name}": p for name, p in verdict.reasons.items()}
        rounded = {name: float(f"{value:.5g}") for name, value in numbers.items() if value is not None}
        self.write({**row, **rounded, "query": self._query, "stamp": self._stamp(verdict.path)})
        self.counts[verdict.verdict] += 1

    def _stamp(self, path: Path) -> str | None:
        try:
            status = path.stat()
        except OSError:
            return None
        content = f"{self._settings} {status.st_size} {status.st_mtime_ns}".encode()
        return "v1-" + hashlib.sha256(content).hexdigest()[:12]

    def _foreign(self, path: Path) -> ValueError:
        return ValueError(
            f"{path}: this file holds something other than verdicts for {self._query!r}; "
            "choose another file or delete this one"
        )

    def _resume(self, path: Path) -> IO[bytes]:
        was_open = path.with_name(f"{path.name}.part").exists()
        with super()._resume(path) as file:
            log = Path(file.name)
            file.seek(0)
            spans, start = [], 0
            for row, end in self._csv_rows(file) if self.format == "csv" else self._json_rows(file):
                if row and row["query"] != self._query:
                    if log != path and not was_open:
                        log.unlink()  # the copy of a finished Parquet file
                    raise self._foreign(path)
                if row and self._is_stale(Path(row["path"]), row["verdict"], row["stamp"]):
                    self.written.discard(row["path"])
                else:
                    spans.append((start, end))
                    self.counts.update([row["verdict"]] if row else [])
                start = end
            if sum(end - start for start, end in spans) < start:
                content = log.read_bytes()
                write_atomically(log, b"".join(content[start:end] for start, end in spans))
        return log.open("a+b")

    def _is_stale(self, path: Path, verdict: str, stamp: str) -> bool:
        return path.is_relative_to(self._folder) and (
            verdict == "error" or self._stamp(path) not in (stamp, None)
        )
