"""The English front end: tokens, tags, frame words, scopes, and then the two readings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from . import lexicon as lex
from .affirmative import Part, parts, remainder
from .frames import mark_frames
from .phrases import Predicate, concept
from .reading import Mark, Query, QueryError, Role, leaves
from .scopes import Negation, Scopes
from .signals import Cue
from .slips import mend
from .subjects import Noun, all_of, any_of, hosts, instance, negated, nouns
from .tagging import tag
from .tokens import Token, Tokens, join, tokenize
from .tree import Concept, Node, Span, Subject

MAX_NESTING = 8  # cues that negate each other


def analyse(text: str) -> tuple[Tokens, list[Negation]]:
    return _analysed(text)[:2]


def _analysed(text: str) -> tuple[Tokens, list[Negation], dict[str, str]]:
    tokens = tokenize(text)
    slips = mend(tokens)
    both = _drop_negated_both(tokens)
    tag(tokens)
    mark_frames(tokens)
    negations = Scopes(tokens).found
    for negation in negations:
        negation.together = any(negation.cues[0].span.end <= start < negation.scope.start for start in both)
    return tokens, negations, slips


def _drop_negated_both(tokens: Tokens) -> list[int]:
    """Take "both" out from between a cue and its list, and return where it stood."""
    cues = lex.NOT | lex.WITHOUT
    places = [
        i
        for i, token in enumerate(tokens)
        if token.word == "both" and cues & {tokens.word(i - n) for n in (1, 2)}
    ]
    return [tokens.pop(i).start for i in reversed(places)]


def cues(text: str) -> tuple[Cue, ...]:
    """Each negation cue in text order. Words that only look negative are left out."""
    found = [n for negation in analyse(text)[1] for n in (negation, negation.inner) if n]
    return tuple(sorted(cue for negation in found for cue in negation.cues))


def read(text: str, may_be_empty: bool = False) -> Query:
    """With `may_be_empty`, a text of nothing but frame words asks for nothing."""
    tokens, negations, slips = _analysed(text)
    if any(len(n.cues) + len(n.inner.cues if n.inner else ()) > MAX_NESTING for n in negations):
        raise QueryError(f"The query nests more than {MAX_NESTING} negations. Say it more directly.")

    kept = remainder(tokens, negations)
    if may_be_empty and all(
        token.word in lex.PICTURES or token.tag not in ("noun", "adj", "ing") for token in kept
    ):
        kept = Tokens()
    elif not kept and not negations and text.strip():  # junk, or nothing but frame words
        start = len(text) - len(text.lstrip())
        kept = Tokens([Token(" ".join(text.lower().split()), start, len(text.rstrip()), "noun")])
    found = nouns(kept)
    hosted = hosts(tokens, kept, found, negations)
    inventory = any(
        t.frame == "presence" or (t.frame == "intro" and t.tag in ("verb", "have")) for t in tokens
    )
    affirmative, wanted = _affirmative(tokens, kept, negations), parts(kept, inventory)
    untouched = affirmative.lower() == " ".join(text.lower().rstrip(".!? \n").split())
    if untouched and len(wanted) == 1 and wanted[0].concept.kind == "caption":
        wanted = [wanted[0]._replace(concept=replace(wanted[0].concept, wording=text.strip()))]
    nodes = _photo_reading(wanted, negations, hosted)
    subject, marks = instance(kept, found, negations, hosted), _marks(text, tokens, all_of(nodes), negations)
    return Query(text, all_of(nodes), affirmative, subject, marks, slips=tuple(slips.items()))


def _photo_reading(wanted: list[Part], negations: list[Negation], hosted: list[Noun | None]) -> list[Node]:
    by_host: dict[Noun | None, list[Negation]] = {}
    for negation, host in zip(negations, hosted, strict=True):
        by_host.setdefault(host, []).append(negation)
    free = by_host.pop(None, [])
    waiting = sorted(filter(None, by_host), key=lambda noun: noun.span, reverse=True)

    def subject(noun: str, whole: Concept, said: list[Negation]) -> Subject:
        conditions = all_of([negated(negation, lambda p: p.of(noun)) for negation in said])
        return Subject(noun, whole, conditions, any(negation.bound for negation in said))

    nodes: list[Node] = []
    for _, group in groupby(wanted, key=lambda part: part.group):
        options: list[Node] = []
        others: list[Node] = []
        for part in group:
            inside = []
            while waiting and waiting[-1].span.start < part.concept.span.end:
                inside.append(waiting.pop())
            if not inside:
                options.append(part.concept)
                continue
            said = by_host[inside[0]]
            if not said[0].attributive and not any(isinstance(option, Subject) for option in options):
                # "Men or women without hats" says it of both.
                options = [subject(o.text, o, said) for o in options if isinstance(o, Concept)]
            options.append(subject(inside[0].name, part.concept, said))
            others += [
                subject(noun.name, concept(noun.name, noun.span), by_host[noun]) for noun in inside[1:]
            ]
        nodes += [any_of(options), *others]
    free += [negation for noun in waiting for negation in by_host[noun]]
    return nodes + [negated(negation, Predicate.alone) for negation in free]


def _affirmative(tokens: Tokens, kept: Tokens, negations: list[Negation]) -> str:
    """The kept words, and what a double negation affirms: "not without a hat" leaves "with a hat"."""
    words = [(token.start, token) for token in kept]
    for negation in negations:
        if len(negation.cues) % 2 == 0:
            said = " or ".join(p.wording if negation.attached or kept else p.target for p in negation.denied)
            said = (
                f"that is {said}"
                if negation.denied[0].attributive and not negation.attributive and kept
                else said
            )
            words.append((tokens[negation.start].start, Token(said, -2, -1)))  # it touches no other token
    return join(token for _, token in sorted(words, key=lambda placed: placed[0]))


def _marks(text: str, tokens: Tokens, tree: Node, negations: list[Negation]) -> tuple[Mark, ...]:
    coats: list[tuple[Span, Role | None]] = []

    def coat(span: Span, role: Role | None) -> None:
        coats.append((span, role))

    found = list(leaves(tree))
    for leaf, _ in found:
        coat(leaf.span, "wanted")
    for negation in negations:
        coat(tokens.span(negation.start, negation.end), None)
        for cue in negation.cues + (negation.inner.cues if negation.inner else []):
            coat(cue.span, "cue")
    denied = {p.span for negation in negations for n in (negation, negation.inner) if n for p in n.denied}
    for leaf, wanted in found:
        if leaf.span in denied:
            coat(leaf.span, "wanted" if wanted else "unwanted")
    return painted(text, coats)


def painted(text: str, coats: Sequence[tuple[Span, Role | None]]) -> tuple[Mark, ...]:
    """Paint each character with the part that it belongs to. Later coats cover earlier ones."""
    paint: list[Mark | None] = [None] * len(text)
    for span, role in coats:
        paint[span.start : span.end] = [Mark(span, role) if role else None] * (span.end - span.start)
    marks, start = [], 0
    for mark, run in groupby(paint):
        piece = text[start : start + len(list(run))]
        if mark and piece.strip():
            marks.append(
                Mark(Span(start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())), mark.role)
            )
        start += len(piece)
    return tuple(marks)
