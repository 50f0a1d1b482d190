"""Noun phrases, lists of them, and what can be said of a noun. Affirmative and negated text share these."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from . import lexicon as lex
from .tagging import gerund, is_person, is_plural, lemma
from .tokens import REACH, Tokens, article
from .tree import Concept, Condition, Span

Kind = Literal["part", "worn", "held", "on", "relation", "state"]
_MAX_THING_WORDS = 5


@dataclass(frozen=True)
class Predicate:
    """A `Condition` that has no subject yet. `wording` follows the noun, or precedes it if `attributive`."""

    kind: Kind
    link: str
    target: str
    wording: str
    span: Span
    attributive: bool = False

    def of(self, noun: str) -> Condition:
        phrase = f"{self.wording} {noun}" if self.attributive else f"{noun} {self.wording}"
        return Condition(self.kind, self.link, self.target, phrase, self.span)

    def alone(self) -> Concept:
        """The same words as something that a whole photo shows."""
        if self.kind == "state" and self.target not in lex.MEDIA and not self.wording.startswith("that "):
            return Concept(self.target, self.span, "style" if self.attributive else "caption")
        return concept(self.target, self.span)


def concept(text: str, span: Span) -> Concept:
    """A noun phrase as a concept."""
    if text in lex.STYLES or text in lex.MEDIA or text in lex.MOODS:
        return Concept(text, span, "style")
    return Concept(text, span, "thing" if len(text.split()) <= _MAX_THING_WORDS else "caption")


def indefinite(name: str) -> str:
    """ "Hat" to "a hat"; plurals and mass nouns stay bare."""
    words = name.split(" of ")[0].split()
    bare = is_plural(words[-1]) or words[-1] in lex.MASS or words[-1] in lex.COLOURS - lex.NOUN_LIKE
    return name if bare or words[0] in lex.NUMBERS or words[0].isdigit() else f"{article(name)} {name}"


def having(target: str, span: Span, kind: Kind = "part") -> Predicate:
    link = {"worn": "wearing", "held": "holding"}.get(kind, "with")
    return Predicate(kind, link, target, f"{link} {indefinite(target)}", span)


def state(words: str, span: Span, attributive: bool) -> Predicate:
    return Predicate("state", "", words, words, span, attributive)


def verb_kind(word: str) -> Kind | None:
    """How a verb or "with" ties its object to the subject, if it is a way of having."""
    base = lemma(word)
    if base in lex.WEAR:
        return "worn"
    if base in lex.HOLD:
        return "held"
    return "part" if base in ("with", "w/", "have", "contain", "include", "feature") else None


def adjectives_end(tokens: Tokens, i: int) -> int:
    """The end of a run such as "big, very red and shiny"."""
    end = i
    while True:
        j = end + (end > i and tokens.tag(end) in ("and", "or", "comma"))
        j = tokens.skip(j, "adv")
        if j > i + REACH or tokens.tag(j) != "adj" or tokens.frame(j) not in ("", "presence"):
            return end
        end = j + 1


def noun_end(tokens: Tokens, i: int) -> int:
    """The end of the noun phrase that starts at `i`, or `i` if none does."""
    end = i
    while True:
        j = tokens.skip(end + (end > i), "det", "num")
        k = adjectives_end(tokens, j)
        if tokens.tag(k) != "noun" or tokens.frame(k):
            plain = tokens.skip(j, "adj")  # "in red", "the other one"
            return end if end > i else plain if plain > j or (tokens.tag(j - 1) == "num" and j > i) else i
        while not tokens.frame(k) and (
            tokens.tag(k) == "noun" or (tokens.tag(k) == "adj" and tokens.tag(k + 1) == "noun")
        ):
            if tokens.tag(k - 1) == "noun" and k > j and _starts_afresh(tokens, k):
                break
            k += 1
        end = k
        if tokens.tag(end) != "poss" and (tokens.word(end) != "of" or tokens.frame(end)):
            return end


def _starts_afresh(tokens: Tokens, i: int) -> bool:
    word = tokens.word(i)
    return word in lex.IDIOMS or (word in lex.PRESENT and word != "present")


def name_start(tokens: Tokens, start: int, end: int) -> int:
    """Where a noun phrase's name starts, past its determiners."""
    while start < end - 1 and (
        tokens.tag(start) == "det" or tokens.frame(start) or tokens.word(start) == "single"
    ):
        start += 1
    return start


def names(tokens: Tokens, start: int, end: int) -> list[tuple[str, Span]]:
    """A noun phrase without determiners. "A red or blue car" names two things."""
    start = name_start(tokens, start, end)
    if end - start > 3 and [token.tag for token in tokens[start : start + 3]] == ["adj", "or", "adj"]:
        first = f"{tokens.word(start)} {tokens.text(start + 3, end)}"
        return [
            (first, tokens.span(start, start + 1)),
            (tokens.text(start + 2, end), tokens.span(start + 2, end)),
        ]
    text = tokens.text(start, end)
    if end - start == 1:
        text = lex.ANYBODY.get(text) or lex.NOBODY.get(text) or text.strip('"') or text
    return [(text, tokens.span(start, end))]


