"""What `refine` adds to exclusion search: python benchmarks/refine.py QUERIES.csv INSTANCES.json FOLDER

Every fourth query is asked, since each opens its leading photos.
"""

import sys

import numpy as np

import devoid
from devoid.datasets.annotations import read_annotations
from devoid.datasets.tables import read_table

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    library = devoid.Library(sys.argv[3])
    library.update()
    labels = {library.resolve(p.file): p.labels for p in read_annotations(*sys.argv[2:])}
    rows = read_table(sys.argv[1], ["query", "wanted", "unwanted"])[::4]
    for refine in (False, True):
        seen = [
            [row[column] in labels[match.path] for column in ("wanted", "unwanted")]
            for row in rows
            for match in library.search(row["query"], 5, cutoff=False, refine=refine)
        ]
        wanted, unwanted = np.transpose(seen)
        print(f"refine={refine}: P@5 {(wanted & ~unwanted).mean():.1%}, leak@5 {unwanted.mean():.1%}")
