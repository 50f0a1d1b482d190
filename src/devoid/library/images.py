"""Answers for images that are in no folder."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from devoid.encoding import ModelPair
from devoid.index.records import Record, batches, stored_facts
from devoid.media import digest_of, each_image
from devoid.query import Query, as_query
from devoid.scoring import Answer
from devoid.system import in_parallel

_loaded = lru_cache(maxsize=1)(ModelPair)


def judge(
    images: Iterable[Any],
    text: str | Query,
    model: str | Path | None = None,
    detector: str | Path | None = None,
) -> list[Answer]:
    """For each image, the answer that a library would give for its file. Nothing is stored.

    An image is a path, bytes, a file object, a Pillow image, an array or a tensor. The models stay loaded.
    """
    models = _loaded(model, detector)
    models.download()
    scorer = models.scorer([as_query(text)])

    def answer(image: Any) -> Answer:
        if hasattr(image, "read"):
            image = image.read() if not image.seekable() or image.seek(0) == 0 else b""
        record = Record(facts=stored_facts(image) if scorer.needs_facts else None)
        record = replace(record, digest=digest_of(image) if scorer.lessons.said else None)
        record = record.with_content(models, image)  # rounded, as an index would hold it
        ((_, evidence),) = batches([record])
        return scorer(evidence, boxes=1)[0].at(0, (record.width, record.height))

    return list(in_parallel(answer, each_image(images)))
