import numpy as np
import pytest

from devoid.evaluation.retrieval import retrieval


def test_recall_among_the_named_photos_alone(listed):
    library = listed(*(f"{number}.jpg" for number in range(8)))
    # The last photo is not named, so it outscores everything to no effect.
    table = {
        "first": [9, 0, 0, 0, 0, 0, 0, 99],
        "sixth": [1, 2, 3, 4, 5, 6, 0, 99],
        "tied": [0, 1, 1, 0, 0, 0, 0, 99],
    }
    photos = {path: [] for path in library.paths[:7]}
    photos |= {library.paths[0]: ["", "first", "sixth"], library.paths[1]: ["tied"]}
    results = retrieval(library, photos, {"m": lambda texts: np.array([table[text] for text in texts])})
    assert {r.metric: r.score for r in results} == pytest.approx({"R@1": 37.5, "R@5": 50, "R@10": 75})
