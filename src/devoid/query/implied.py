"""Absence that a word implies: "an empty street", "a cat alone", "only trees", "a cup and nothing else"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from . import lexicon as lex
from .phrases import Predicate, concept, state
from .reading import Mark, Query, leaves, rewritten
from .subjects import all_of, operands
from .tree import Concept, Count, Node, Not, Span, Subject

ANYTHING_ELSE = "anything else"  # what that is depends on what the wanted things mean
_OPENING = r"^\W*(?:(?:a |an )?(?:photo|picture|image)s? (?:of|with|showing) )?"
_WORDS = {
    "empty": r"(?<![\w-])((?:(?:that|which) )?(?:(?:is|are) )?(?:completely |totally )?"
    r"(?:empty|vacant))(?![\w-]| of\b)",
    "alone": r"(?<![\w-])((?:all )?alone|(?:all )?by (?:it|him|her|one)self|on (?:its|his|her) own"
    r"|lone|solitary)(?![\w-])",
    "only": rf"{_OPENING}(only|nothing but|nothing except)(?= \w)"
    r"|(?<=\w)(,? only|(?:,? and|,? with|,) (?:nothing|nobody|no one) else)\W*$",
}
_PATTERNS = {kind: re.compile(words.replace(" ", r"\s+"), re.IGNORECASE) for kind, words in _WORDS.items()}
_QUALIFIED = re.compile(r"(?:\b(?:not|never|half|almost|nearly)|n't)\s+$", re.IGNORECASE)
_HINT = re.compile(r"empty|vacant|lone|self|own|solitary|only|nothing|else", re.IGNORECASE)


class Implied(NamedTuple):
    kind: str
    span: Span

    def applies_to(self, query: Query) -> bool:
        """Only of the subject. "A man in an empty street" has nothing against that man."""
        if query.instance is None or any(
            n.scope.start <= self.span.end <= n.scope.end for n in query.negations
        ):
            return False
        if self.kind == "only":
            return all(leaf.kind != "caption" for leaf, _ in leaves(query.tree))
        before = query.text[: self.span.start].lower()
        others = re.search(
            r"\b(?:in|on|at|with|of|near|by|and|beside|down|through|no|not|without)\b",
            before.split(" of ")[-1],
        )
        return self.kind == "alone" or not others


def find_implied(text: str) -> list[Implied]:
    matches = (
        [(kind, pattern.search(text)) for kind, pattern in _PATTERNS.items()] if _HINT.search(text) else []
    )
    found = [Implied(kind, Span(*match.span(match.lastindex or 0))) for kind, match in matches if match]
    found = [each for each in found if not _QUALIFIED.search(text[: each.span.start])]
    # In "only two dogs", the word is about the number.
    return [
        each
        for each in found
        if each.kind != "only" or not set(text[each.span.end :].lower().split()[:1]) & set(lex.CARDINALS)
    ]


def with_implied(query: Query, implied: Sequence[Implied], text: str) -> Query:
    for each in implied:
        assert query.instance
        span, head = each.span, query.instance.noun.split()[-1]
        if each.kind == "empty" and (content := _contents(head, span)):
            query = _lacking(query, content)
        elif each.kind == "empty":
            query = _without(query, ["people", *["vehicles"] * _is_in(head, lex.ROADS)], span)
        elif each.kind == "alone":
            query = _without(rewritten(query, _as_one), ["other people", "other animals"], span)
        else:
            is_of_people = re.search(r"nobody|no\s+one", text[span.start : span.end], re.IGNORECASE)
            query = _without(query, ["other people" if is_of_people else ANYTHING_ELSE], span)
        query = replace(query, marks=(*query.marks, Mark(span, "cue")))
    return query


def _is_in(noun: str, nouns: frozenset[str]) -> bool:
    return not nouns.isdisjoint(
        {noun, noun.removesuffix("s"), noun.removesuffix("es"), noun.replace("ves", "f")}
    )


def _contents(noun: str, span: Span) -> Predicate | None:
    """What this one thing would hold. A place has no contents of its own: it is the whole photo."""
    if _is_in(noun, lex.SEATS):
        return Predicate("on", "under", "person", "with a person on it", span)
    filling = next((words for words, nouns in lex.FILLINGS.items() if _is_in(noun, nouns)), None)
    return state(f"full of {filling}", span, attributive=False) if filling else None


def _lacking(query: Query, content: Predicate) -> Query:
    assert query.instance
    subject, parts = query.instance, list(operands(query.tree))
    denial = Not(content.of(subject.noun), content.span, content.span)
    first = next(place for place, node in enumerate(parts) if not isinstance(node, Not))
    if isinstance(own := parts[first], Subject):
        parts[first] = replace(own, conditions=all_of([*operands(own.conditions), denial]), bound=True)
    elif isinstance(own, Concept):
        parts[first] = Subject(subject.noun, own, denial, bound=True)
    instance = replace(subject, conditions=all_of([*operands(subject.conditions), denial]))
    return replace(query, tree=all_of(parts), instance=instance)


def _without(query: Query, names: Sequence[str], span: Span) -> Query:
    denials = [Not(concept(name, span), span, span) for name in names]
    return replace(query, tree=all_of([*operands(query.tree), *denials]))


def _as_one(leaf: Node) -> Node:
    if not isinstance(leaf, Concept) or leaf.kind != "thing" or leaf.count or leaf.text.endswith("s"):
        return leaf
    return replace(leaf, count=Count(1, 1, leaf.text))
