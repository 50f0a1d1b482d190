"""What is left of a text once its negations and frame words are gone, and the concepts in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from . import lexicon as lex
from .frames import BREAKS
from .phrases import concept, name_start, names, noun_end
from .scopes import Negation
from .tokens import Token, Tokens, article, join
from .tree import Concept, Span


class Part(NamedTuple):
    """A wanted concept. Neighbours with the same `group` are alternatives."""

    concept: Concept
    group: int


def remainder(tokens: Tokens, negations: Sequence[Negation]) -> Tokens:
    """The affirmative tokens, without the joints and punctuation that the cuts left dangling."""
    cut = {i for negation in negations for i in range(negation.start, negation.end)}
    kept = Tokens()
    gap = False
    for i, token in enumerate(tokens):
        if i in cut or token.frame:
            opens = token.frame == "intro" and kept and kept.tag(len(kept) - 1) not in BREAKS
            if opens and token.word not in lex.PICTURES and i not in cut:
                kept.append(Token(",", token.start, token.start, "comma"))
            gap = True
            continue
        loose = token.tag in BREAKS or token.tag == "rel" or (gap and token.tag == "be")
        if not kept and ((token.tag in BREAKS and token.word not in "([") or (gap and loose)):
            continue
        if gap and token.tag in BREAKS and kept.tag(len(kept) - 1) in BREAKS:
            if kept[-1].tag == "stop" or (token.tag == "comma" and kept[-1].tag != "comma"):
                continue
            kept.pop()
        if gap and kept.word(len(kept) - 1) in ("a", "an"):
            kept[-1] = replace(kept[-1], word=article(token.word))
        kept.append(token)
        gap = gap and token.tag in BREAKS
    while kept and (
        (kept[-1].tag in BREAKS and not _closes_bracket(kept)) or (gap and kept[-1].tag in ("rel", "det"))
    ):
        kept.pop()
    return kept if any(token.tag not in ("det", "pron", "be", "adv", "prep") for token in kept) else Tokens()


def _closes_bracket(tokens: Tokens) -> bool:
    return (
        tokens[-1].word == ")"
        and tokens.tag(len(tokens) - 2) not in BREAKS
        and any(t.word == "(" for t in tokens)
    )


def parts(kept: Tokens, inventory: bool) -> list[Part]:
    """A list of short noun phrases as things, and anything else as one caption.

    In an `inventory` ("this image shows ..."), "with" joins two things like "and".
    """
    if not kept:
        return []
    return _things(kept, inventory) or [Part(whole(kept), 0)]


def whole(kept: Tokens) -> Concept:
    start = int(kept.word(0) in lex.ARTICLES and len(kept) > 1)
    return Concept(join(kept[start:]), kept.span(start, len(kept)), "caption")


def _things(t: Tokens, inventory: bool) -> list[Part] | None:
    found: list[Part] = []
    i, group, listed = t.skip(0, "comma"), 0, 0
    while i < len(t):
        end = noun_end(t, i)
        if t.tag(i) in ("ing", "done") and t.tag(i + 1) in BREAKS and (inventory or len(t) == 1):
            end = i + 1
        if end == i or _shares_noun(t, i, end):
            return None
        for thing in _named(t, i, end):
            if thing.kind == "caption":
                return None
            found.append(Part(thing, group))
        i = t.skip(end, *BREAKS)
        together = t.word(i) in lex.TOGETHER or t.word(i) == "with"
        i += together and inventory
        joints = {token.tag for token in t[end:i]}
        if i == end < len(t) or (
            joints == {"comma"} and t.tag(end - 1) == "adj" and t.word(end - 1) not in lex.STYLES
        ):
            return None
        if "or" in joints:  # "a, b or c" makes all three alternatives
            found[listed:] = [Part(part.concept, group) for part in found[listed:]]
        else:
            group += 1
            listed = listed if joints == {"comma"} else len(found)
    return found


def _shares_noun(t: Tokens, start: int, end: int) -> bool:
    """Whether this is the first half of "a ham and cheese sandwich"."""
    material = t.word(start) in ("a", "an") and end - start == 2 and t.word(end - 1) in lex.MASS
    return material and t.tag(end) == "and" and t.tag(end + 1) == "noun" and noun_end(t, end + 1) > end + 2


def _named(t: Tokens, start: int, end: int) -> list[Concept]:
    first = name_start(t, start, end)
    picture = t.skip(first, "adj")
    if picture > first and t.word(picture) in lex.PICTURES and picture < end:  # "a blurry photo of a dog"
        style = Concept(t.text(first, picture), t.span(first, picture), "style")
        if picture + 1 == end and (style.text in lex.STYLES | lex.MOODS or t.word(picture).endswith("s")):
            return [style]
        return [Concept(t.text(first, end), t.span(first, end), "caption")]
    if t.tag(end - 1) == "adj" and t.tag(start) != "det":
        return [Concept(t.text(first, end), Span(t[first].start, t[end - 1].end), "style")]
    return [concept(*name) for name in names(t, start, end)]
