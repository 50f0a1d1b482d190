"""A model behind an OpenAI-compatible URL that the user named."""

from __future__ import annotations

import base64
import ipaddress
import logging
import math
import os
import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from devoid.media import Photo, jpeg_bytes
from devoid.models.answering import YES_OR_NO, Schema, UnusableReply, record, validated, with_schema
from devoid.models.downloading import ModelError
from devoid.system import require

SURE = 3.0  # the logit of a bare "yes", from a server that gives no probabilities
PICTURE_TOKENS = 1200  # a guess, until the server has reported a count
RETRIES = 5
TIMEOUT = 180.0
_LONGEST_SIDE = 1024
_FAILURES_IN_A_ROW = 8
_HEADERS = {"accept": "application/json", "content-type": "application/json", "user-agent": "devoid"}
_OPTIONAL = ("logprobs", "temperature", "response_format", "max_tokens", "reasoning_effort")
_ROOM_TO_THINK = 2000  # tokens

log = logging.getLogger("devoid")


class EndpointError(ModelError):
    """A fault that every further request would meet too."""


class CapReached(EndpointError):
    """The next request might cost more than is left."""


@dataclass
class Usage:
    """What has been spent, and the most that may be. `prices` are for a million input and output tokens."""

    max_tokens: int | None = None
    max_cost: float | None = None
    prices: tuple[float, float] = (0.0, 0.0)
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    unusable: Counter[str] = field(default_factory=Counter)

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.prices[0] + output_tokens * self.prices[1]) / 1e6

    @property
    def cost(self) -> float:
        return self.price(self.input_tokens, self.output_tokens)

    def allows(self, input_tokens: int, output_tokens: int) -> bool:
        tokens = self.input_tokens + input_tokens, self.output_tokens + output_tokens
        return (self.max_tokens is None or sum(tokens) <= self.max_tokens) and (
            self.max_cost is None or self.price(*tokens) <= self.max_cost
        )


