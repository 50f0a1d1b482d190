"""Named arrays in one file, which is written once and then only mapped into memory."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from devoid.system.files import replacing

Arrays = Mapping[str, np.ndarray]


def write_arrays(path: Path, parts: Sequence[Arrays], by_column: Sequence[str] = ()) -> None:
    """A NumPy file of one record, whose fields are the parts' arrays joined.

    They are joined along their first axis or, for those named in `by_column`, their last.
    """
    fields = []
    for name, first in sorted(parts[0].items(), key=lambda each: -each[1].itemsize):  # so all are aligned
        shape, axis = list(first.shape), -(name in by_column)
        shape[axis] = sum(part[name].shape[axis] for part in parts)
        fields.append((name, first.dtype, tuple(shape)))
    header = {"descr": np.lib.format.dtype_to_descr(np.dtype(fields)), "fortran_order": False, "shape": ()}
    for folder in reversed([path.parent, path.parent.parent]):
        folder.mkdir(mode=0o700, exist_ok=True)
    with replacing(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for name, _, _ in fields:
            pieces = [part[name] for part in parts]
            for piece in map(np.concatenate, zip(*pieces, strict=True)) if name in by_column else pieces:
                file.write(np.ascontiguousarray(piece).data)
        file.flush()
        os.fsync(file.fileno())


def read_arrays(path: Path) -> Arrays | None:
    """None if the file is lost or cut short."""
    try:
        record = np.load(path, mmap_mode="r")
        return {name: np.asarray(record[name]) for name in record.dtype.names}
    except (FileNotFoundError, ValueError, EOFError):
        discard(path)
        return None


def discard(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that another process has mapped
        path.unlink()
