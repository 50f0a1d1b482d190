"""Index records as Parquet files. docs/ray.md describes them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from devoid.index import Record
from devoid.index.packing import unpack_whole
from devoid.integrations.ray.places import Place
from devoid.models import unit
from devoid.system import printable, require

FORMAT_VERSION = 2
MANIFEST = "_devoid.json"  # Parquet readers pass over names that start with an underscore

# A record's fields, as columns. Its `path` is relative to the folder, and its place stays out of the shards.
_COLUMNS = {field.name: field.name for field in fields(Record) if field.name != "facts"} | {
    "path": "name",
    "vectors": "frames",
}
_HEADS = ("path", "size", "mtime", "digest", "problem", "recipe", "changed")


class ShardError(ValueError):
    """Shards that are damaged, or that belong to something else."""


@dataclass(frozen=True)
class Shards:
    """A location that holds the shards of one folder and one pair of models, named by their keys."""

    place: Place
    folder: str
    model: str
    detector: str | None  # None in a fast index

    @classmethod
    def open(cls, place: Place) -> "Shards":
        if not place.has(MANIFEST):
            raise FileNotFoundError(f"{place}: no shards here; `devoid index --ray` writes them")
        with place.filesystem.open_input_stream(place.inside(MANIFEST)) as stream:
            content = stream.read()
        try:
            manifest = json.loads(content)
            if manifest.pop("version") > FORMAT_VERSION:
                raise TypeError("a newer format")
            return cls(place, **manifest)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ShardError(
                f"{place}: {MANIFEST} is damaged or from a newer devoid; upgrade devoid"
            ) from error

    def claim(self) -> None:
        """Mark a new location as ours, or check that it is."""
        if not self.place.has(MANIFEST):
            if self.names():
                raise ShardError(
                    f"{self.place} holds other Parquet files; name a new location for the shards"
                )
            manifest = {"version": FORMAT_VERSION} | {k: v for k, v in vars(self).items() if k != "place"}
            self.place.write(MANIFEST, json.dumps(manifest).encode())
        held = self.open(self.place)
        if held.folder != self.folder:
            cause = f"the shards of {held.folder}"
        elif held.model == self.model and bool(held.detector) != bool(self.detector):
            cause = f"shards made {'without' if held.detector else 'with'} --fast"
        elif (held.model, held.detector) != (self.model, self.detector):
            cause = "the shards of other models"
        else:
            return
        raise ShardError(f"{self.place} holds {cause}; name another location for these")

    def names(self) -> list[str]:
        names = (entry.base_name for entry in self.place.entries())
        return sorted(name for name in names if name.endswith(".parquet") and not name.startswith("."))

    def write(self, records: Sequence[Record]) -> None:
        """The name follows from the files, so a job that runs twice leaves one shard."""
        stamps = repr(
            [(record.path, record.size, record.mtime, record.recipe, record.digest) for record in records]
        )
        self._write(f"{hashlib.sha256(stamps.encode()).hexdigest()[:32]}.parquet", records)

    def drop(self, shard: str, unwanted: set[tuple[bytes, int, int]]) -> None:
        """Take rows out of a shard, by their name, size and time."""
        if kept := [r for r in self.records(shard) if (r.path, r.size, r.mtime) not in unwanted]:
            self._write(shard, kept)
        else:
            self.place.filesystem.delete_file(self.place.inside(shard))

    def heads(self, shard: str) -> list[Record]:
        """A shard's records without their evidence, which is nearly all of its bytes."""
        return self._read(shard, _HEADS)

    def records(self, shard: str) -> list[Record]:
        return self._read(shard, tuple(_COLUMNS))

    def _read(self, shard: str, wanted: Sequence[str]) -> list[Record]:
        pa, pq = require("pyarrow", "ray"), require("pyarrow.parquet", "ray")
        with self.place.filesystem.open_input_file(self.place.inside(shard)) as source:
            try:
                file = pq.ParquetFile(source, page_checksum_verification=True)
                mark = (file.schema_arrow.metadata or {}).get(b"devoid")
                if mark not in (self._mark(), self._mark(1)):
                    raise ShardError(
                        f"{self.place}/{shard} is of other models or another format; move it away"
                    )
                columns = [_COLUMNS[field] for field in wanted if _COLUMNS[field] in file.schema_arrow.names]
                rows = file.read(columns, use_threads=False).to_pylist()
            except (pa.ArrowInvalid, OSError) as error:
                raise ShardError(
                    f"{self.place}/{shard} cannot be read; if it is damaged, delete it and index again"
                ) from error
        for row in rows:  # version 1 has no such column, and its regions are all of the first recipe
            row.setdefault("recipe", 1 if self.detector and not row["problem"] else None)
        return [
            Record(**{field: row[_COLUMNS[field]] for field in wanted if _COLUMNS[field] in row})
            for row in rows
        ]

    def _write(self, shard: str, records: Sequence[Record]) -> None:
        pa, pq = require("pyarrow", "ray"), require("pyarrow.parquet", "ray")
        kinds = {
            **dict.fromkeys(("path", "model", "detector", "problem"), pa.string()),
            "vector": pa.list_(pa.float32()),
            **dict.fromkeys(("width", "height", "size", "mtime", "changed", "recipe"), pa.int64()),
            "thin": pa.bool_(),
            **dict.fromkeys(("name", "digest", "times", "frames", "regions"), pa.binary()),
        }
        rows = [
            {column: getattr(record, field) for field, column in _COLUMNS.items()}
            | {
                "path": printable(record.path),
                "model": self.model,
                "detector": self.detector,
                "vector": _vector(record),
            }
            for record in records
        ]
        table, content = (
            pa.Table.from_pylist(rows, pa.schema(kinds, {"devoid": self._mark()})),
            pa.BufferOutputStream(),
        )
        pq.write_table(
            table,
            content,
            compression="zstd",
            use_dictionary=["model", "detector"],
            write_statistics=["path"],
            write_page_checksum=True,
        )
        self.place.write(shard, content.getvalue())

    def _mark(self, version: int = FORMAT_VERSION) -> bytes:
        return json.dumps({"version": version, "model": self.model, "detector": self.detector}).encode()


def _vector(record: Record) -> np.ndarray | None:
    frames = unpack_whole(np.frombuffer(record.vectors or b"", "<i2")).reshape(record.frame_count, -1)
    return unit(frames.mean(0)) if record.vectors else None
