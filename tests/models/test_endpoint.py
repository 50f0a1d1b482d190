# ruff: noqa: F811
import base64
import math
import socket
import threading
import time

import numpy as np
import pytest

from devoid.media import read_photo
from devoid.models import endpoint
from devoid.models.answerers import open_answerer
from devoid.models.answering import UnusableReply, record
from devoid.models.endpoint import SURE, CapReached, Endpoint, EndpointError, Usage
from devoid.system import in_parallel
from tests.mock_endpoint import Raw, completion, server  # noqa: F401

PHOTO = read_photo(np.zeros((40, 60, 3), np.uint8))
SCHEMA = record(n={"type": "integer"})
KEY = "sk-test-0123456789"


def logprobs(**tokens):
    return {"content": [{"top_logprobs": [{"token": t, "logprob": p} for t, p in tokens.items()]}]}


@pytest.mark.parametrize(
    ("reply", "odds"),
    [
        (completion("Yes."), SURE),
        (completion("**no**, it is"), -SURE),
        (completion("Nothing is clear"), math.nan),
        (completion(None, refusal="I cannot"), math.nan),
        (completion("Yes", logprobs=logprobs(Yes=-0.5, No=-2.0, The=-9)), 1.5),
        (completion("No", logprobs=logprobs(No=-0.1, The=-6.1)), -6.0),
        (completion("No", logprobs={"content": None}), -SURE),
        (Raw(200, "<html>"), math.nan),
        (Raw(200, {"choices": []}), math.nan),
    ],
)
def test_a_reply_becomes_log_odds(server, reply, odds):
    server.script = [reply]
    np.testing.assert_allclose(Endpoint(server.url, "m").logits(PHOTO, ["Is it?"]), [odds], rtol=1e-5)
    url = server.requests[0].body["messages"][0]["content"][0]["image_url"]["url"]
    assert read_photo(base64.b64decode(url.partition(",")[2])).width == 60


@pytest.mark.parametrize(
    "text", ['{"n": 2}', 'Sure!\n```json\n{"n": 2}\n```', '<think>{"n": 1}</think>{"n": 2}']
)
def test_json_is_found_and_validated(server, text):
    server.script = [text]
    assert Endpoint(server.url, "m").write(PHOTO, "Count.", SCHEMA) == {"n": 2}
    assert server.requests[0].body["response_format"]["json_schema"]["schema"] == SCHEMA


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (completion('{"n": "two"}'), "bad JSON"),
        (completion("two"), "bad JSON"),
        (completion('{"n": 2', "length"), "cut off"),
        (completion(None, refusal="No."), "refusal"),
        (completion("", "content_filter"), "refusal"),
        (Raw(400, "bad image"), "failed request"),
    ],
)
def test_unusable_replies_are_named_and_counted(server, reply, kind):
    server.script, model = [reply], Endpoint(server.url, "m")
    with pytest.raises(UnusableReply) as caught:
        model.write(PHOTO, "Count.", SCHEMA)
    assert caught.value.kind == kind
    assert model.usage.unusable == {kind: 1}


@pytest.mark.parametrize("key_env", [None, "MY_KEY"])
def test_nothing_ambient_is_sent(server, monkeypatch, key_env):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient\nAccept: ambient")
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    open_answerer("m", server.url, key_env).logits(PHOTO, ["Is it?"])
    headers = server.requests[0].headers
    assert "ambient" not in str(headers)
    assert not any(name.startswith("x-") for name in headers)
    assert headers.get("authorization") == (key_env and f"Bearer {KEY}")


