"""Time and memory of large libraries: python benchmarks/scale.py FOLDER SCRATCH SIZE...

A size is 10000, 100000 or 1000000. The index in SCRATCH grows to the largest, from perturbed copies of
FOLDER's real evidence, and the smaller libraries are its subfolders. It is kept, and takes 6 GB for the first
100,000 photos. Further photos repeat their evidence: each has all that the first stage scans (15 kB), and
shares its regions with one of the first.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from first_stage import QUERIES, share
from speed import median, run, seconds

import devoid
from devoid.encoding import RECIPE
from devoid.index import Record, Store
from devoid.index.packing import pack_whole, records_of
from devoid.index.segments import Segments
from devoid.index.tables import Tables
from devoid.models import unit

_NOISE = 0.25  # of a vector's length, so that a copy's cosine with its source is 0.97
_DISTINCT = 100_000  # beyond this the photos have rows but no files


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
            random = np.random.default_rng(start % _DISTINCT)
            sources = random.integers(len(blobs), size=1000)
            noise = random.standard_normal((1000, whole.shape[1]), np.float32) * (
                _NOISE / whole.shape[1] ** 0.5
            )
            vectors, regions = unit(whole[sources] + noise), [b"-"] * 1000
            if start < _DISTINCT:
                records = records_of([blobs[row] for row in sources], RECIPE).copy()
                width = records["vectors"]["low"].shape[1]
                own = random.standard_normal((1000, width), np.float32) * (_NOISE / width**0.5)
                for field, moved in (("vectors", own), ("rois", noise)):  # a photo's regions move together
                    for end in ("low", "high"):
                        records[field][end] = (records[field][end] + (127 * moved).round()).clip(-127, 127)
                regions = [record.tobytes() for record in records]
            folder = folder_of(scratch, start + 1) / f"{start:07}"
            with tables.changing():
                for row, number in enumerate(range(start, start + 1000)):
                    path, stat = f"{folder}/{number:07}.jpg", (0, 0)
                    if number < _DISTINCT:
                        folder.mkdir(parents=True, exist_ok=True)
                        stat = Path(path).write_bytes(b"-"), Path(path).stat().st_mtime_ns
                    evidence = {
                        "vectors": pack_whole(vectors[row]),
                        "regions": regions[row],
                        "recipe": RECIPE,
                    }
                    digest = (number % _DISTINCT).to_bytes(8) + bytes(8)
                    copy = (number // _DISTINCT).to_bytes(8) * 2  # which the first stage's check does not see
                    digest = bytes(a ^ b for a, b in zip(digest, copy, strict=True))
                    tables.save(
                        Record(path.encode(), *stat, digest, None, 640, 480, **evidence, facts="{}"), ids
                    )
        db.execute("PRAGMA journal_mode = WAL")


def derive(scratch: Path, size: int) -> None:
    library = devoid.Library(folder_of(scratch, min(size, _DISTINCT)))
    snapshot = library.snapshot()
    print(f"first stage of {len(snapshot):,}: {seconds(lambda: library.first_stage(snapshot)):.0f} s")
    for folder in library.first_stage(snapshot).segments.folder, snapshot.wholes[0].folder:
        segments = Segments(folder)
        originals = [part for part in segments.parts.values() if part["photo"].max() <= _DISTINCT]
        for copy in range(len(segments.joined(lambda part: part["photo"])) // _DISTINCT, size // _DISTINCT):
            segments.add({**part, "photo": part["photo"] + copy * _DISTINCT} for part in originals)


def measure(folder: Path) -> None:
    stored = Tables.evidence

    def of_the_originals(tables: Tables, photos: list[int], ids: tuple) -> dict:
        found = stored(tables, [(photo - 1) % _DISTINCT + 1 for photo in photos], ids)
        return {photo: found[(photo - 1) % _DISTINCT + 1] for photo in photos}

    def opened() -> devoid.Library:
        library = devoid.Library(folder)
        library.folders[0].is_away = lambda: True  # or photos without files would count as deleted
        library.first_stage(library.snapshot())
        return library

    Tables.evidence = of_the_originals
    first, again, library = seconds(opened), seconds(opened), opened()
    size = len(library)
    print(f"{size:,}: opening {again:.2f} s, and {first:.1f} s if the index has changed")
    for kind, texts in QUERIES.items():
        found = [[match.path for match in library.search(text)] for text in texts]
        times = [seconds(lambda text=text: library.search(text)) for text in texts]
        line = f"{size:,}, {kind}: median {np.median(times):.3f} s, worst {max(times):.3f} s"
        if size <= _DISTINCT:
            scorer, files = library.models.scorer([*map(devoid.parse, texts)]), np.arange(size)
            ranks = np.empty((len(texts), size))
            for own, each in library.snapshot().scan(files, scorer):
                ranks[:, own] = [np.where(answers.listed, -answers.score, np.inf) for answers in each]
            best = [
                [library.snapshot().path(f) for f in row.argsort(kind="stable")[:20] if row[f] < np.inf]
                for row in ranks
            ]
            line += f"; top 20 kept {np.mean([*map(share, found, best)]):.1%}"
        print(line, flush=True)
    detect = median(
        lambda t=t: library.detect(t, top=20) for t in ("a bottle", "person without a helmet") * 2
    )
    memory = next(line for line in Path("/proc/self/status").read_text().splitlines() if "RssAnon" in line)
    print(f"{size:,}: detect {detect:.2f} s; {int(memory.split()[1]) / 1e6:.2f} GB beside the mapped files")
    if size <= _DISTINCT:
        library = devoid.Library(folder)
        library.update()
        update = median(library.update for _ in "123")
        verdicts = seconds(lambda: list(library.filter("no people, no cars")))
        command = median(
            lambda: run("-m", "devoid", "search", "a street with no cars", folder) for _ in "123"
        )
        print(
            f"{size:,}: update {update:.2f} s; filter {verdicts:.1f} s; whole search command {command:.2f} s"
        )


if __name__ == "__main__":
    if len(sys.argv) == 2:
        measure(Path(sys.argv[1]))
    elif len(sys.argv) < 4:
        sys.exit(__doc__)
    else:
        place, sizes = Path(sys.argv[2]).resolve(), [int(size) for size in sys.argv[3:]]
        grow(Path(sys.argv[1]), place, max(sizes))
        os.environ["DEVOID_INDEX_DIR"] = str(place)
        derive(place, max(sizes))
        for size in sizes:  # each in a process of its own, so that its memory is the queries'
            subprocess.run([sys.executable, __file__, folder_of(place, size)])
