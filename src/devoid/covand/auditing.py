"""A second model judges a sample of pairs, and a page lets a person settle the disagreements."""

from __future__ import annotations

import base64
import hashlib
import json
import math
import os
import random
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from devoid.covand import journal as journals
from devoid.covand.journal import Journal
from devoid.covand.pairs import Pair, read_pairs
from devoid.covand.regions import marked, read_sized
from devoid.detection.verification import WIDE_MARGIN, widened
from devoid.media import Photo, jpeg_bytes
from devoid.models.answering import Answerer, UnusableReply, record
from devoid.models.local_answerer import LocalAnswerer
from devoid.system import in_parallel, write_atomically

_VERDICT = record(reason={"type": "string"}, present={"type": "boolean"})


@dataclass(frozen=True)
class Verdict:
    """Whether the judge sees the attribute that one caption denies. `present` is None without an answer."""

    pair: str
    side: str
    caption: str
    attribute: str
    present: bool | None
    reason: str

    @property
    def agrees(self) -> bool:
        """A negative caption is valid if its attribute is present, and a positive one if it is absent."""
        return self.present is (self.side == "negative")


@dataclass(frozen=True)
class Audit:
    """A judge that labelled the pairs is not `independent`: then the person settles every caption."""

    judge: str
    independent: bool
    pairs: int
    verdicts: list[Verdict]
    page: Path

    @property
    def disputed(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not (self.independent and verdict.agrees)]


def audit(
    folder: str | os.PathLike,
    judge: Answerer,
    sample: int = 100,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Audit:
    """Judge a seeded sample, and write audit.jsonl and audit.html into the data set's folder."""
    pairs, folder = read_pairs(folder), Path(folder).expanduser()
    if not pairs:
        raise ValueError(f"{folder}: there are no pairs to audit")
    folder = folder.parent if folder.is_file() else folder
    pairs = random.Random(seed).sample(pairs, min(sample, len(pairs)))
    verdicts: list[Verdict] = []
    with closing(Journal(folder / journals.NAME)) as journal:
        for both in in_parallel(lambda pair: _judged(pair, judge, journal), pairs, judge.workers):
            verdicts += both
            if progress:
                progress(len(verdicts) // 2, len(pairs))
    labellers = {_family(name) for pair in pairs for name in pair.model.split(" with ")}
    result = Audit(
        judge.name, _family(judge.name) not in labellers, len(pairs), verdicts, folder / "audit.html"
    )
    rows = (vars(verdict) | {"agrees": verdict.agrees, "judge": judge.name} for verdict in verdicts)
    write_atomically(folder / "audit.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())
    write_atomically(result.page, _page(result, pairs).encode())
    return result


def _family(name: str) -> str:
    return name.rstrip("/").rpartition("/")[2].partition("@")[0].lower()


def _picture(pair: Pair) -> Photo:
    return marked(read_sized(pair.photo, pair.width, pair.height), pair.box)


def _judged(pair: Pair, judge: Answerer, journal: Journal) -> list[Verdict]:
    """The judge is asked about each attribute alone: it sees no caption, and so no negation and no label."""
    sides = {
        "positive": (pair.positive_caption, pair.positive_attribute),
        "negative": (pair.negative_caption, pair.negative_attribute),
    }
    asked = [
        f"Look at the {pair.phrase} in the red box. Does this apply to it: {a}?" for _, a in sides.values()
    ]
    key = ["audit", judge.name, hashlib.sha256(pair.photo.read_bytes()).hexdigest(), pair.box]
    answers: list[tuple[bool | None, str]] = []
    if isinstance(judge, LocalAnswerer):  # small models cannot write JSON
        box = widened(np.array(pair.box), WIDE_MARGIN)
        logits = journal.numbers(key, asked, lambda new: judge.logits(_picture(pair).crop(box), new))
        answers = [(z > 0, f"{0.5 + math.tanh(z / 2) / 2:.0%} likely to be present") for z in logits]
    else:
        for question in asked:
            prompt = f"{question} Give a short reason, and then whether it is visibly present."
            answers.append(_written(pair, prompt, judge, journal, key))
    return [
        Verdict(pair.id, side, *words, *answer)
        for (side, words), answer in zip(sides.items(), answers, strict=True)
    ]


def _written(
    pair: Pair, prompt: str, judge: Answerer, journal: Journal, key: object
) -> tuple[bool | None, str]:
    try:
        reply = journal.reply([key, prompt], lambda: judge.write(_picture(pair), prompt, _VERDICT))
    except UnusableReply as error:
        return None, error.kind
    return reply["present"], reply["reason"]


def _page(result: Audit, pairs: Sequence[Pair]) -> str:
    shown = {verdict.pair for verdict in result.disputed}
    cases = [vars(verdict) for verdict in result.disputed]
    data = {
        "key": hashlib.sha256(json.dumps(cases).encode()).hexdigest(),
        "judge": result.judge,
        "independent": result.independent,
        "pairs": result.pairs,
        "cases": cases,
        "pictures": {
            pair.id: base64.b64encode(jpeg_bytes(_picture(pair), 640)).decode()
            for pair in pairs
            if pair.id in shown
        },
    }
    template = (files("devoid.covand") / "audit.html").read_text(encoding="utf-8")
    return template.replace("__DATA__", json.dumps(data).replace("<", "\\u003c"))