def noun_list(tokens: Tokens, i: int, after_no: bool = False) -> list[tuple[int, int]]:
    """The noun phrases that one cue or verb governs: "cats, dogs or birds".

    "And" and commas also start new clauses, so they go on with the list only if the items look alike.
    """
    items: list[tuple[int, int]] = []
    sure = 0
    start, joint = i, "or"
    while (end := noun_end(tokens, start)) > start:
        if items and not _goes_on(tokens, items[0], (start, end), joint, after_no):
            break
        items.append((start, end))
        sure = len(items) if joint != "comma" else sure
        start = end + (tokens.word(end) == ",")
        if tokens.tag(start) in ("and", "or"):
            joint, start = tokens.tag(start), start + 1
            start += tokens.word(start) == "even"
        elif start > end and (len(items) == 1 or joint == "comma"):
            joint = "comma"
        else:
            break
    to_the_end = items and tokens.tag(items[-1][1]) == "stop" and (not after_no or len(items) > 2)
    return items if to_the_end and tokens.word(items[-1][0]) not in lex.ARTICLES else items[:sure]


def _goes_on(
    tokens: Tokens, first: tuple[int, int], item: tuple[int, int], joint: str, after_no: bool
) -> bool:
    start, end = item
    if tokens.tag(end) == "without" or (tokens.word(end), tokens.tag(end + 1)) == ("with", "no"):
        return False
    if joint == "or":
        return True
    if tokens.tag(end - 1) == "adj" or (
        tokens.tag(start) in ("det", "num") and tokens.tag(first[0]) != "det"
    ):
        return False
    if tokens.tag(end) in ("be", "verb", "aux", "have") and tokens.tag(start) == "det":
        return False
    return not (after_no and tokens.tag(start) == "adj" and tokens.tag(first[0]) != "adj")


def possessions(tokens: Tokens, items: list[tuple[int, int]], kind: Kind) -> tuple[list[Predicate], int]:
    """What a subject has, with the words that say where: "a hat on", "a cup in her hand", "a cat on it"."""
    found = [having(name, span, kind) for item in items for name, span in names(tokens, *item)]
    end = items[-1][1]
    posed = tokens.tag(end) in ("adj", "done") or tokens.word(end) in ("up", "down")
    posed &= not tokens.frame(end) and tokens.word(end) not in lex.PRESENT and len(found) == 1
    if posed and tokens.tag(end + 1) in ("stop", "comma", "and", "but"):  # "with its mouth open"
        words = f"with {tokens.text(items[0][0], end + 1)}"
        start = name_start(tokens, *items[0])
        pose = state(words, tokens.span(start, end + 1), attributive=False)
        return [replace(pose, target=tokens.text(start, end + 1))], end + 1
    j = tokens.skip(end, "be")
    verb = lemma(tokens.word(j)) if tokens.tag(j) in ("ing", "done") else ""
    j += bool(verb)
    if verb in lex.CONTACT | lex.HOLD and tokens.word(j) in ("it", "them"):
        where = f"{tokens.word(j - 1)} it"
        return [replace(p, kind="on", link="under", wording=f"{p.wording} {where}") for p in found], j + 1
    link, after = tokens.word(j), tokens.word(j + 1)
    if tokens.tag(j) != "prep" or tokens.frame(j) or link in ("with", "of", "for", "to"):
        return found, end
    owned = after in ("his", "her", "their", "its")
    place = tokens.word(j + 1 + owned)
    if not verb and link in ("in", "on", "around", "over") and place in lex.HANDS | lex.BODY:
        if place in lex.HANDS and link == "in":
            return [having(p.target, p.span, "held") for p in found], j + 2 + owned
        return [having(p.target, p.span, "worn") for p in found], j + 2 + owned
    if after in ("it", "them", "him", "top") or (after == "her" and tokens.tag(j + 1) == "pron"):
        if tokens.frame(0) == "intro" and tokens.frame(items[0][0] - 1) == "intro":
            return found, j + 2  # "this image has a dog in it"
        where = "on it" if after == "top" else f"{link} {after}"
        kind, link = ("on", "under") if link in lex.ON else ("relation", "near")
        return [replace(p, kind=kind, link=link, wording=f"{p.wording} {where}") for p in found], j + 2
    if not verb and owned:
        stop = noun_end(tokens, j + 1)
        return [replace(p, wording=f"{p.wording} {tokens.text(j, stop)}") for p in found], max(stop, end)
    if not verb and link in ("on", "inside") and noun_end(tokens, j + 1) == j + 1:
        return [having(p.target, p.span, "worn" if link == "on" else kind) for p in found], j + 1
    return found, end


