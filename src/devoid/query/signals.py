"""Negation cues: the words and affixes that negate."""

from __future__ import annotations

from typing import Literal, NamedTuple

from . import lexicon as lex
from .phrases import Predicate, having, state
from .tagging import is_participle
from .tokens import Tokens
from .tree import Span

CueKind = Literal["word", "contraction", "prefix", "suffix", "absence", "exception", "minus"]


class Cue(NamedTuple):
    """Where a negation is signalled, and how. For an affix, `span` covers the affix alone."""

    span: Span
    kind: CueKind


def word_cue(tokens: Tokens, i: int) -> Cue:
    token = tokens[i]
    kind: CueKind = "word"
    if token.word == "n't":
        kind = "contraction"
    elif token.tag == "except":
        kind = "minus" if token.word in lex.MINUS else "exception"
    elif token.word in lex.LACKING | lex.SHORTAGE | lex.ABSENT - {"nowhere"}:
        kind = "absence"
    return Cue(Span(token.start, token.end), kind)


def affix_cue(tokens: Tokens, i: int) -> tuple[Cue, Predicate] | None:
    """The cue inside one word, and what the rest of the word says."""
    word, start, end = tokens[i].word, tokens[i].start, tokens[i].end
    if (
        word in lex.NOT_NEGATIVE
        or not word.isascii()
        or len(word) != end - start
        or word[0] == '"'
        or " " in word
    ):
        return None
    if word in lex.UNPEOPLED:
        cue = Cue(Span(start, start + 2), "prefix") if word[:2] == "un" else Cue(Span(start, end), "absence")
        target = having(lex.UNPEOPLED[word], Span(start + 2 * (word[:2] == "un"), end))
        return cue, target
    if lacked := lex.BARE.get(word.replace("-", "")):
        return Cue(Span(start, end), "absence"), having(lacked, Span(start, end))
    for suffix in ("-less", "less", "-free"):
        stem = word.removesuffix(suffix)
        if stem != word and len(stem) > 2:
            cut = start + len(stem)
            return Cue(Span(cut, end), "suffix"), having(stem.replace("-", " "), Span(start, cut))
    prefix = lex.PREFIXED.get(word) or next(
        (p for p in ("non-", "non", "un-", "un") if word.startswith(p)), ""
    )
    stem = word.removeprefix(prefix)
    known = stem in lex.ADJECTIVES or (is_participle(stem) and not word.startswith(("under", "uni")))
    if (
        prefix
        and stem
        and (known or word in lex.PREFIXED or prefix.endswith("-") or stem in ("even", "kempt"))
    ):
        cut = start + len(prefix)
        return Cue(Span(start, cut), "prefix"), state(
            stem, Span(cut, end), prefix[0] == "n" or not stem.endswith("ing")
        )
    return None
