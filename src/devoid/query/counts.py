"""How many: "two dogs", "at least 3 people", "no more than one car", "a pair of swans"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from . import lexicon as lex
from .reading import Query, leaves, rewritten
from .tagging import is_plural
from .tree import Concept, Condition, Count, Node, Span

_BOUNDS = {  # the least and the most, as offsets from the number
    r"at least|no (?:fewer|less) than|not (?:fewer|less) than|a minimum of|minimum|>=|≥": (0, None),
    r"at most|no more than|not more than|up to|a maximum of|maximum|max|<=|≤": (None, 0),
    r"more than|>": (1, None),
    r"(?:fewer|less) than|<": (None, -1),
    r"exactly|precisely|just|only": (0, 0),
}
_NUMBER = rf"(?:{'|'.join(lex.CARDINALS)}|\d\d?)"
_COUNT = re.compile(
    rf"(?<![\w.,:/#'-])(?P<before>{'|'.join(_BOUNDS).replace(' ', '[ ]+')}|between)?\s*"
    rf"(?P<number>{_NUMBER}|a\s+single|a\s+pair\s+of)"
    rf"(?:(?P<after>\s+or\s+(?:more|fewer|less)|\+)"
    rf"|(?P<range>(?:\s+(?:to|or|and)\s+|-)(?P<upper>{_NUMBER})))?"
    r"(?=\s+(?P<next>[a-z]+))",
    re.IGNORECASE,
)
_HINT = re.compile(rf"\b(?:{_NUMBER}|single|pair)\b", re.IGNORECASE)


class Counted(NamedTuple):
    least: int
    most: int | None
    span: Span  # up to the noun phrase
    qualifiers: list[Span]  # its words other than the number
    number: str


def find_counts(text: str) -> list[Counted]:
    found = []
    for match in _COUNT.finditer(re.sub(r"\s", " ", text)) if _HINT.search(text) else ():
        number, before = (
            " ".join(match["number"].lower().split()),
            " ".join((match["before"] or "").lower().split()),
        )
        earlier = text[: match.start()].lower().split()[-1:]
        if match["next"].lower() in lex.NOT_COUNTED or (
            earlier and earlier[0] in lex.NOT_COUNTING and not before
        ):
            continue
        value = {"a single": 1, "a pair of": 2}.get(number) or _value(number)
        if not value and not match["range"]:
            continue
        low, high = next(
            (offsets for words, offsets in _BOUNDS.items() if re.fullmatch(words, before)), (0, 0)
        )
        least, most = (0 if low is None else value + low), (None if high is None else value + high)
        if match["after"]:
            least, most = (0, value) if match["after"].lower().endswith(("fewer", "less")) else (value, None)
        elif match["range"]:
            least, most = sorted([value, _value(match["upper"].lower())])
        qualifiers = [Span(*match.span(part)) for part in ("before", "after", "range") if match[part]]
        start = match.start("before" if match["before"] else "number")
        found.append(Counted(least, most, Span(start, match.start("next")), qualifiers, number))
    return found


def _value(number: str) -> int:
    return int(number) if number.isdigit() else lex.CARDINALS.index(number) + 1


def with_counts(query: Query, counts: Sequence[Counted]) -> Query:
    """Give each count to the part of the query that starts with it."""
    denied = {leaf.span for leaf, wanted in leaves(query.tree) if not wanted}

    def counted(leaf: Node) -> Node:
        if not isinstance(leaf, Concept | Condition) or leaf.kind in ("style", "state"):
            return leaf
        own = next((each for each in counts if each.span.start <= leaf.span.start <= each.span.end), None)
        words = leaf.text if isinstance(leaf, Concept) else leaf.target
        noun = re.sub(rf"^(?:{_NUMBER}|single|pair of) ", "", words)
        if own is None or not _names_things(own, noun, is_caption=leaf.kind == "caption"):
            return leaf
        if own.most == 1 and not own.qualifiers and leaf.span in denied:  # "without a single car"
            return leaf
        count = Count(own.least, own.most, noun, is_a_limit=bool(own.qualifiers))
        shown = f"{count} {noun}" if own.qualifiers or noun == words else words
        if isinstance(leaf, Condition):
            return replace(leaf, target=shown, count=count)
        return replace(leaf, text=shown, count=count)

    return rewritten(query, counted) if counts else query


def _names_things(count: Counted, noun: str, is_caption: bool) -> bool:
    """Not so in "a two storey house", "a pair of shoes" or "a 40 bus"."""
    words = noun.split(" of ")[0].split()
    if count.number == "a pair of" and (words[-1] in lex.PAIRED or words[-1] in lex.CLOTHES):
        return False
    return (
        bool(count.qualifiers)
        or count.most == 1
        or any(map(is_plural, words[:4] if is_caption else words[-1:]))
    )
