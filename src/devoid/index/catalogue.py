"""Some folders' indexed files as flat arrays. A large list is kept, so that it opens without being read."""

import hashlib
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from devoid.index.folder import Folder
from devoid.index.mapped import Arrays, discard, read_arrays, write_arrays
from devoid.index.store import Store
from devoid.index.tables import ModelIds, Tables

_VERSION = 2
KEPT_FROM = 2000  # files
_TEXTS = "names", "facts", "times"


class Strings(Sequence[bytes]):
    """One of a catalogue's columns of byte strings."""

    def __init__(self, catalogue: Arrays, name: str) -> None:
        self._content, self.edges = catalogue[name], catalogue[f"edges of {name}"]

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, row: Any) -> Any:
        return self._content[self.edges[row] : self.edges[row + 1]].tobytes()


def catalogue(store: Store, tables: Tables, folders: Sequence[Folder], ids: ModelIds, changes: int) -> Arrays:
    """In path order. A row of `numbers` has the photo id, the width, the height, the recipe (0 without
    regions), whether it is a thin clip, and the file's stamp.
    """
    folders = sorted(folders, key=lambda folder: folder.prefix)
    asked = _VERSION, [(folder.prefix, folder.rules(tables)) for folder in folders], ids
    path = store.derived / "catalogues" / f"{changes}-{hashlib.sha256(repr(asked).encode()).hexdigest()[:16]}"
    if kept := read_arrays(path):
        return kept
    texts, edges = [bytearray() for _ in _TEXTS], [array("q", [0]) for _ in _TEXTS]
    digests, numbers = bytearray(), array("q")
    for folder in folders:
        left_out = folder.left_out(tables)
        for row in tables.photos(folder.prefix, ids):
            if not (left_out and left_out(row[0])):
                for text, ends, value in zip(texts, edges, row, strict=False):
                    text += value
                    ends.append(len(text))
                digests += row[3]
                numbers.extend(row[4:])
    arrays = {
        "numbers": np.array(numbers).reshape(-1, 8),
        "digests": np.frombuffer(digests, "<u8").reshape(-1, 2),
    }
    for name, text, ends in zip(_TEXTS, texts, edges, strict=True):
        arrays |= {name: np.frombuffer(text, np.uint8), f"edges of {name}": np.array(ends)}
    if len(arrays["numbers"]) >= KEPT_FROM:
        with suppress(OSError):  # on a full disk it is read again next time
            for other in path.parent.glob("*"):
                if not other.name.startswith(f"{changes}-"):
                    discard(other)
            write_arrays(path, [arrays])
    return arrays
