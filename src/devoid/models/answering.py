"""Questions about a picture: the one interface to a vision-language model, here or behind a URL."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from devoid.media import Photo

ANSWER_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
YES_OR_NO = " Answer yes or no."

Schema = dict[str, Any]


class UnusableReply(ValueError):
    """One reply that cannot be used. `kind` is refusal, cut off, bad JSON or failed request."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(f"{kind}: {detail}" if detail else kind)
        self.kind, self.detail = kind, detail


class Answerer(Protocol):
    name: str
    notice: str | None  # where pictures go, unless they stay in this process
    workers: int  # how many threads may usefully ask at once

    def logits(self, photo: Photo, questions: Sequence[str], together: bool = False) -> np.ndarray:
        """The logit of yes for each question, NaN without an answer. `together`: in one request."""

    def write(self, photo: Photo, prompt: str, schema: Schema, limit: int = 600) -> Any:
        """A JSON reply of at most `limit` tokens that fits the schema. Raises `UnusableReply`."""


def record(**fields: Schema) -> Schema:
    """The schema of an object with exactly these fields, in the form that strict servers accept."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def listed(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def with_schema(prompt: str, schema: Schema) -> str:
    """Some servers ignore `response_format`, so the prompt spells the schema out as well."""
    return f"{prompt}\n\nReply with one JSON object of this schema, and nothing else:\n{json.dumps(schema)}"


def validated(reply: str, schema: Schema) -> Any:
    """The reply's JSON object, which may stand in a code fence or after a preamble."""
    from devoid.system import require

    jsonschema = require("jsonschema", "endpoint")
    reply = re.sub(r"(?s)^.*</think>", "", reply)
    try:
        value = json.JSONDecoder().raw_decode(reply, max(reply.find("{"), 0))[0]
        jsonschema.validate(value, schema)
    except (ValueError, RecursionError, jsonschema.ValidationError) as error:
        raise UnusableReply("bad JSON", str(error).partition("\n")[0][:200]) from None
    return value
