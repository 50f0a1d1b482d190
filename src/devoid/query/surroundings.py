"""The words on either side of a negation that belong to it."""

from __future__ import annotations

from . import lexicon as lex
from .frames import BREAKS
from .phrases import noun_end
from .tokens import Tokens

NOMINAL = ("det", "num", "adj", "noun", "poss")


class Surroundings:
    """What a pass over the tokens knows so far. `floor` is where the last negation ended."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.floor = 0
        self.first_noun: int | None = None

    @property
    def subject(self) -> bool:
        """Whether an affirmative noun has gone by."""
        return self.first_noun is not None

    def forget(self, start: int) -> None:
        """The nouns from `start` on turned out to be negated."""
        if self.first_noun is not None and self.first_noun >= start:
            self.first_noun = None

    def glue(self, i: int) -> int:
        """Where the words that only lead up to the cue at `i` start: ", but there is", "who is"."""
        t = self.tokens
        while i > self.floor and (
            t.tag(i - 1) in ("be", "aux", "have", "adv")
            or t.frame(i - 1) in ("intro", "aside")
            or (t.word(i - 1) in ("it", "they", "he", "she") and t.tag(i - 2) in BREAKS)
        ):
            i -= 1
        i -= i > self.floor and t.tag(i - 1) == "rel"
        while i > self.floor and (
            t.tag(i - 1) in ("comma", "but", "and") or t.frame(i - 1) in ("aside", "intro")
        ):
            i -= 1
        return i

    def has_subject(self, start: int) -> bool:
        return self.subject and self.tokens.tag(start - 1) != "stop"

    def whereabouts_end(self, i: int) -> int:
        """The end of "in sight", "to be seen", "anywhere in the background" and the like."""
        t = self.tokens
        while True:
            j = i
            if t.word(j) in ("in", "on", "within", "at"):
                j = t.skip(j + 1, "det")
                j += t.word(j) in lex.PICTURE_ADJECTIVES or t.word(j) == "close"
            loose = t.word(j) in lex.WHEREABOUTS or (j == i and t.word(j) in lex.PRESENT)
            if t.frame(i) in ("presence", "place") and t.tag(i) != "not":
                i += 1
            elif loose and t.frame(j) != "intro" and t.word(j + 1) != "of" and noun_end(t, j + 1) == j + 1:
                i = j + 1
            else:
                return i

    def clause_end(self, i: int) -> int:
        """Where a clause that only says that something is absent ends."""
        t = self.tokens
        i = self.whereabouts_end(i)
        if t.word(i - 1) == "of":  # "no car in this photo of a beach"
            return i
        j = t.skip(i, "be")
        if t.tag(j) == "prep" and not self.subject and noun_end(t, j + 1) > j + 1:
            return j + 1  # "no people on the beach" asks for a beach
        if t.tag(i) in NOMINAL and not t.frame(i):
            return i
        while (
            t.tag(i) not in (*BREAKS, "rel", "no", "not", "without", "except", "nobody")
            and t.frame(i) != "intro"
        ):
            if t.word(i) == "with" and t.tag(i + 1) == "no":
                break
            i += 1
        return i
