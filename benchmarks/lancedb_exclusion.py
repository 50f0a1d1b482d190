"""Exclusion search on LanceDB: python benchmarks/lancedb_exclusion.py QUERIES.csv INSTANCES.json FOLDER"""

import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

import devoid
from devoid.datasets.annotations import read_annotations
from devoid.datasets.tables import read_table

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "lancedb_search.py"))
    labels = {str(photo.file.resolve()): photo.labels for photo in read_annotations(*sys.argv[2:])}
    plain, encoder, results = devoid.Encoder(strength=0), devoid.Encoder(), {}
    with tempfile.TemporaryDirectory() as database:
        table = example["build_table"](sys.argv[3], database)
        for row in read_table(sys.argv[1], ["query", "wanted", "unwanted"]):
            typed, corrected = (
                example["nearest"](table, each, row["query"], len(labels))["path"].to_pylist()
                for each in (plain, encoder)
            )
            head = example["reranked"](table, encoder, row["query"], example["SHORTLIST"])["path"].to_pylist()
            orders = {"plain": typed, "corrected": corrected, "reranked": head + corrected[len(head) :]}
            for name, paths in orders.items():
                wanted, unwanted = (
                    np.array([row[c] in labels[p] for p in paths]) for c in ("wanted", "unwanted")
                )
                right = wanted & ~unwanted
                precision = (np.cumsum(right) / np.arange(1, len(right) + 1))[right].mean()
                results.setdefault(name, []).append([precision, right[:5].mean(), unwanted[:5].mean()])
    for name, rows in results.items():
        print(name, "mAP {:.1f}, P@5 {:.1f}, leak@5 {:.1f}".format(*100 * np.mean(rows, 0)))