class Endpoint:
    """Threads may share it. The `openai` client retries, waiting as long as Retry-After asks."""

    def __init__(
        self,
        url: str,
        model: str | None,
        key_env: str | None = None,
        workers: int = 4,
        usage: Usage | None = None,
        reasoning_effort: str | None = None,
    ) -> None:
        self.url, local = _checked(url)
        if not model:
            raise EndpointError(f"{self.url}: name the model that this endpoint should run")
        self.name, self.workers, self.usage = model, workers, usage or Usage()
        way = " (on this machine)" if local else ", unencrypted" * self.url.startswith("http:")
        self.notice: str | None = f"Photos will be sent to {model} at {self.url}{way}."
        key = _key(key_env)

        def only_what_was_asked(request: Any) -> None:
            # The client adds keys and headers from OPENAI_* variables, and describes the machine.
            request.headers.clear()
            request.headers.update(_HEADERS)
            request.headers.update(
                {"host": request.url.netloc.decode(), "content-length": str(len(request.content))}
            )
            if key:
                request.headers["authorization"] = f"Bearer {key}"

        self._hidden = lambda text: text.replace(key, "[key]") if key else text
        self._openai = require("openai", "endpoint")
        require("jsonschema", "endpoint")
        http = self._openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not local, event_hooks={"request": [only_what_was_asked]}
        )
        self._client = self._openai.OpenAI(
            base_url=self.url, api_key="unused", http_client=http, max_retries=RETRIES, timeout=TIMEOUT
        )
        self._turn = threading.Condition()
        self._running: list[tuple[int, int]] = []  # the most that each request in flight may use
        self._picture: int | None = None
        self._rejected: set[str] = set()
        self._failures, self._effort, self._thinks = 0, reasoning_effort, False

    def logits(self, photo: Photo, questions: Sequence[str], together: bool = False) -> np.ndarray:
        if not together or len(questions) < 2:
            return np.array([self._yes(photo, question) for question in questions], np.float32)
        names = [str(number) for number in range(1, len(questions) + 1)]
        lines = "\n".join(f"{name}. {question}" for name, question in zip(names, questions, strict=True))
        prompt = f"Answer each question about the picture: true for yes, false for no.\n{lines}"
        try:
            schema = record(**{name: {"type": "boolean"} for name in names})
            reply = self.write(photo, prompt, schema, 50 + 12 * len(names))
        except UnusableReply:
            return np.full(len(names), np.nan, np.float32)
        return np.array([SURE if reply[name] else -SURE for name in names], np.float32)

    def write(self, photo: Photo, prompt: str, schema: Schema, limit: int = 600) -> Any:
        form = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}
        try:
            text, choice = self._ask(photo, with_schema(prompt, schema), limit, response_format=form)
            if choice.get("finish_reason") == "length":
                raise UnusableReply("cut off")
            return validated(text, schema)
        except UnusableReply as error:
            self._count(error)
            raise

    def _yes(self, photo: Photo, question: str) -> float:
        try:
            text, choice = self._ask(photo, question + YES_OR_NO, 16, logprobs=True)
            if not (word := re.match(r"\W*(yes|no)\b", text, re.IGNORECASE)):
                raise UnusableReply("neither yes nor no")
        except UnusableReply as error:
            self._count(error)
            return math.nan
        logits = _from_logprobs(choice)
        return logits if math.isfinite(logits) else SURE if word[1].lower() == "yes" else -SURE

    def _count(self, error: UnusableReply) -> None:
        with self._turn:
            if not self.usage.unusable[error.kind]:
                log.warning("%s gave a reply that cannot be used (%s).", self.name, error)
            self.usage.unusable[error.kind] += 1

    def _ask(self, photo: Photo, text: str, limit: int, **options: Any) -> tuple[str, dict[str, Any]]:
        """A model that spends all its tokens on thought is asked not to think, and given room if it must."""
        while True:
            thinks = self._thinks
            effort = self._effort or ("none" if thinks else None)
            more = {"reasoning_effort": effort} if effort else {}
            reply, choice = self._complete(photo, text, limit + _ROOM_TO_THINK * thinks, **options, **more)
            if reply := re.sub(r"(?s)^<think>.*?(</think>|$)", "", reply).strip():
                return reply, choice
            if choice.get("finish_reason") != "length":
                return reply, choice
            if thinks:
                raise EndpointError(
                    f"{self.name} thinks until its tokens run out, and answers nothing; "
                    "give a lower reasoning effort, or name a model that does not think"
                )
            self._thinks = True

    def _complete(self, photo: Photo, text: str, limit: int, **options: Any) -> tuple[str, dict[str, Any]]:
        """One completion, counted and kept within the cap."""
        text = text.encode(errors="replace").decode()
        with self._turn:
            while True:
                most = (self._picture or PICTURE_TOKENS) + len(text) // 3, limit
                # The first request goes alone: it shows what a picture costs, and whether the settings work.
                alone = not self._running
                if (alone or self._picture) and self.usage.allows(*np.sum([most, *self._running], 0)):
                    break
                if alone:
                    raise CapReached("the spending cap is reached; raise it to go on")
                self._turn.wait()
            self._running.append(most)
        try:
            reply = self._post(photo, text, {"max_tokens": limit, "temperature": 0, **options})
            self._spend(reply.get("usage"), most, len(text))
        finally:
            with self._turn:
                self._running.remove(most)
                self._turn.notify_all()
        try:
            choice = reply["choices"][0]
            if choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter":
                raise UnusableReply("refusal")
            return self._hidden((choice["message"].get("content") or "").strip()), choice
        except (LookupError, TypeError, AttributeError):
            raise self._failed("the reply is no chat completion") from None

    def _spend(self, reported: Any, most: tuple[int, int], characters: int) -> None:
        """A server that reports no counts is charged the most that the request could have used."""
        counts = reported if isinstance(reported, dict) else {}
        used = [counts.get("prompt_tokens"), counts.get("completion_tokens")]
        sent, written = (n if isinstance(n, int) and n > 0 else m for n, m in zip(used, most, strict=True))
        with self._turn:
            self.usage.requests += 1
            self.usage.input_tokens += sent
            self.usage.output_tokens += written
            self._picture = max(self._picture or 1, sent - characters // 3)

    def _post(self, photo: Photo, text: str, options: dict[str, Any]) -> dict[str, Any]:
        picture = "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(photo, _LONGEST_SIDE)).decode()
        content = [{"type": "image_url", "image_url": {"url": picture}}, {"type": "text", "text": text}]
        while True:
            sent = {name: value for name, value in options.items() if name not in self._rejected}
            more = {"top_logprobs": 10} if "logprobs" in sent else {}
            more |= {} if "max_tokens" in sent else {"max_completion_tokens": options["max_tokens"]}
            body = {"model": self.name, "messages": [{"role": "user", "content": content}], **sent, **more}
            try:
                reply = self._client.post("/chat/completions", body=body, cast_to=object)
            except self._openai.APIStatusError as error:
                status, said = error.status_code, " ".join(self._hidden(error.response.text).split())
                if status in (400, 403, 422) and (
                    named := {n for n in _OPTIONAL if n in sent and n in said.lower()}
                ):
                    self._rejected |= named  # servers differ in the settings that they take
                    continue
                if 300 <= status < 400:
                    raise EndpointError(
                        f"{self.url} redirects, and photos go only where you said; name the final URL"
                    ) from None
                if advice := _ADVICE.get(status):
                    raise EndpointError(f"{self.url} answered {status} ({said[:200]}); {advice}") from None
                raise self._failed(f"status {status}, {said[:200]}") from None
            except self._openai.APITimeoutError:
                raise self._failed(f"no reply in {TIMEOUT:g} s") from None
            except self._openai.APIConnectionError:
                raise EndpointError(f"{self.url} cannot be reached; check the URL and the server") from None
            except (ValueError, RecursionError):
                reply = None
            if not isinstance(reply, dict) or "choices" not in reply:
                raise self._failed("the reply is no chat completion")
            self._failures = 0
            return reply

    def _failed(self, detail: str) -> ValueError:
        with self._turn:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                return EndpointError(f"{self.url} keeps failing ({detail}); check the server and run again")
        return UnusableReply("failed request", detail)


_ADVICE = {
    401: "check the key and the name of its variable",
    402: "check the account",
    403: "check that the key may use this model",
    404: "check the model's name and the URL, which usually ends in /v1",
    405: "check the URL, which usually ends in /v1",
    429: "it is still busy or out of quota, so run again later",
}


def _from_logprobs(choice: dict[str, Any]) -> float:
    """log P(yes) - log P(no) at the first token. An unlisted answer is as rare as the last listed."""
    try:
        top = [
            (each["token"].strip().lower(), float(each["logprob"]))
            for each in choice["logprobs"]["content"][0]["top_logprobs"]
        ]
        floor = min(logprob for _, logprob in top)
    except (LookupError, TypeError, ValueError, AttributeError):
        return math.nan
    yes, no = ([logprob for token, logprob in top if token == word] for word in ("yes", "no"))
    if len(top) < 2 or not (yes or no):
        return math.nan
    return float(np.clip(np.logaddexp.reduce(yes or [floor]) - np.logaddexp.reduce(no or [floor]), -20, 20))


def _checked(url: str) -> tuple[str, bool]:
    """The base URL, and whether it is this machine. A bad one is not repeated, since it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.strip().isprintable():
        raise EndpointError("the endpoint is no URL; write it like http://localhost:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise EndpointError(
            "the endpoint's URL holds a password or a query; put the key in a variable instead"
        )
    try:
        local = ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        local = parts.hostname == "localhost"
    return parts.geturl().rstrip("/").removesuffix("/chat/completions"), local


def _key(variable: str | None) -> str:
    if not variable:
        return ""
    # A key pasted in place of its variable's name must not be printed.
    shown = variable if re.fullmatch(r"[A-Z_]{1,30}[0-9]?", variable) else "that you named"
    if not (key := os.environ.get(variable, "").strip()):
        raise EndpointError(f"the variable {shown} is not set; export the key in it, and pass only its name")
    if not (key.isascii() and key.isprintable()):
        raise EndpointError(f"the variable {shown} holds characters that no key has; export it again")
    return key
