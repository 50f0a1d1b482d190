"""Which noun a negation is about, and the reading of a text as one subject with conditions."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import lexicon as lex
from .affirmative import whole
from .phrases import Predicate, concept, head_start, indefinite, names, noun_end, predicates, state
from .scopes import Negation
from .tagging import is_person
from .tokens import Tokens
from .tree import And, Node, Not, Or, Span, Subject


class Noun(NamedTuple):
    """A noun phrase `start:end` of the affirmative tokens. `name` is its noun, which starts at `head`."""

    name: str
    span: Span
    start: int
    head: int
    end: int


def all_of(nodes: Sequence[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else And(tuple(nodes))


def operands(node: Node) -> tuple[Node, ...]:
    return node.operands if isinstance(node, And) else (node,)


def any_of(nodes: Sequence[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Or(tuple(nodes))


def negated(negation: Negation, leaf: Callable[[Predicate], Node]) -> Node:
    """A negation as a node, with one `Not` for each of its cues."""
    node = (all_of if negation.together else any_of)([leaf(predicate) for predicate in negation.denied])
    if inner := negation.inner:
        name, span = negation.denied[0].target, negation.denied[0].span
        node = Subject(name, concept(name, span), negated(inner, lambda p: p.of(name)), bound=True)
    scope = negation.scope
    for cue in reversed(negation.cues):
        node = Not(node, cue.span, scope)
        scope = Span(min(scope.start, cue.span.start), max(scope.end, cue.span.end))
    return node


def nouns(kept: Tokens) -> list[Noun]:
    found, i = [], 0
    while i < len(kept):
        end = noun_end(kept, i)
        if end > i and kept.tag(end - 1) != "adj":
            head = head_start(kept, i, end)
            found.append(Noun(*names(kept, head, end)[0], i, head, end))
        i = max(end, i + 1)
    return found


def hosts(
    tokens: Tokens, kept: Tokens, found: Sequence[Noun], negations: Sequence[Negation]
) -> list[Noun | None]:
    """The noun that each negation is said of, or None if it is said of the photo."""
    topics = _topics(kept, found)
    starts = [noun.span.start for noun in found]
    result: list[Noun | None] = []
    for negation in negations:
        after = bisect_left(starts, tokens[negation.start].start)
        if negation.attached and negation.attributive and after < len(found):
            result.append(found[after])
        elif negation.attached and after:
            nearest = found[after - 1]
            relative = tokens.word(negation.start) in ("that", "which") and kept.word(nearest.start) in (
                "a",
                "an",
            )
            adjacent = nearest.span.end == tokens[negation.start - 1].end
            own = relative and adjacent and negation.denied[0].kind not in ("worn", "held")
            result.append(nearest if own else topics[after - 1])
        else:
            result.append(None)
    return result


def _topics(kept: Tokens, found: Sequence[Noun]) -> list[Noun]:
    """For each noun, the one that the text is about by then: the subject, or a person named since."""
    topics: list[Noun] = []
    listing = True  # nothing but a list of nouns so far
    for n, noun in enumerate(found):
        between = kept[found[n - 1].end : noun.start] if n else []
        listing &= all(token.tag in ("and", "or", "comma") for token in between)
        fresh = any(token.tag in ("stop", "but") for token in between)
        fronted = n == 1 and kept.tag(0) == "prep" and kept.tag(noun.start - 1) == "comma"
        new = listing or fresh or fronted or is_person(kept.word(noun.end - 1))
        topics.append(noun if new else topics[-1])
    return topics


def instance(
    kept: Tokens, found: Sequence[Noun], negations: Sequence[Negation], hosted: Sequence[Noun | None]
) -> Subject | None:
    """The text's subject, with everything that is said of it."""
    if not found:
        return None
    fronted = kept.tag(0) == "prep" and len(found) > 1 and kept.tag(found[1].start - 1) == "comma"
    subjects = [found[fronted]]
    for noun in found[fronted + 1 :]:  # "a cat or a dog" and "face, flag" box both
        joints = {token.tag for token in kept[subjects[-1].end : noun.start]}
        if not joints or not joints <= {"and", "or", "comma"}:
            break
        subjects.append(noun)
    name = " or ".join(noun.name for noun in subjects)
    conditions = _properties(kept, subjects[0], name) if len(subjects) == 1 else []
    conditions += _said(kept, subjects[-1].end, name)
    for negation, host in zip(negations, hosted, strict=True):
        other = host if host and host not in subjects else None
        conditions.append(negated(negation, lambda p, other=other: _about(p, other).of(name)))  # type: ignore[misc]
    summary = whole(kept)
    if len(kept) == found[0].end and not found[0].start:
        summary = concept(summary.text, summary.span)
    return Subject(name, summary, all_of(conditions), bound=True)


def _about(predicate: Predicate, other: Noun | None) -> Predicate:
    """A predicate of another noun as one of the subject: in "dog beside a man with no hat", of the dog."""
    if other is None:
        return predicate
    target = predicate.of(other.name).phrase
    article = indefinite(other.name) != other.name
    wording = f"near {indefinite(target.split()[0]).split()[0] + ' ' if article else ''}{target}"
    return replace(predicate, kind="relation", link="near", target=target, wording=wording, attributive=False)


def _properties(kept: Tokens, noun: Noun, name: str) -> list[Node]:
    """The adjectives before the noun. "Dark blue" and "red and white" are one property each."""
    groups: list[list[Node]] = []
    i = kept.skip(noun.start, "det", "num")
    while i < noun.head:
        end = i + 1
        while end < noun.head and (kept.tag(end - 1) == "adv" or kept.word(end - 1) in lex.DEGREES):
            end += 1
        if kept.tag(end) == "and" and kept.word(end - 1) in lex.COLOURS and kept.word(end + 1) in lex.COLOURS:
            end += 2
        if kept.tag(i) in ("adj", "adv"):
            words = kept.text(i, end)
            condition = state(words, kept.span(i, end), attributive=not words.endswith("ing")).of(name)
            if groups and kept.tag(i - 1) == "or":
                groups[-1].append(condition)
            else:
                groups.append([condition])
        i = end
    return [any_of(group) for group in groups]


def _said(kept: Tokens, i: int, name: str) -> list[Node]:
    """The conditions after the noun, up to a clause with a subject of its own."""
    conditions: list[Node] = []
    last = state("", Span(0, 0), attributive=False)
    while i < len(kept) and kept.tag(i) != "stop":
        start = kept.skip(i, "rel", "be", "aux", "adv", "and", "or", "comma", "but")
        nominal = kept.tag(start) in ("det", "num", "noun", "pron")
        if nominal and kept.tag(start - 1) != "be":
            break
        said, end = predicates(kept, start)
        if not said:
            break
        # In "dog beside a man with a hat", the hat is the man's.
        owns = said[0].kind in ("part", "worn", "held") and start == i and conditions
        if owns and (is_person(kept.word(i - 1)) or (said[0].kind == "part" and last.kind == "relation")):
            break
        last = said[0]
        if kept.tag(start) == "prep" and end == start + 1 and kept.word(start) not in ("on", "off"):
            break
        either = any(token.tag == "or" for token in kept[start:end])
        nodes = [predicate.of(name) for predicate in said]
        if conditions and any(token.tag == "or" for token in kept[i:start]):
            before = conditions.pop()
            conditions.append(Or((*(before.operands if isinstance(before, Or) else [before]), *nodes)))
        else:
            conditions += [any_of(nodes)] if either else nodes
        i = end
    return conditions
