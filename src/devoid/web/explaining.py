"""Why a photo is listed: how the query was read, each concept's probability, and where it was seen."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from devoid.detection import Detections
from devoid.library import Library
from devoid.library.ranking import Scorer
from devoid.library.snapshot import Snapshot
from devoid.query import And, Concept, Condition, Query, Subject, parse
from devoid.query.reading import leaves, name, walk
from devoid.scoring import logic
from devoid.web.schema import Box, Item, Part, Reading, Reason

_BOXED_THINGS = 12


def reading(query: Query) -> Reading:
    roles = {mark.span.start: mark.role for mark in query.marks}
    edges = sorted({0, len(query.text), *(edge for mark in query.marks for edge in mark.span)})
    return Reading(
        text=query.text,
        description=query.describe(),
        wanted=list(query.wanted),
        unwanted=list(query.unwanted),
        parts=[Part(text=query.text[a:b], role=roles.get(a), start=a, end=b) for a, b in pairwise(edges)],
    )


def reasons(query: Query, probabilities: Mapping[str, float]) -> list[Reason]:
    """The wanted concepts first. A condition goes by its link and target, such as "wearing hat"."""
    trees = [query.tree, *filter(None, [query.instance])]
    denied = [leaf for tree in trees for leaf, wanted in leaves(tree) if not wanted]
    unwanted = {*map(name, denied), *(f"{c.link} {c.target}" for c in denied if isinstance(c, Condition))}
    listed = [Reason(name=n, wanted=n not in unwanted, probability=p) for n, p in probabilities.items()]
    return sorted(listed, key=lambda reason: not reason.wanted)


def judge(library: Library, held: Snapshot, query: Query, items: Mapping[int, Item]) -> None:
    """Give items what `logic` makes of their files, whichever method listed them."""
    if not items or not calibrated(library, held):
        return
    scorer = Scorer(held, library.observer, [query.tree])
    odds = scorer.odds(np.array(list(items)))
    shown = logic.reasons(query.tree, odds, scorer.numbers)
    plausible = logic.plausibility(query.tree, odds, scorer.numbers)
    for place, item in enumerate(items.values()):
        item.reasons = reasons(query, {concept: float(p[place]) for concept, p in shown.items()})
        item.fits = bool(plausible[place] > 0.5)


def calibrated(library: Library, held: Snapshot) -> bool:
    return bool(len(held)) and library.observer.calibration(bool(held.has_regions.any())).fitted


def boxes(found: Detections, label: str, wanted: bool, with_probability: bool) -> list[Box]:
    return [
        Box(
            name=label, wanted=wanted, xyxy=xyxy, probability=p if with_probability else None, time=found.time
        )
        for xyxy, p in zip(found.xyxy.tolist(), found.confidence.tolist(), strict=True)
    ]


def sightings(library: Library, held: Snapshot, query: Query, file: int) -> list[Box]:
    """Where the wanted and the unwanted things are in one file."""
    if not held.has_regions[file]:
        return []
    things, with_probability = list(dict.fromkeys(_things(query))), calibrated(library, held)
    return [
        box
        for label, wanted, subject in things[:_BOXED_THINGS]
        for found in library.detect(replace(query, instance=subject), paths=[held.path(file)]).values()
        for box in boxes(found, label, wanted, with_probability)
    ]


def _things(query: Query) -> Iterator[tuple[str, bool, Subject]]:
    """What to box: a label, whether it is wanted, and what the detector is asked. A style has no place."""
    main = query.instance
    if main:
        yield main.noun, True, main
    for leaf, wanted in leaves(query.tree):
        if isinstance(leaf, Concept) and leaf.kind == "caption":
            subject = parse(leaf.text).instance
        elif leaf.kind in ("style", "state"):
            continue
        else:
            subject = Subject(name(leaf), Concept(name(leaf), leaf.span), And(()), bound=False)
        if subject and not (wanted and main and subject.noun in main.noun.split(" or ")):
            yield subject.noun if wanted else name(leaf), wanted, subject
    # An unwanted state is seen on the subjects that are in it.
    for node in walk(query.tree):
        if isinstance(node, Subject):
            for leaf, wanted in leaves(node.conditions):
                if isinstance(leaf, Condition) and leaf.kind == "state" and not wanted:
                    yield leaf.target, False, replace(node, conditions=leaf)
