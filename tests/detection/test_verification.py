# ruff: noqa: F811
import base64

import numpy as np
import pytest

from devoid import parse
from devoid.detection.verification import Verifier
from devoid.media import read_photo
from devoid.models.endpoint import SURE
from tests.mock_endpoint import server  # noqa: F401

HALVES = read_photo(np.repeat(np.uint8([0, 255]), 100)[None, :, None] * np.ones((100, 1, 3), np.uint8))
BOXES = np.array([[10, 10, 60, 90], [130, 10, 180, 90]])


def is_bright(request):
    url = request.body["messages"][0]["content"][0]["image_url"]["url"]
    return "Yes" if read_photo(base64.b64decode(url.partition(",")[2])).pixels.mean() > 200 else "No"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("a man without a hat", "Does the man have a hat?"),
        ("a man who isn't wearing a hat", "Is the man wearing a hat?"),
        ("a door that is not open", "Is the door open?"),
        ("a dog not next to a car", "Is the dog next to a car?"),
        ("an owl", "Is this an owl?"),
    ],
)
def test_each_crop_is_asked_the_affirmative_question(server, text, question):
    server.answer, subject = is_bright, parse(text).instance
    ((condition, odds),) = Verifier("m", server.url).judge(HALVES, BOXES, subject).items()
    assert odds.tolist() == [-SURE, SURE]
    assert (condition is None) == (text == "an owl")
    assert [request.prompt.startswith(question) for request in server.requests] == [True, True]


def test_coordinates_take_one_request(server):
    server.script = [{"1": True, "2": False, "3": False, "4": False}, "I am not sure"]
    verifier = Verifier("m", server.url, mode="coordinates")
    odds = verifier.judge(HALVES, BOXES, parse("a man without a hat and not sitting").instance)
    assert {c.target: (z > 0).tolist() for c, z in odds.items()} == {
        "hat": [True, False],
        "sitting": [False] * 2,
    }
    assert len(server.requests) == 1
    assert "from 65% to 90% across and 10% to 90% down" in server.requests[0].prompt
    assert np.isnan(verifier.judge_text(HALVES, BOXES, "a man with no hat")).all()
    assert '"a man with no hat"' in server.requests[1].prompt


@pytest.mark.parametrize("mode", ["crop", "coordinates"])
def test_no_boxes_send_nothing(server, mode):
    verifier = Verifier("m", server.url, mode=mode)
    assert verifier.judge_text(HALVES, np.empty((0, 4)), "a cat").shape == (0,)
    assert not server.requests
    assert server.url in verifier.notice


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="crop or coordinates"):
        Verifier(mode="boxes")


def test_the_local_model_judges_conditions(samples):
    subject = parse("a person who is not smiling and has no beard").instance
    odds = Verifier().judge(read_photo(samples / "astronaut.png"), [[20, 10, 370, 510]], subject)
    assert {condition.target: bool(z[0] > 0) for condition, z in odds.items()} == {
        "smiling": True,
        "beard": False,
    }
