"""Shards into an ordinary index."""

import os
import sqlite3
from dataclasses import replace

from devoid.integrations.ray.places import Place
from devoid.integrations.ray.shards import ShardError, Shards
from devoid.library import Library, store
from devoid.library.indexing import Progress, examine, model_ids
from devoid.library.store import Record, changing
from devoid.models.runtime import in_parallel


def load_shards(library: Library, shards: str | os.PathLike, progress: Progress | None = None) -> int:
    """Add the shards' evidence for the files in the library's folder, and return the number of files added.

    The folder may be a copy of the one that was indexed. A file whose time differs is known by its content.
    """
    held, folder, observer = Shards.open(Place.at(shards)), library.folder, library.observer
    if held.model != observer.photos.key or (held.detector and held.detector != observer.regions.key):
        raise ShardError(
            f"{held.place} holds the shards of other models; give the --model, --detector and "
            "DEVOID_PRECISION that made them"
        )
    fast, names, loaded, fitting = not held.detector, held.names(), 0, 0

    def same_content(head: Record) -> bool:
        path = folder.path / os.fsdecode(head.path)
        return bool(head.digest) and examine(path, observer, fast, known=lambda _: True).digest == head.digest

    with library.store.open() as db:
        files, ids = folder.scan(db).files, model_ids(db, observer, fast)
        for done, shard in enumerate(names, 1):
            heads = [head for head in held.heads(shard) if files.get(head.path, [-1])[0] == head.size]
            fitting += len(heads)
            heads = [h for h in heads if not _is_indexed(db, folder.prefix + h.path, files[h.path], h, ids)]
            same = in_parallel(lambda head: files[head.path][1] == head.mtime or same_content(head), heads)
            if wanted := {head.path for head, matches in zip(heads, same, strict=True) if matches}:
                records = [record for record in held.records(shard) if record.path in wanted]
                with changing(db):
                    for record in records:
                        here = replace(record, path=folder.prefix + record.path, mtime=files[record.path][1])
                        store.save(db, here, *ids)
                loaded += sum(not record.problem for record in records)
            if progress:
                progress(done, len(names))
    if names and not fitting:
        raise ShardError(
            f"{held.place} holds none of the files in {folder.path}; name {held.folder} or a copy of it"
        )
    return loaded


def _is_indexed(
    db: sqlite3.Connection,
    path: bytes,
    stamp: tuple[int, int],
    head: Record,
    ids: tuple[int | None, int | None],
) -> bool:
    query = "SELECT 1 FROM files WHERE path = ? AND size = ? AND mtime = ? AND digest IS ? AND NOT gone"
    if not db.execute(query, [path, *stamp, head.digest]).fetchone():
        return False
    return not head.digest or store.has_content(db, head.digest, *ids)
