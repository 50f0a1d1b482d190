"""Shards into an ordinary index."""

import os
from dataclasses import replace

from devoid.index.records import Record, examine
from devoid.index.updating import is_done
from devoid.integrations.ray.places import Place
from devoid.integrations.ray.shards import ShardError, Shards
from devoid.library import Library
from devoid.system import Progress, in_parallel


def load_shards(library: Library, shards: str | os.PathLike, progress: Progress | None = None) -> int:
    """Add the shards' evidence for the files in the library's folder, and return the number of files added.

    The folder may be a copy of the one that was indexed. A file whose time differs is known by its content.
    """
    stored, folder, models = Shards.open(Place.at(shards)), library.folders[0], library.models
    if stored.model != models.photos.key or (stored.detector and stored.detector != models.regions.key):
        raise ShardError(
            f"{stored.place} holds the shards of other models; give the --model, --detector and "
            "DEVOID_PRECISION that made them"
        )
    fast, names, loaded, fitting = not stored.detector, stored.names(), 0, 0

    def same_content(head: Record) -> bool:
        path = folder.path / os.fsdecode(head.path)
        return bool(head.digest) and examine(path, models, fast, known=lambda _: True).digest == head.digest

    with library.store.open() as tables:
        files, ids = folder.scan(tables).files, tables.add_models(models, fast)
        rows = {row.path[len(folder.prefix) :]: row for row in tables.files(folder.prefix, ids)}
        indexed = {name for name, row in rows.items() if is_done(row, files.get(name)) and not row.gone}
        for done, shard in enumerate(names, 1):
            heads = [head for head in stored.heads(shard) if files.get(head.path, [-1])[0] == head.size]
            fitting += len(heads)
            heads = [head for head in heads if head.path not in indexed]
            same = in_parallel(
                lambda head: files[head.path][1:] == (head.mtime, head.changed) or same_content(head), heads
            )
            if wanted := {head.path for head, matches in zip(heads, same, strict=True) if matches}:
                records = [record for record in stored.records(shard) if record.path in wanted]
                with tables.changing():
                    for record in records:
                        _, mtime, changed = files[record.path]
                        here = replace(record, path=folder.prefix + record.path, mtime=mtime, changed=changed)
                        tables.save(here, ids)
                loaded += sum(not record.problem for record in records)
            if progress:
                progress(done, len(names))
    if names and not fitting:
        raise ShardError(
            f"{stored.place} holds none of the files in {folder.path}; name {stored.folder} or a copy of it"
        )
    return loaded
