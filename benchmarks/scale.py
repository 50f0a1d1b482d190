"""Time and memory of large libraries: python benchmarks/scale.py FOLDER SCRATCH SIZE...

A size is 10000, 100000 or 1000000. The index in SCRATCH grows to the largest, from perturbed copies of
FOLDER's real evidence, and the smaller libraries are its subfolders. It takes 48 kB a photo, and is kept.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
from speed import THINGS, median, seconds

import devoid
from devoid.encoding import RECIPE
from devoid.index import Record, Store
from devoid.index.packing import pack_whole, records_of
from devoid.models import unit

QUERIES = (
    "a street with no cars", "a dog without a leash", "a kitchen, no people", "a man not wearing a hat",
    "a table without plates", "a boat, no birds", "a bottle", "a child playing outside, not blurry",
    "no people", "no cars", "no text", "no animals",
)  # fmt: skip
_NOISE = 0.25  # of a vector's length, so that a copy's cosine with its source is 0.97
_MOST_FILES = 100_000  # beyond this the photos have rows but no files


def folder_of(scratch: Path, size: int) -> Path:
    return scratch.joinpath(*(str(limit) for limit in (1_000_000, 100_000, 10_000) if size <= limit))


def grow(source: Path, scratch: Path, size: int) -> None:
    real = devoid.Library(source)
    real.update()
    snapshot = real.snapshot()
    blobs = [record.regions for record in snapshot.records(np.arange(len(snapshot)))]
    whole = snapshot.vectors()
    with Store(scratch).open() as tables:
        db, ids = tables.db, tables.add_models(real.models, fast=False)
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA journal_mode = OFF")
        for start in range(db.execute("SELECT count(*) FROM files").fetchone()[0], size, 1000):
            random = np.random.default_rng(start)
            sources = random.integers(len(blobs), size=1000)
            records = records_of([blobs[row] for row in sources], RECIPE).copy()
            for field in ("vectors", "rois"):  # a photo's regions move with its whole vector
                low = records[field]["low"]
                noise = random.standard_normal(low.shape, np.float32) * (_NOISE / low.shape[1] ** 0.5)
                for end in ("low", "high"):
                    records[field][end] = (records[field][end] + (127 * noise).round()).clip(-127, 127)
            folder = folder_of(scratch, start + 1)
            vectors = unit(whole[sources] + noise)
            with tables.changing():
                for row, number in enumerate(range(start, start + 1000)):
                    path, stat = folder / f"{start:07}" / f"{number:07}.jpg", (0, 0)
                    if number < _MOST_FILES:
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(b"-")
                        stat = 1, path.stat().st_mtime_ns
                    evidence = {"vectors": pack_whole(vectors[row]), "regions": records[row].tobytes()}
                    record = Record(
                        bytes(path), *stat, number.to_bytes(16), None, 640, 480, **evidence, recipe=RECIPE
                    )
                    tables.save(record, ids)
        db.execute("PRAGMA journal_mode = WAL")


def measure(folder: Path) -> None:
    library = devoid.Library(folder)
    load = seconds(library.snapshot)
    size = len(library.snapshot())
    if size <= _MOST_FILES:
        library.update()
        find = median(
            lambda: subprocess.run(["find", folder, "-printf", "%s %T@"], capture_output=True) for _ in "123"
        )
        update = median(library.update for _ in "123")
        print(f"{size:,}: update {update:.2f} s; find {find:.2f} s; {update / find:.1f}x")
    else:
        library.folders[0].is_away = lambda: True  # or photos without files would count as deleted
    library.search("a man without a hat", shortlist=True)
    texts = [f"a {a} with no {b}" for a, b in zip(THINGS[::2], THINGS[1::2], strict=True)] + list(QUERIES)
    times = [seconds(lambda text=text: library.search(text, shortlist=True)) for text in texts]
    print(f"{size:,}: load {load:.1f} s; shortlist median {np.median(times):.3f} s, worst {max(times):.3f} s")
    everything = seconds(lambda: library.search(texts[0], shortlist=False))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{size:,}: reading everything {everything:.1f} s; peak memory {memory:.2f} GB", flush=True)

    exhaustive, kept = library.score(QUERIES), []
    for text, scores in zip(QUERIES, exhaustive, strict=True):
        best = {library.snapshot().path(file) for file in np.argsort(-scores)[:20]}
        kept.append(
            len(best & {match.path for match in library.search(text, cutoff=False, shortlist=True)}) / 20
        )
    print(f"{size:,}: top 20 kept {np.mean(kept):.1%}, bare negations {np.mean(kept[-4:]):.1%}; {kept}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        measure(Path(sys.argv[1]))
    elif len(sys.argv) < 4:
        sys.exit(__doc__)
    else:
        place, sizes = Path(sys.argv[2]).resolve(), [int(size) for size in sys.argv[3:]]
        grow(Path(sys.argv[1]), place, max(sizes))
        for size in sizes:  # each in a process of its own, so that its peak memory is the queries'
            command = [sys.executable, __file__, folder_of(place, size)]
            subprocess.run(command, env=os.environ | {"DEVOID_INDEX_DIR": str(place)})
