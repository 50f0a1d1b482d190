import pytest

from devoid.evaluation import negex

pytest.importorskip("negspacy")
pytest.importorskip("en_core_web_sm")


def test_negex_finds_what_its_terms_cover():
    texts = ["There is a desk but no lamp.", "A desk without a lamp.", "The desk lacks a lamp.", "?"]
    queries = negex.read(texts)
    assert [query.unwanted for query in queries] == [("lamp",), ("lamp",), (), ()]
    assert [query.typed for query in queries] == texts
