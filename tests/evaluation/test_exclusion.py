import numpy as np
import pytest

from devoid import parse
from devoid.evaluation.exclusion import (
    Exclusion,
    average_precision,
    derive_exclusions,
    exclusion_search,
    read_exclusions,
    read_labels,
)


@pytest.mark.parametrize(
    ("scores", "right", "expected"),
    [([3, 2, 1], [1, 0, 1], 5 / 6), ([0, 0, 0, 0], [1, 0, 0, 0], 1 / 4), ([2, 1, 1], [1, 1, 0], 5 / 6)],
)
def test_average_precision(scores, right, expected):
    assert average_precision(np.array(scores), np.array(right, bool)) == pytest.approx(expected)


@pytest.fixture
def labelled(listed, written):
    held = [["Desk", "lamp"], ["desk"], ["lamp"], [""], ["desk"], ["desk", "lamp"]]
    library = listed(*(f"{number}.jpg" for number in range(6)))
    rows = "".join(f'x/{number}.jpg,"{names}"\n' for number, names in enumerate(held))
    return library, read_labels(
        written("l.csv", "filepath,positive_objects\n" + rows), library.paths[0].parent
    )


def test_metrics(labelled):
    query = Exclusion("a desk without a lamp", "desk", "lamp")
    results = exclusion_search(*labelled, [query], {"m": lambda _: -np.arange(6)[None]})
    assert {r.metric: r.score for r in results} == pytest.approx({"mAP": 45, "P@5": 40, "leak@5": 40})


def test_queries_must_fit_the_labels(labelled, written):
    with pytest.raises(ValueError, match="row 2: no photo is labelled 'lamps'"):
        read_exclusions(written("q.csv", "query,wanted,unwanted\nx,desk,lamps"), labelled[1])


def test_derived_queries_say_what_they_are_judged_by(labelled):
    assert [query[1:] for query in derive_exclusions(labelled[1], least=2)] == [("desk", "lamp")]
    names = "desk", "lamp", "easel"
    labels = dict(enumerate([frozenset(names), *(frozenset([name]) for name in names)]))
    queries = derive_exclusions(labels, least=1)
    assert len(queries) == 6
    for text, wanted, unwanted in queries:
        assert (parse(text).wanted, parse(text).unwanted) == ((wanted,), (unwanted,))
