"""Choose the vision-language model that answers questions."""

import os

from devoid.models.answering import Answerer
from devoid.models.downloading import ModelError


def open_answerer(
    model: str | os.PathLike | None = None,
    url: str | None = None,
    key_env: str | None = None,
    reasoning_effort: str | None = None,
) -> Answerer:
    """A local transformers model or, with `url`, a model on an OpenAI-compatible server."""
    if url is not None:
        from devoid.models.endpoint import Endpoint

        return Endpoint(url, str(model) if model else None, key_env, reasoning_effort=reasoning_effort)
    if key_env or reasoning_effort:
        raise ModelError("a key or a reasoning effort is only for an endpoint; name its URL too")
    from devoid.models.local_answerer import LocalAnswerer

    return LocalAnswerer(model)
