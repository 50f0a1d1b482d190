"""An OpenAI-compatible server on loopback, whose replies a test scripts."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest


@dataclass
class Request:
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][0]["content"][1]["text"]


@dataclass
class Raw:
    status: int
    body: Any = ""
    headers: dict = field(default_factory=dict)


def completion(content, finish="stop", refusal=None, **choice):
    content = content if content is None or isinstance(content, str) else json.dumps(content)
    choice |= {"message": {"role": "assistant", "content": content, "refusal": refusal}}
    usage = {"prompt_tokens": 1000, "completion_tokens": 10}
    return Raw(200, {"choices": [{"index": 0, "finish_reason": finish, **choice}], "usage": usage})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(
            {name.lower(): value for name, value in self.headers.items()}, body, time.monotonic()
        )
        self.server.requests.append(request)
        reply = self.server.script.pop(0) if self.server.script else self.server.answer(request)
        reply = reply if isinstance(reply, Raw) else completion(reply)
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Replies with `script` in turn, and then with `answer(request)`. `requests` holds what came."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.script, mock.answer = [], [], lambda _: "Yes."
        mock.url = f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()
