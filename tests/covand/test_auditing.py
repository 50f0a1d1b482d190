import json
import re

from devoid import covand
from devoid.models.endpoint import Endpoint

MARKUP = "</script><img src=x>"


def judge(request):
    """Sees the hat, and wrongly a scarf; it will not say who sits."""
    if "sitting" in request.prompt:
        return "I would rather not."
    return {"reason": MARKUP, "present": "beard" not in request.prompt}


def test_the_page_holds_the_disagreements_as_text(built, capable):
    capable.answer = judge
    result = covand.audit(built, Endpoint(capable.url, "other"))
    assert (result.pairs, result.independent, len(result.disputed)) == (14, True, 12)
    assert {(v.attribute, v.present) for v in result.disputed} == {("scarf", True), ("sitting", None)}
    assert not any(re.search("without|lacking|n't", request.prompt) for request in capable.requests)
    assert (built / "audit.jsonl").read_text().count("\n") == 28

    page = result.page.read_text()
    assert MARKUP not in page and not re.search(r"https?://", page)
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert {case["reason"] for case in data["cases"]} == {MARKUP, "bad JSON"}
    assert len(data["pictures"]) == 6

    asked = len(capable.requests)
    assert covand.audit(built, Endpoint(capable.url, "other")) == result
    assert len(capable.requests) == asked


def test_the_labeller_cannot_clear_its_own_work(built, capable):
    capable.answer = judge
    result = covand.audit(built, Endpoint(capable.url, "big"), sample=3)
    assert (result.independent, len(result.disputed)) == (False, 6)