def test_a_key_that_the_server_repeats_is_hidden(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server.script = [{"text": KEY}, Raw(401, f"wrong key {KEY}")]
    model = Endpoint(server.url, "m", "MY_KEY")
    assert model.write(PHOTO, "Say.", record(text={"type": "string"})) == {"text": "[key]"}
    with pytest.raises(EndpointError, match=r"401 \(wrong key \[key\]\)"):
        model.logits(PHOTO, ["Is it?"])


@pytest.mark.parametrize(
    ("url", "model", "key_env", "message"),
    [
        ("", "m", None, "no URL"),
        ("localhost:8000", "m", None, "no URL"),
        ("http://localhost:port/v1", "m", None, "no URL"),
        (f"http://me:{KEY}@localhost/v1", "m", None, "password"),
        (f"http://localhost/v1?key={KEY}", "m", None, "query"),
        ("http://localhost/v1", None, None, "name the model"),
        ("http://localhost/v1", "m", "UNSET_KEY", "UNSET_KEY is not set"),
        ("http://localhost/v1", "m", KEY, "is not set"),
        (None, None, "MY_KEY", "name its URL"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_key(url, model, key_env, message):
    with pytest.raises(ValueError, match=message) as caught:
        open_answerer(model, url, key_env)
    assert KEY not in str(caught.value)


def test_redirects_are_not_followed(server):
    server.script = [Raw(307, headers={"location": f"{server.url}/elsewhere"})]
    with pytest.raises(EndpointError, match="redirects"):
        Endpoint(server.url, "m").logits(PHOTO, ["Is it?"])
    assert len(server.requests) == 1


def test_retry_after_is_honoured(server):
    server.script = [Raw(429, headers={"retry-after": "1"}), Raw(503, headers={"retry-after": "0.01"})]
    assert Endpoint(server.url, "m").logits(PHOTO, ["Is it?"]) == [SURE]
    assert len(server.requests) == 3
    assert server.requests[1].time - server.requests[0].time >= 1


def test_rejected_settings_are_dropped_for_good(server):
    server.script = [Raw(400, "top_logprobs is unsupported"), Raw(400, "'max_tokens' is unsupported")]
    assert Endpoint(server.url, "m").logits(PHOTO, ["A?", "B?"]).tolist() == [SURE, SURE]
    assert [set(r.body) for r in server.requests[2:]] == [
        {"model", "messages", "temperature", "max_completion_tokens"}
    ] * 2


def test_a_server_that_always_fails_stops_the_run(server):
    server.answer = lambda _: Raw(400, "no such model")
    with pytest.raises(EndpointError, match=r"keeps failing .*no such model"):
        Endpoint(server.url, "m").logits(PHOTO, ["Is it?"] * 50)
    assert len(server.requests) < 10


def test_an_unreachable_server_is_one_line(monkeypatch):
    monkeypatch.setattr(endpoint, "RETRIES", 0)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(EndpointError, match="cannot be reached"):
            Endpoint(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "m").logits(PHOTO, ["Is it?"])


@pytest.mark.parametrize("cap", [{"max_tokens": 7500}, {"max_cost": 0.0075, "prices": (1, 1)}])
def test_the_cap_holds_with_requests_in_flight(server, cap):
    running, most, lock = set(), [], threading.Lock()

    def slowly(request):
        with lock:
            running.add(id(request))
            most.append(len(running))
        time.sleep(0.15)
        running.remove(id(request))
        return "Yes"

    server.answer, model = slowly, Endpoint(server.url, "m", workers=3, usage=Usage(**cap))
    with pytest.raises(CapReached):
        list(in_parallel(lambda _: model.logits(PHOTO, ["Is it?"]), range(20), model.workers))
    assert (model.usage.requests, model.usage.input_tokens, model.usage.output_tokens) == (7, 7000, 70)
    assert len(server.requests) == 7
    assert 1 < max(most) <= 3


@pytest.mark.parametrize(
    ("status", "said"), [(400, "Logprobs is not enabled"), (403, "You are not allowed to request logprobs")]
)
def test_a_refusal_of_logprobs_only_costs_the_probabilities(server, status, said):
    server.answer = lambda request: Raw(status, {"error": said}) if "logprobs" in request.body else "Yes"
    assert Endpoint(server.url, "m").logits(PHOTO, ["Is it?"]).tolist() == [SURE]


@pytest.mark.parametrize("can_stop", [True, False])
def test_a_thinking_model_answers(server, can_stop):
    def answer(request):
        has_room = (
            request.body.get("reasoning_effort") == "none" if can_stop else request.body["max_tokens"] > 999
        )
        return "<think>Hmm.</think> No" if has_room else completion("", "length")

    server.answer = answer
    assert Endpoint(server.url, "m").logits(PHOTO, ["A?", "B?"]).tolist() == [-SURE] * 2
    assert len(server.requests) == 3


def test_a_model_that_never_answers_stops_the_run_at_once(server):
    server.answer = lambda _: completion("", "length")
    with pytest.raises(EndpointError, match="reasoning effort"):
        Endpoint(server.url, "m", reasoning_effort="low").logits(PHOTO, ["Is it?"] * 40)
    assert [request.body["reasoning_effort"] for request in server.requests] == ["low"] * 2
