"""Every finished answer, kept so that no run asks for it again."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from devoid.models.answering import UnusableReply

NAME = "answers.sqlite"


class Journal:
    """Answers by a hash of what they depend on. Threads may share it; without a path it lives in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self._lock = threading.Lock()
        try:
            self._db = sqlite3.connect(path or ":memory:", isolation_level=None, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("CREATE TABLE IF NOT EXISTS answers_v1 (key BLOB PRIMARY KEY, value TEXT)")
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{path}: {error}; move this file away to ask everything again") from error

    def close(self) -> None:
        self._db.close()

    def get(self, key: object) -> Any:
        with self._lock:
            row = self._db.execute("SELECT value FROM answers_v1 WHERE key = ?", [_hash(key)]).fetchone()
        return row and json.loads(row[0])

    def put(self, key: object, value: Any) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO answers_v1 VALUES (?, ?)", [_hash(key), json.dumps(value)])

    def reply(self, key: object, ask: Callable[[], Any]) -> Any:
        """The reply to one request. A bad one was paid for too, so it is kept and raised again.

        One that was cut off is asked for again, since other settings may let it finish.
        """
        if (kept := self.get(key)) is None or kept.get("unusable") == "cut off":
            try:
                kept = {"reply": ask()}
            except UnusableReply as error:
                if error.kind == "failed request":
                    raise
                kept = {"unusable": error.kind}
            self.put(key, kept)
        if "unusable" in kept:
            raise UnusableReply(kept["unusable"])
        return kept["reply"]

    def numbers(self, key: object, texts: Sequence[str], ask: Callable[[list[str]], Any]) -> list[float]:
        """A number for each text about one picture, asking once for those that are new."""
        kept = self.get(key) or {}
        if new := [text for text in dict.fromkeys(texts) if text not in kept]:
            kept |= {text: round(float(value), 3) for text, value in zip(new, ask(new), strict=True)}
            self.put(key, kept)
        return [kept[text] for text in texts]


def _hash(key: object) -> bytes:
    return hashlib.sha256(json.dumps(key).encode()).digest()