def predicates(tokens: Tokens, i: int) -> tuple[list[Predicate], int]:
    """What the words at `i` say of a subject (several things for a list), and where they end."""
    tag, word = tokens.tag(i), tokens.word(i)
    if kind := verb_kind(word):
        start = i + 1 + (word in ("dressed", "clad") and tokens.word(i + 1) == "in")
        if items := noun_list(tokens, start):
            return possessions(tokens, items, kind)
    if tag == "prep":
        return _located(tokens, i, i)
    if tag in ("ing", "verb", "done"):
        return _action(tokens, i)
    end = noun_end(tokens, i)
    one = tokens.skip(first := tokens.skip(i, "det"), "adj")
    if one > first and tokens.word(one) in ("one", "ones"):  # "the red ones"
        return [state(tokens.text(first, one), tokens.span(first, one), attributive=True)], one + 1
    if tag in ("det", "num", "noun") or (end > i and tokens.tag(end - 1) == "noun"):
        items = noun_list(tokens, i)
        found = [_identity(name, span) for item in items for name, span in names(tokens, *item)]
        return found, items[-1][1] if items else i
    end = tokens.skip(tokens.skip(i, "adv"), "adj")
    if tokens.tag(end - 1) != "adj" or end == i:
        return [], i
    if tokens.tag(end) == "and" and word in lex.COLOURS and tokens.word(end + 1) in lex.COLOURS:
        end += 2
    i += word in ("too", "so") and end > i + 1
    return [state(tokens.text(i, end), tokens.span(i, end), attributive=True)], end


def _identity(name: str, span: Span) -> Predicate:
    if name in lex.MEDIA:
        return state(name, span, attributive=True)
    return Predicate("state", "", name, f"that {'are' if is_plural(name) else 'is'} {indefinite(name)}", span)


def _located(tokens: Tokens, i: int, preposition: int, verb: str = "") -> tuple[list[Predicate], int]:
    """ "Next to a car", "sitting on a bench", "in a red coat", "on the left"."""
    start = tokens.skip(preposition, "prep")
    link = " ".join(filter(None, [verb, tokens.text(preposition, start)]))
    items = noun_list(tokens, start)
    if not items:
        end = start + (tokens.tag(start) == "pron")
        return [state(f"{link} {tokens.text(start, end)}".strip(), tokens.span(i, end), False)], end
    found = []
    for first, end in items:
        head = tokens.word(end - 1)
        clothing = head in lex.CLOTHES or head.removesuffix("s") in lex.CLOTHES or head in lex.COLOURS
        wording = f"{link} {tokens.text(first, end)}"
        for name, span in names(tokens, first, end):
            if link == "in" and clothing:
                found.append(having(name, span, "worn"))
            elif head in lex.SIDES or (end - first == 1 and not verb and indefinite(head) != head):
                found.append(state(wording, tokens.span(i, end), False))
            else:
                found.append(Predicate("relation", link, name, wording, span))
    return found, items[-1][1]


def _action(tokens: Tokens, i: int) -> tuple[list[Predicate], int]:
    word, base = tokens.word(i), lemma(tokens.word(i))
    verb = gerund(word) if tokens.tag(i) == "verb" else word
    linked = tokens.tag(i + 1) == "prep" and not tokens.frame(i + 1)
    if tokens.word(i + 1) == "with":  # "playing with a ball" is one action, and "smiling with a hat" is not
        linked = tokens.tag(i) == "done" or base not in lex.PLAIN_VERBS or base in ("play", "talk")
    start = tokens.skip(i + 1, "prep") if linked else i + 1
    end = noun_end(tokens, start)
    if end > start and (
        (base in lex.POSTURES and linked) or (base in lex.CONTACT and tokens.tag(i) != "done")
    ):
        return _located(tokens, i, i + 1, verb)
    if end == start:
        end += tokens.tag(start) == "pron" or tokens.word(start) in ("away", "alone", "together")
    words = " ".join(filter(None, [verb, tokens.text(i + 1, end)]))
    return [state(words, tokens.span(i, end), tokens.tag(i) == "done" and end == i + 1)], end


def head_start(tokens: Tokens, start: int, end: int) -> int:
    """Where the noun of a noun phrase starts, past determiners, numbers and properties."""
    i = tokens.skip(name_start(tokens, start, end), "det", "num")
    group = tokens.skip(i, "adj")
    if tokens.word(group) in lex.GROUPS and tokens.word(group + 1) == "of" and group + 2 < end:
        i = tokens.skip(group + 2, "det", "num")
    head = adjectives_end(tokens, i)
    for j in range(i, min(head, end - 1)):  # in "fishing net" and "racing car" the verb names a kind
        word = tokens.word(j)
        if (
            word.endswith("ing")
            and lemma(word) not in lex.PLAIN_VERBS
            and not is_person(tokens.word(end - 1))
        ):
            return j
    return min(head, end - 1)
