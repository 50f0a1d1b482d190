"""What each cue negates, and which words leave the sentence with it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from . import lexicon as lex
from .frames import BREAKS
from .phrases import (
    Kind,
    Predicate,
    having,
    names,
    noun_end,
    noun_list,
    possessions,
    predicates,
    state,
    verb_kind,
)
from .signals import Cue, affix_cue, word_cue
from .tagging import is_person, is_plural, lemma
from .tokens import Tokens
from .tree import Span

_FINITE = ("be", "aux", "have", "verb")
_NOMINAL = ("det", "num", "adj", "noun", "poss")


@dataclass
class Negation:
    """One negated stretch of text.

    Tokens `start:end` are no part of the affirmative text. An `attached` negation is said of a noun, and a
    `bound` one of a single instance of it. Stacked cues ("not without") are listed from the outside in.
    """

    cues: list[Cue]
    denied: list[Predicate]
    start: int
    end: int
    attached: bool = False
    bound: bool = False
    attributive: bool = False  # its noun follows it
    inner: Negation | None = None  # "no workers without helmets"
    scope: Span = field(init=False)

    def __post_init__(self) -> None:
        self.scope = Span(min(p.span.start for p in self.denied), max(p.span.end for p in self.denied))


class Scopes:
    """One pass over the tokens. No rule looks back past the negation before, which keeps it linear."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.found: list[Negation] = []
        self.floor = 0
        self.subject = False  # an affirmative noun has been seen
        i = 0
        while i < len(tokens):
            if negation := self._stacked(i):
                self._add(negation)
                i = self.floor = max(negation.end, i + 1)
            else:
                self.subject |= tokens.tag(i) in ("noun", "num") and not tokens.frame(i)
                i += 1

    def _add(self, negation: Negation) -> None:
        last = self.found[-1] if self.found else None
        if last and last.end == negation.start and not last.attributive and not last.inner:
            target = last.denied[-1]
            general = target.kind == "part" and (is_person(target.target) or not self.subject)
            modifies = self.tokens.tag(negation.start) in ("without", "rel", "not", "prep", "ing")
            if general and modifies and len(last.denied) == 1 and not self.tokens.frame(last.end - 1):
                last.inner, last.end, last.attached = negation, negation.end, False
                last.scope = Span(last.scope.start, negation.scope.end)
                return
        self.found.append(negation)

    def _stacked(self, i: int) -> Negation | None:
        """The negation at `i`, through any cues that negate it in turn."""
        t, outer, j = self.tokens, [], i
        while t.tag(j) == "not":
            k = t.skip(j + 1, "adv", "be")
            if t.tag(k) not in ("not", "without", "absent") and not (k < len(t) and affix_cue(t, k)):
                break
            outer.append(word_cue(t, j))
            j = k
        if outer:
            for token in t[i:j]:  # the inner rule then sees them as glue
                token.tag = "adv" if token.tag == "not" else token.tag
        negation = self._single(j)
        if negation:
            negation.cues[:0] = outer
            negation.start = min(negation.start, i)
        return negation

    def _single(self, i: int) -> Negation | None:
        t, tag = self.tokens, self.tokens.tag(i)
        if tag == "not" or (t.word(i) in ("neither", "nor") and t.tag(i + 1) in ("ing", "prep", "done")):
            return self._not(i)
        if t.word(i) == "nor":  # "no cat, nor is there a dog"
            return self._nominal(i, t.skip(i + 1, "be", "aux", "pron", "have", "verb"))
        if t.word(i) == "neither" and t.tag(noun_end(t, i + 1) - 1) == "adj":
            return self._not(i)
        if tag == "nobody":
            return self._nominal(i, i)
        if tag in ("no", "without", "except"):
            trailing = t.word(i) in ("missing", "lacking") and noun_end(t, i + 1) == i + 1
            return self._absent(i) if trailing else self._nominal(i, i + 1) or self._predicate(i, i + 1)
        if tag == "absent":
            return self._absent(i)
        if t.word(i) == "free" and t.tag(i - 1) == "noun":
            return self._free(i)
        if t.word(i) == "non" and (j := i + 1 + (t.word(i + 1) == "-")) < len(t):
            denied = state(t.word(j), t.span(j, j + 1), attributive=True)
            return self._modifier(Cue(t.span(i, i + 1), "prefix"), denied, i, j + 1)
        if affix := affix_cue(t, i):
            return self._modifier(*affix, i, i + 1)
        return None

    # The words around a negation

    def _glue(self, i: int) -> int:
        """Where the words that only lead up to the cue at `i` start: ", but there is", "who is"."""
        t = self.tokens
        while i > self.floor and (
            t.tag(i - 1) in ("be", "aux", "have", "adv")
            or t.frame(i - 1) in ("intro", "aside")
            or (t.word(i - 1) in ("it", "they", "he", "she") and t.tag(i - 2) in BREAKS)
        ):
            i -= 1
        i -= i > self.floor and t.tag(i - 1) == "rel"
        while i > self.floor and (t.tag(i - 1) in ("comma", "but", "and") or t.frame(i - 1) == "aside"):
            i -= 1
        return i

    def _has_subject(self, start: int) -> bool:
        return self.subject and self.tokens.tag(start - 1) != "stop"

    def _whereabouts_end(self, i: int) -> int:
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

    def _clause_end(self, i: int) -> int:
        """Where a clause that only says that something is absent ends."""
        t = self.tokens
        i = self._whereabouts_end(i)
        if t.word(i - 1) == "of":  # "no car in this photo of a beach"
            return i
        j = t.skip(i, "be")
        if t.tag(j) == "prep" and not self.subject and noun_end(t, j + 1) > j + 1:
            return j + 1  # "no people on the beach" asks for a beach
        if t.tag(i) in _NOMINAL and not t.frame(i):
            return i
        while (
            t.tag(i) not in (*BREAKS, "rel", "no", "not", "without", "except", "nobody")
            and t.frame(i) != "intro"
        ):
            if t.word(i) == "with" and t.tag(i + 1) == "no":
                break
            i += 1
        return i

    # One rule for each shape of negation

    def _nominal(self, i: int, first: int, link: Kind | None = None) -> Negation | None:
        """A cue before noun phrases: "no cars", "without a hat or gloves", "nobody"."""
        t, cues = self.tokens, [word_cue(self.tokens, i)]
        first += t.word(first) in ("(", ":", "even", "for")
        if t.word(first) in ("shortage", "dearth", "lack of", "absence of", *lex.SHORTAGE):
            cues.append(word_cue(t, first))
            first += 1
        if t.tag(i) == "nobody":
            items = [(i, i + 1)]
        elif t.word(i) in lex.MINUS:
            items = [(first, first + 1 + (t.tag(first) == "adj" and t.tag(first + 1) == "noun"))]
        else:
            items = noun_list(t, first, after_no=t.tag(i) == "no")
        if not items:
            return None
        lead = t.skip(i - 1, "adv", step=-1)
        while t.word(i).endswith(" of") and lead >= self.floor and t.tag(lead) in ("det", "adj", "adv"):
            lead -= 1  # "with a complete lack of"
        governed = lead >= self.floor and not t.frame(lead) and verb_kind(t.word(lead))
        if t.tag(i) == "without" and t.word(lead) not in ("with", "has", "have"):
            governed = None
        kind = link or governed or (self._shared_link(lead) if t.tag(i) in ("no", "nobody") else None)
        start = self._glue(lead if governed else lead + 1)
        denied, end = possessions(t, items, kind or "part")
        end += t.word(end) == ")" and t.word(items[0][0] - 1) == "("

        glue = t[start:i]
        aloof = any(token.frame == "intro" or token.word in ("but", "where", "while") for token in glue)
        placed = denied[0].kind != "part" or end > items[-1][1]
        loose = self._whereabouts_end(end) > end
        attached = bool(kind or t.tag(i) == "without" or placed) and self._has_subject(start)
        if t.tag(i) == "except" or (denied[0].kind in ("part", "on") and (loose or aloof) and not placed):
            attached = False
        elif any(token.frame == "intro" for token in glue) or (
            t.tag(start) == "comma" and not placed and governed
        ):
            attached = False
        if not attached:
            return self._free_standing(cues, denied, start, end, items)
        relative = any(token.tag == "rel" for token in glue)
        negation = Negation(cues, denied, start, self._whereabouts_end(end), True, placed or relative)
        if governed and t.tag(end) in ("and", "comma", "but") and noun_end(t, end + 1) > end + 1:
            if t.tag(end) != "comma" and t.tag(start) not in BREAKS:
                negation.start, negation.end = lead + 1, end + 1  # "with no shirt and a beard" keeps "with"
        return negation

    def _free_standing(
        self, cues: list[Cue], denied: list[Predicate], start: int, end: int, items: list[tuple[int, int]]
    ) -> Negation:
        t = self.tokens
        j = t.skip(end, "be", "rel")
        nobody = t.tag(items[0][0]) == "nobody"
        doing = (
            t.tag(j) in ("ing", "verb", "have") and not t.frame(j) and lemma(t.word(j)) not in lex.POSTURES
        )
        if doing and len(denied) == 1 and (nobody or (is_person(denied[0].target) and verb_kind(t.word(j)))):
            said, stop = predicates(t, j)  # "nobody is smiling" leaves people in
            span = Span(denied[0].span.start, t[stop - 1].end)
            denied = [state(p.of(denied[0].target).phrase, span, False) for p in said]
            end = stop
        terse = cues[0].kind == "minus" or (t.tag(items[0][0] - 1) in ("without", "except") and self.subject)
        return Negation(cues, denied, start, self._whereabouts_end(end) if terse else self._clause_end(end))

    def _shared_link(self, i: int) -> Kind | None:
        """The "with" or "wearing" that governs "no shoes" in "with a hat and no shoes"."""
        t = self.tokens
        if t.tag(i) not in ("and", "comma") and t.word(i) != "but":
            return None
        but = t.word(i) == "but"
        while i >= self.floor and (t.tag(i) in (*_NOMINAL, "and", "comma") or t.word(i) in ("of", "but")):
            i -= 1
        if i < self.floor:
            last = self.found[-1] if self.found else None
            kind = last.denied[0].kind if last and last.attached else None
        else:
            kind = (
                None
                if t.frame(i)
                else "worn"
                if t.word(i) == "in" and is_person(t.word(i - 1))
                else verb_kind(t.word(i))
            )
        return kind if kind in ("worn", "held") or (kind == "part" and not but) else None

    def _not(self, i: int) -> Negation | None:
        t = self.tokens
        j = i + 1
        while (
            t.tag(j) in ("be", "adv")
            and not (t.word(j) in lex.DEGREES)
            or t.word(j) in ("(", ":")
            or (t.word(j) == "to" and t.tag(j + 1) in ("be", "verb", "have"))
        ):
            j += 1
        before = t.skip(i - 1, "adv", step=-1)
        relative = t.tag(t.skip(before, "be", "aux", step=-1)) == "rel"
        if t.frame(j) == "intro" and t.tag(j) != "det":  # "does not include"
            while t.frame(j) == "intro" and t.tag(j) not in _NOMINAL[:2]:
                j += 1
            return self._nominal(i, j) or self._predicate(i, j)
        if t.frame(j) in ("presence", "place") or t.frame(j - 1) == "presence" or t.tag(j) in BREAKS:
            if not relative and (negation := self._absent(i)):
                return negation
        if t.word(j) in lex.WHEREABOUTS and t.tag(j + 1) in BREAKS and not relative:
            return self._absent(i)
        showing = lemma(t.word(j)) in lex.SHOW and t.tag(j) in ("verb", "ing", "have")
        if showing and lemma(t.word(j)) not in (
            "see",
            "find",
            "spot",
            "expect",
            "want",
            "need",
            "focus",
            "offer",
        ):
            if negation := self._nominal(i, j + 1, "part"):
                return negation
        copula = t.tag(before) == "be" and not t.frame(before)
        end = noun_end(t, j)
        if end > j and t.tag(end - 1) != "adj" and not (copula and self.subject):
            negation = self._nominal(i, j)
            if negation and t.frame(before) != "intro" and not negation.attached:
                # For a detector, "a bird, not a plane" says what the subject is not.
                negation.denied = predicates(t, j)[0] or negation.denied
            return negation
        return self._predicate(i, j)

    def _predicate(self, i: int, j: int) -> Negation | None:
        """A cue before a property or an action: "not red", "isn't holding a cup", "without looking"."""
        t = self.tokens
        j = t.skip(j, "be")
        denied, end = predicates(t, j)
        if not denied:
            return None
        while t.tag(k := end + (t.word(end) == ",")) == "or" or (k > end and t.tag(k + 1) == "or"):
            more, stop = predicates(t, k + (t.tag(k) == "or"))
            if not more:
                break
            denied, end = denied + more, stop
        start = self._glue(i)
        if t.tag(i - 1) == "det" and t.tag(end) == "noun":  # "a not so clean room"
            return Negation([word_cue(t, i)], denied, i, end, True, True, attributive=True)
        relative = any(token.tag == "rel" for token in t[start:i])
        picture = any(token.frame == "intro" for token in t[start:i]) or all(
            p.target in lex.STYLES | lex.MEDIA
            and not (relative and p.target in lex.COLOURS)
            or (p.target.removeprefix("too ") in lex.MOODS and t.tag(start) == "comma")
            for p in denied
        )
        attached = self.subject and not picture
        end += t.word(end) == ")"
        if (
            t.tag(end) in ("and", "but")
            and t.tag(start) not in BREAKS
            and t.tag(end + 1) in ("ing", "verb", "prep")
        ):
            end += 1  # "not sitting but holding a cup"
        return Negation([word_cue(t, i)], denied, start, end, attached, attached)

    def _absent(self, i: int) -> Negation | None:
        """A cue after its noun phrase: "a cup is absent", "chairs are not", "whose head is not visible"."""
        t, cue = self.tokens, word_cue(self.tokens, i)
        after = self._whereabouts_end(t.skip(i + 1, "adv"))
        last = i
        while last > self.floor and (t.tag(last - 1) in ("be", "aux", "adv") or t.frame(last - 1) == "place"):
            last -= 1
        if t.tag(last - 1) in BREAKS or last <= self.floor:  # "absent from the photo is a cup"
            first = t.skip(after, "be")
            negation = self._nominal(i, first) if t.tag(i) != "not" else None
            if negation:
                negation.attached = negation.bound = False
            return negation
        plural = any(token.word in ("are", "were", "do") for token in t[last:i])
        first = last
        while first > self.floor and not t.frame(first - 1):
            tag = t.tag(first - 1)
            listed = tag == "or" or (
                tag == "and" and plural and t.tag(first - 2) == "noun" and not t.frame(first - 2)
            )
            finite = any(token.tag in _FINITE for token in t[last:i])
            if not (tag in (*_NOMINAL, "ing", "done") or t.word(first - 1) == "of" or listed) and not (
                tag == "prep" and finite and t.word(first - 1) != "with"
            ):
                break
            first -= 1
        while (
            plural and t.word(first - 1) == "," and any(token.tag in ("and", "or") for token in t[first:last])
        ):
            earlier = t.skip(first - 2, *_NOMINAL, step=-1) + 1
            if earlier == first - 1 or earlier < self.floor or t.tag(earlier - 1) not in BREAKS:
                break
            first = earlier
        if first == last or t.tag(last - 1) == "num":
            return None
        denied, j = [], first
        while j < last:
            end = min(noun_end(t, j), last)
            end = end if end > j else last
            denied += [having(name, span) for name, span in names(t, j, end)]
            j = t.skip(end, "and", "or", "comma") if t.tag(end) in BREAKS else last
        self.subject = any(token.tag == "noun" and not token.frame for token in t[: min(first, 200)])
        owned = t.word(first - 1) in ("whose", "with") or t.word(first) in ("his", "her", "its", "their")
        start = self._glue(first - (t.word(first - 1) == "with"))
        if owned and self.subject:
            return Negation([cue], denied, start, after, True, True)
        return Negation([cue], denied, start, self._clause_end(after))

    def _free(self, i: int) -> Negation | None:
        """ "Sugar free", written as two words."""
        t = self.tokens
        first = i - 1
        if is_plural(t.word(first)) and t.word(first) not in lex.PLURALS or first < self.floor:
            return None
        if t.tag(i + 1) not in ("noun", "adj", *BREAKS) or t.word(i + 1).endswith("ing"):
            return None
        self.subject = any(token.tag == "noun" and not token.frame for token in t[: min(first, 200)])
        return self._modifier(
            Cue(t.span(i, i + 1), "suffix"), having(t.word(first), t.span(first, i)), first, i + 1
        )

    def _modifier(self, cue: Cue, denied: Predicate, i: int, end: int) -> Negation:
        """A negative adjective, before its noun or after it: "a hatless man", "the bed is unmade"."""
        t = self.tokens
        j = end + (t.tag(end) in ("comma", "and") and t.tag(end + 1) == "adj")
        stop = noun_end(t, j)
        if stop > j and t.tag(stop - 1) == "noun" and t.tag(j) != "det":
            start = i - (
                j == end and i > self.floor and t.tag(i - 1) in ("comma", "and") and t.tag(i - 2) == "adj"
            )
            return Negation([cue], [denied], start, j, True, denied.kind == "state", attributive=True)
        first = t.skip(i - 1, "noun", step=-1) + 1
        if (
            cue.kind == "suffix" and self.floor <= first < i and t.tag(first - 1) == "be"
        ):  # "is fire truck-free"
            denied = having(f"{t.text(first, i)} {denied.target}", Span(t[first].start, denied.span.end))
            i = first
        start = self._glue(i)
        attached = self.subject and not any(
            token.frame == "intro" or token.word == "but" for token in t[start:i]
        )
        bound = attached and (denied.kind == "state" or t.tag(start) == "rel")
        return Negation([cue], [replace(denied)], start, end, attached, bound)
