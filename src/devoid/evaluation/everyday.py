"""Everyday wording: what a search lists and what a filter keeps, at their defaults, against labels."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from devoid import vocabulary
from devoid.calibration.labelled import read_coco_captions
from devoid.calibration.things import mentions
from devoid.datasets import Shares
from devoid.datasets.tables import read_table
from devoid.evaluation.methods import columns
from devoid.evaluation.results import Result, mean
from devoid.library import Library
from devoid.system import Progress

PLAIN_TO_SEE = 0.01  # of a photo; a filter that keeps a thing of this size has missed it
_TOP, _FEWEST, _MOST_PAIRS = 5, 8, 80


class Wording(NamedTuple):
    """A text, and the labels that make a photo right: one from each list. With none, no photo is right."""

    group: str
    text: str
    labels: Sequence[Sequence[str]]


def read_wordings(path: str | os.PathLike, shares: Shares) -> list[Wording]:
    """A table of `group`, `text` and `labels`, where "a|b" is either label and "a&b" is both."""
    wordings = []
    for row in read_table(path, ["group", "text", "labels"]):
        needed = [
            [label.strip() for label in each.split("|")] for each in row["labels"].split("&") if each.strip()
        ]
        if unknown := {label for each in needed for label in each} - set(shares.by_label):
            raise row.error(f"no photo is labelled {min(unknown)!r}; write it as the labels do")
        wordings.append(Wording(row.text("group"), row.text("text"), needed))
    return wordings


def derive_wordings(shares: Shares) -> list[Wording]:
    """Each label by its own name, and "A with B" for labels that often go together."""
    names = [Wording("names", label, [[label]]) for label, share in shares.by_label.items() if share.any()]
    return names + [Wording("phrases", f"{a} with {b}", [[a], [b]]) for a, b in _pairs(shares)]


def _pairs(shares: Shares) -> list[tuple[str, str]]:
    """A prominent label, and another that is with it in a quarter of its photos, but not in all."""
    pairs = []
    for a, share in shares.by_label.items():
        for b, other in shares.by_label.items():
            beside = other[share >= 3 * PLAIN_TO_SEE] > 0
            if beside.sum() >= max(_FEWEST, len(beside) / 4) and (~beside).sum() >= _FEWEST:
                pairs.append((a, b))
    return pairs[:: len(pairs) // _MOST_PAIRS + 1]


def everyday(
    library: Library,
    shares: Shares,
    wordings: Sequence[Wording],
    captions: str | os.PathLike | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    indexed = library.paths
    paths = [indexed[column] for column in columns(library, shares.files)]
    figures: dict[tuple[str, str, str], list[float]] = defaultdict(list)

    rows = {path: row for row, path in enumerate(paths)}

    def first(text: str, method: str = "logic") -> list[int]:
        """The first five labelled photos that a search lists."""
        listed = library.search(text, _TOP + len(indexed) - len(rows), method)
        return [rows[match.path] for match in listed if match.path in rows][:_TOP]

    for done, wording in enumerate(wordings, 1):
        for metric, value in _of_wording(library, paths, shares, wording):
            figures["logic", wording.group, metric].append(value)
        if progress:
            progress(done, len(wordings))
    for a, b in _pairs(shares):
        top, unwanted = first(f"{a} without {b}"), shares.by_label[b] > 0
        right = (shares.by_label[a] >= PLAIN_TO_SEE) & ~unwanted
        figures["logic", "exclusion", "right"].append(right[top].sum() / _TOP)
        figures["logic", "exclusion", "leak"] += unwanted[top].tolist()
    said: Mapping[Path, Sequence[str]] = read_coco_captions(captions, library.path) if captions else {}
    for noun, count in mentions([said.get(file, []) for file in shares.files]).items():
        if (count >= 2).sum() >= _TOP and vocabulary.meaning(noun).basic != "person":
            for method in ("logic", "plain"):
                figures[method, "subjects", "right"].append((count > 0)[first(noun, method)].sum() / _TOP)
    return [mean(*key, values) for key, values in figures.items() if values]


def _of_wording(
    library: Library, paths: list[Path], shares: Shares, wording: Wording
) -> Iterator[tuple[str, float]]:
    answers = library.judge(wording.text, paths, boxes=False)
    listed = np.array([bool(answer.matches) for answer in answers])
    if not wording.labels:
        yield "answered none", not listed.any()
        return
    share = np.min([np.max([shares.by_label[label] for label in each], 0) for each in wording.labels], 0)
    clear, there = shares.is_clear(share), share > 0
    yield "F1", 2 * (listed & there & clear).sum() / max(listed[clear].sum() + there[clear].sum(), 1)
    if len(wording.labels) == 1:
        kept = np.array([answer.verdict == "no" for answer in answers])  # which "no X" turns into a yes
        for metric, photos in (("missed", share >= PLAIN_TO_SEE), ("clean kept", ~there)):
            if photos.any():
                yield metric, kept[photos].mean()
