"""Search a LanceDB table of photo vectors with negation. The table is never re-indexed.

pip install lancedb
python examples/lancedb_search.py ~/Pictures "a street with no cars"
"""

import sys
import tempfile
from pathlib import Path

import lancedb

import devoid

SHORTLIST = 100


def build_table(folder, database):
    """Stands in for the table that you have: a path and a SigLIP 2 vector for each photo."""
    paths = sorted(
        path for path in Path(folder).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png")
    )
    vectors = devoid.Encoder().encode_images(paths)
    rows = [{"path": str(path), "vector": vector} for path, vector in zip(paths, vectors, strict=True)]
    return lancedb.connect(database).create_table("photos", rows)


def nearest(table, encoder, text, limit):
    """One corrected query vector goes where the plain one went."""
    (vector,) = encoder.encode_queries([text])
    return table.search(vector).distance_type("cosine").limit(limit).to_arrow()


def reranked(table, encoder, text, limit):
    """The logic then orders a shortlist by the vectors that come back with it."""
    shortlist = nearest(table, encoder, text, max(limit, SHORTLIST))
    order, _ = encoder.rerank(text, shortlist["vector"])
    return shortlist.take(order[:limit])


def main(folder, text):
    plain, corrected = devoid.Encoder(strength=0), devoid.Encoder()
    with tempfile.TemporaryDirectory() as database:
        table = build_table(folder, database)
        for title, found in {
            "plain": nearest(table, plain, text, 5),
            "corrected": nearest(table, corrected, text, 5),
            "reranked": reranked(table, corrected, text, 5),
        }.items():
            print(title, *found["path"].to_pylist(), sep="\n  ")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
