"""Text to `Query`, through the front end of the text's language."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from . import english, foreign
from .counts import find_counts, with_counts
from .fact_phrases import find_facts, of_options
from .implied import find_implied, with_implied
from .phrases import concept, having
from .reading import Query, QueryError
from .subjects import all_of, operands
from .tree import Node, Not, Span

MAX_LENGTH = 2000  # characters, exclusions included
_QUOTED = re.compile(r'(?<=\S\s)["“„«][^"“”„«»]*["”“»]')  # quotes around the whole text only wrap it


def parse(
    text: str,
    exclude: Sequence[str] = (),
    *,
    since: str | None = None,
    until: str | None = None,
    place: str | None = None,
) -> Query:
    """Read a description. Each of `exclude`, in any language, is unwanted as typed.

    `since` and `until` are a year, a month or a day, such as "2019-06", and both are included.
    """
    exclude = [exclude] if isinstance(exclude, str) else exclude
    if (length := len(text) + sum(map(len, exclude)) + len(place or "")) > MAX_LENGTH:
        raise QueryError(f"The query has {length:,} characters and the limit is {MAX_LENGTH:,}. Shorten it.")
    end = Span(len(text), len(text))
    excluded = [concept(" ".join(words.split()), end) for words in exclude if words.strip()]
    added: list[Node] = [*(Not(leaf, end, end) for leaf in excluded), *of_options(since, until, place, end)]
    if not text.strip() and not added:
        raise QueryError('The query is empty. Describe what to find, such as "a street with no cars".')
    query = foreign.read(text) or _read_english(text)
    if subject := query.instance:
        lacks = [Not(having(leaf.text, end).of(subject.noun), end, end) for leaf in excluded]
        subject = replace(subject, conditions=all_of([*operands(subject.conditions), *lacks]))
    return replace(query, tree=all_of([*operands(query.tree), *added]), instance=subject)


def as_query(text: str | Query) -> Query:
    return text if isinstance(text, Query) else parse(text)


def _read_english(text: str) -> Query:
    """Words that grammar alone cannot read are blanked out, so that every span keeps its place."""
    unquoted = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), text)
    facts = find_facts(unquoted)
    described, unquoted = (_blanked(each, [fact.span for fact in facts]) for each in (text, unquoted))
    counts, implied = find_counts(unquoted), find_implied(unquoted)
    cuts = [*(span for count in counts for span in count.qualifiers), *(each.span for each in implied)]
    query = english.read(_blanked(described, cuts), may_be_empty=bool(facts))
    if not (facts or counts or implied):
        return query
    if implied and not all(each.applies_to(query) for each in implied):
        cuts, implied = cuts[: -len(implied)], []
        query = english.read(_blanked(described, cuts), may_be_empty=bool(facts))
    query = with_implied(with_counts(query, counts), implied, text)
    marks = [*query.marks, *(mark for fact in facts for mark in fact.marks)]
    return replace(
        query,
        text=text,
        tree=all_of([*operands(query.tree), *(fact.node for fact in facts)]),
        affirmative=english.read(text).affirmative,
        marks=english.painted(text, sorted(marks, key=lambda mark: mark.span.start - mark.span.end)),
    )


def _blanked(text: str, spans: Sequence[Span]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)
