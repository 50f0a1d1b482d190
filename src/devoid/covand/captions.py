"""Captions: ways to word one, and the parser's check of any."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator

from devoid.query import QueryError, cues, parse
from devoid.query.reading import leaves, name
from devoid.query.tagging import is_participle, is_person, is_plural, lemma

_FLEXIBLE = 0.6  # the weight of a flexible wording against a regular one
_FILLERS = re.compile(r"an?|the|any|some|of|is|are|with|has|have|having|wearing|holding|carrying")


def _clause(noun: str) -> tuple[str, ...]:
    """The start of a relative clause, and the forms of be, do, have and lack that agree with the noun."""
    head = noun.split()[-1]
    verbs = ("are", "do", "have", "lack") if is_plural(head) else ("is", "does", "has", "lacks")
    return f"{noun} {'who' if is_person(head) else 'that'}", *verbs


def affirmations(noun: str, attribute: str) -> list[str]:
    """Each way to state an attribute such as "red" or "wearing a hat", the plainest first."""
    who, be, _, have, _ = _clause(noun)
    link, _, thing = attribute.partition(" ")
    after, clause = f"{noun} {attribute}", f"{who} {be} {attribute}"
    if link == "with":
        return [after, f"{who} {have} {thing}"]
    if link == "wearing":
        return [after, f"{noun} with {thing}", clause, f"{noun} in {thing}", f"{who} {have} {thing} on"]
    if thing:
        return [after, clause]
    return [after, f"{link} {noun}", clause] if link.endswith("ing") else [f"{link} {noun}", clause]


def wordings(noun: str, attribute: str) -> Iterator[tuple[str, float]]:
    """Each way to deny an attribute such as "red" or "wearing a hat", with how often it should be used."""
    who, be, do, have, lack = _clause(noun)
    link, _, thing = attribute.partition(" ")
    bare = re.sub(r"^an? ", "", thing)
    if link != "with":
        yield f"{who} {be} not {attribute}", 1
        yield f"{who} {be}n't {attribute}", 0.6
        if thing or link.endswith("ing"):
            yield f"{noun} not {attribute}", 1
        elif is_participle(link):
            yield f"un{link} {noun}", 2 * _FLEXIBLE
        elif not link.endswith("doors"):
            yield f"non-{link} {noun}", 2 * _FLEXIBLE
    if link == "near":
        yield f"{noun} with no {bare} nearby", 1.5
        yield f"{noun} without {thing} nearby", 1.5
    if link == "with" or (link == "wearing" and (bare != thing or is_plural(bare))):
        yield f"{noun} without {thing}", 2
        yield f"{noun} with no {bare}", 1
        yield f"{who} {do}n't have {thing}", 0.4
        yield f"{who} {have} no {bare}", 0.4
        if link == "wearing":
            yield f"{noun} wearing no {bare}", 0.4
        for cue in (f"{noun} lacking", f"{who} {lack}", f"{noun} devoid of", f"{noun} missing"):
            yield f"{cue} {thing}", _FLEXIBLE
        if bare in ("hat", "beard", "collar"):
            yield f"{bare}less {noun}", 2 * _FLEXIBLE
        elif bare == thing and link == "with" and " " not in bare and not is_plural(bare):
            yield f"{bare}-free {noun}", _FLEXIBLE


def deny(noun: str, attribute: str, rng: random.Random) -> str | None:
    """A seeded caption that denies the attribute, among those that the parser reads as meant."""
    drawn = sorted(wordings(noun, attribute), key=lambda each: rng.expovariate(each[1]))
    article = rng.random() < 0.5 and not is_plural(noun.split()[-1])
    for words, _ in drawn:
        caption = f"{'an' if words[0] in 'aeiou' else 'a'} {words}" if article else words
        if fault(caption, attribute) is None:
            return caption
    return None


def fault(caption: str, attribute: str) -> str | None:
    """Why the parser does not read a caption as denying this attribute and no other, if it does not."""
    try:
        query = parse(caption)
    except QueryError:
        return "is empty or too long"
    if not cues(caption):
        return "has no negation"
    tree = query.instance.conditions if query.instance else query.tree
    denied = [_stems(name(leaf)) for leaf, wanted in leaves(tree) if not wanted]
    meant = _stems(attribute)
    named = meant <= _stems(caption).union(*denied)  # "without a hat" says more than "without a red hat"
    if not (denied and named and all(words & meant for words in denied)):
        return f'does not deny just "{attribute}"'
    return None


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower().replace("nearby", "near"))
    return {lemma(word).removesuffix("s") for word in words if not _FILLERS.fullmatch(word)}
