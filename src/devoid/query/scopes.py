"""What each cue negates, and which words leave the sentence with it."""

from __future__ import annotations

from dataclasses import dataclass, field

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
from .surroundings import NOMINAL, Surroundings
from .tagging import is_person, is_plural, lemma
from .tokens import Tokens
from .tree import Span

_FINITE = ("be", "aux", "have", "verb")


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
    together: bool = False  # "not both a hat and gloves" allows either
    inner: Negation | None = None  # "no workers without helmets"
    scope: Span = field(init=False)

    def __post_init__(self) -> None:
        self.scope = Span(min(p.span.start for p in self.denied), max(p.span.end for p in self.denied))


class Scopes(Surroundings):
    """One pass over the tokens. No rule looks back past the negation before, which keeps it linear."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self.found: list[Negation] = []
        i = 0
        while i < len(tokens):
            if negation := self._stacked(i):
                self._add(negation)
                i = self.floor = max(negation.end, i + 1)
            else:
                if not self.subject and tokens.tag(i) in ("noun", "num") and not tokens.frame(i):
                    self.first_noun = i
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
        negation = self._single(j) or self._next_word(j)
        if negation:
            negation.cues[:0] = outer
            negation.start = min(negation.start, i)
        return negation

    def _next_word(self, i: int) -> Negation | None:
        """A cue that no rule can read still negates the word after it: "without me"."""
        t = self.tokens
        if t.tag(i) not in ("no", "not", "without") or t.tag(i + 1) in (*BREAKS, "no", "without", "nobody"):
            return None
        j = i + 1 + (t.tag(i + 1) == "det" and t.tag(i + 2) not in BREAKS)
        return Negation([word_cue(t, i)], [having(t.word(j), t.span(j, j + 1))], self.glue(i), j + 1)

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

    # One rule for each shape of negation

    def _nominal(self, i: int, first: int, link: Kind | None = None) -> Negation | None:
        """A cue before noun phrases: "no cars", "without a hat or gloves", "nobody"."""
        t, cues = self.tokens, [word_cue(self.tokens, i)]
        first += t.word(first) in ("(", ":", "even", "for")
        if t.word(first) in ("lack of", "absence of", *lex.SHORTAGE):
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
        if t.tag(i) != "no" and not self.subject and t.word(items[0][1]) == "," and t.tag(first) == "det":
            items = items[:1] if t.tag(items[-1][1]) != "stop" else items  # "without a hat, a man and ..."
        lead = t.skip(i - 1, "adv", step=-1)
        noun_like = t.word(i) in ("lack of", "absence of", "missing")
        while noun_like and lead >= self.floor and t.tag(lead) in ("det", "adj", "adv"):
            lead -= 1  # "with a complete lack of"
        lead -= t.word(i) == "absence of" and t.word(lead) == "in"
        governed = lead >= self.floor and not t.frame(lead) and verb_kind(t.word(lead))
        if t.tag(i) == "without" and t.word(lead) not in ("with", "has", "have"):
            governed = None
        shares = t.tag(i) in ("no", "not", "without") or (
            t.tag(i) == "nobody" and t.tag(i + 1) not in _FINITE
        )
        shared = self._shared_link(lead) if shares else None
        if shared == "part" and (t.tag(i) == "not" or (t.word(lead) == "but" and t.tag(i) != "without")):
            shared = None  # "with a garden but no cars" may be about the photo
        kind = link or governed or shared
        start = self.glue(lead if governed else lead + 1)
        denied, end = possessions(t, items, kind or "part")
        end += t.word(end) == ")" and t.word(items[0][0] - 1) == "("

        glue = t[start:i]
        aloof = any(token.frame == "intro" or token.word in ("but", "where", "while") for token in glue)
        placed = denied[0].kind != "part" or end > items[-1][1]
        loose = self.whereabouts_end(end) > end
        attached = bool(kind or t.tag(i) == "without" or placed) and self.has_subject(start)
        of_photo = loose or (aloof and not shared) or (t.tag(start) == "comma" and governed)
        if t.tag(i) == "except" or (of_photo and not placed) or any(token.frame == "intro" for token in glue):
            attached = False
        doing = t.tag(i) == "nobody" and t.tag(end) == "ing" and lemma(t.word(end)) not in lex.POSTURES
        if not attached or doing:
            return self._free_standing(cues, denied, start, end, items)
        relative = any(token.tag == "rel" for token in glue)
        negation = Negation(cues, denied, start, self.whereabouts_end(end), True, placed or relative)
        if t.tag(end) in ("and", "but") and t.tag(start) not in BREAKS:
            if governed and noun_end(t, end + 1) > end + 1:
                negation.start, negation.end = lead + 1, end + 1  # "with no shirt and a beard" keeps "with"
            elif t.tag(end + 1) in ("prep", "ing"):
                negation.end = end + 1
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
            denied = [state(p.of(denied[0].target).phrase, span, False) for p in said] or denied
            end = stop
        terse = cues[0].kind == "minus" or (t.tag(items[0][0] - 1) in ("without", "except") and self.subject)
        return Negation(cues, denied, start, self.whereabouts_end(end) if terse else self.clause_end(end))

    def _shared_link(self, i: int) -> Kind | None:
        """The "with" or "wearing" that governs "no shoes" in "with a hat and no shoes"."""
        t = self.tokens
        if t.tag(i) not in ("and", "comma") and t.word(i) != "but":
            return None
        while i >= self.floor and (t.tag(i) in (*NOMINAL, "and", "comma") or t.word(i) in ("of", "but")):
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
        return kind if kind in ("worn", "held", "part") else None

    def _not(self, i: int) -> Negation | None:
        t = self.tokens
        j = i + 1
        while (
            (t.tag(j) in ("be", "adv") and t.word(j) not in lex.DEGREES)
            or t.word(j) in ("(", ":")
            or (t.word(j) == "to" and t.tag(j + 1) in ("be", "verb", "have"))
        ):
            j += 1
        before = t.skip(i - 1, "adv", step=-1)
        relative = t.tag(t.skip(before, "be", "aux", step=-1)) == "rel"
        if t.frame(j) == "intro" and t.tag(j) != "det":  # "does not include"
            while t.frame(j) == "intro" and t.tag(j) not in ("det", "num"):
                j += 1
            return self._nominal(i, j) or self._predicate(i, j)
        follows = t.frame(j) in ("presence", "place") or t.frame(j - 1) == "presence" or t.tag(j) in BREAKS
        if follows and not relative and (negation := self._absent(i)):
            return negation
        if t.word(j) in lex.WHEREABOUTS and t.tag(j + 1) in BREAKS and not relative:
            return self._absent(i)
        containing = lemma(t.word(j)) in lex.CONTAIN and t.tag(j) in ("verb", "ing", "have")
        if containing and (negation := self._nominal(i, j + 1, "part")):
            return negation
        copula = t.tag(before) == "be" and not t.frame(before)
        end = noun_end(t, j)
        if (
            end > j
            and t.tag(end - 1) != "adj"
            and t.word(end - 1) != "ones"
            and not (copula and self.subject)
        ):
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
        j += lemma(t.word(j).replace("getting", "get")) == "get" and t.tag(j + 1) == "done"
        denied, end = predicates(t, j)
        if not denied:
            return None
        while t.tag(k := end + (t.word(end) == ",")) == "or" or (k > end and t.tag(k + 1) == "or"):
            more, stop = predicates(t, k + (t.tag(k) == "or"))
            if not more:
                break
            denied, end = denied + more, stop
        start = self.glue(i)
        if t.tag(i - 1) == "det" and t.tag(end) == "noun":  # "a not so clean room"
            return Negation([word_cue(t, i)], denied, i, end, True, True, attributive=True)
        relative = any(token.tag == "rel" for token in t[start:i])
        picture = any(token.frame == "intro" for token in t[start:i]) or all(
            (p.target in lex.STYLES | lex.MEDIA and not (relative and p.target in lex.COLOURS))
            or (p.target in lex.MOODS and t.tag(start) == "comma")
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
        after = self.whereabouts_end(t.skip(i + 1, "adv"))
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
            if not (tag in (*NOMINAL, "ing", "done") or t.word(first - 1) == "of" or listed) and not (
                tag == "prep" and finite and t.word(first - 1) != "with"
            ):
                break
            first -= 1
        while (
            plural and t.word(first - 1) == "," and any(token.tag in ("and", "or") for token in t[first:last])
        ):
            earlier = t.skip(first - 2, *NOMINAL, step=-1) + 1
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
        self.forget(first)
        owned = t.word(first - 1) in ("whose", "with") or t.word(first) in ("his", "her", "its", "their")
        start = self.glue(first - (t.word(first - 1) == "with"))
        if owned and self.subject:
            return Negation([cue], denied, start, after, True, True)
        return Negation([cue], denied, start, self.clause_end(after))

    def _free(self, i: int) -> Negation | None:
        """ "Sugar free", written as two words."""
        t = self.tokens
        first = i - 1
        if (is_plural(t.word(first)) and t.word(first) not in lex.PLURALS) or first < self.floor:
            return None
        if t.tag(i + 1) not in ("noun", "adj", *BREAKS) or t.word(i + 1).endswith("ing"):
            return None
        self.forget(first)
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
        start = self.glue(i)
        attached = self.subject and not any(
            token.frame == "intro" or token.word == "but" for token in t[start:i]
        )
        bound = attached and (denied.kind == "state" or t.tag(start) == "rel")
        return Negation([cue], [denied], start, end, attached, bound)
