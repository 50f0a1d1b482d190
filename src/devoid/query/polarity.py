"""Rewrite a text so that it says the opposite."""

from __future__ import annotations

import re

from . import lexicon as lex
from .english import analyse
from .parser import parse
from .phrases import indefinite, noun_end, verb_kind
from .reading import Query, QueryError, leaves, name
from .scopes import Negation
from .tagging import is_plural, lemma
from .tokens import Tokens, article
from .tree import And, Concept, Condition, Node, Not, Or, Span, Subject

_OPPOSITES = {word.removeprefix(prefix): word for word, prefix in lex.PREFIXED.items()} | {
    "present": "absent"
}


def flip(text: str) -> str | None:
    """A contradiction of `text` by one small edit, or None if no rule applies.

    A negated text loses its first negation ("No pleural effusion" to "Pleural effusion is present").
    Any other gains one ("normal" to "abnormal", "Opacity in the lung" to "No opacity in the lung").
    """
    tokens, negations = analyse(text)
    flipped = _affirm(text, tokens, negations[0]) if negations else _deny(text, tokens)
    if not flipped:
        return None
    flipped = " ".join(flipped.split())
    return flipped[0].upper() + flipped[1:] if text.lstrip()[0].isupper() else flipped


def _splice(text: str, start: int, end: int, words: str) -> str:
    rest = text[end:]
    if not text[:start].strip() and rest[1:2].islower():
        rest = rest[0].lower() + rest[1:]
    return text[:start] + words + rest


def _affirm(text: str, t: Tokens, negation: Negation) -> str | None:
    (start, end), kind = negation.cues[0]
    i = next(i for i, token in enumerate(t) if token.end >= end)
    word, first = t.word(i), negation.denied[0]
    if word in lex.UNPEOPLED:
        return _reword(text, t, i, i + 1, "occupied")
    if word.replace("-", "") in lex.BARE:
        return None
    if kind == "prefix":
        return _reword(text, t, i, i + 1, text[end : t[i].end])
    if kind == "suffix":
        own = i - (word == "free")
        if not negation.attributive:
            lead = next(j for j, token in enumerate(t) if token.end > first.span.start) - 1
            if t.tag(lead) != "be":
                return _splice(text, first.span.start, end, first.wording)
            verb = "have" if t.word(lead) == "are" else "has"
            return _splice(text, t[lead].start, end, f" {verb} {indefinite(first.target)}")
        stop = noun_end(t, negation.end)
        return _reword(text, t, own, stop, f"{text[t[negation.end].start : t[stop - 1].end]} {first.wording}")
    if t.word(i - 1) == "but" and t.tag(i) in ("no", "not"):
        text = text[: t[i - 1].start] + "and" + text[t[i - 1].end :]
    if t.tag(i) in ("not", "adv"):
        if t.word(i + 2) == "any" or t.word(i + 1) == "any":
            any_ = t[i + 1 + (t.word(i + 2) == "any")]
            text = text[: any_.start] + indefinite(first.target).removesuffix(first.target) + text[any_.end :]
        if word == "n't" and t.word(i - 1) in ("can", "will"):
            return _splice(text, t[i - 1].start, end, t.word(i - 1))
        return _splice(text, start, end, "").replace(" .", ".")
    if t.tag(i) == "absent" or (word in ("missing", "lacking") and first.span.start < start):
        rest = text[end:].replace(" from ", " in ", 1)
        return text[:start] + ("somewhere" if word == "nowhere" else "present") + rest
    if word == "missing" and t.word(i - 1) in (*lex.ARTICLES, "with"):
        return _reword(text, t, i, i + 2, t.word(i + 1))
    if t.tag(i) == "nobody":
        return _splice(text, start, end, "something" if word == "nothing" else "someone")
    if t.tag(i) == "no":
        if word == "neither":
            return _splice(text, start, end, "both").replace(" nor ", " and ", 1)
        stop = next(j + 1 for j, token in enumerate(t) if token.end >= negation.scope.end)
        if i == 0 and not any(token.tag in ("be", "aux", "verb", "have") for token in t):
            verb = "are" if is_plural(t.word(stop - 1)) else "is"
            return f"{text[end : t[stop - 1].end]} {verb} present{text[t[stop - 1].end :]}"
        determiner = "" if t.tag(i + 1) == "det" else indefinite(first.target).removesuffix(first.target)
        return _splice(text, start, end, determiner)
    if t.tag(i + 1) == "ing":
        return _splice(text, start, end, "while")
    verbs = {"lacks": "has", "lack": "have", "lacked": "had", "misses": "has", "excludes": "includes",
             "omits": "includes", "absence of": "presence of", "lack of": "presence of"}  # fmt: skip
    other = "and " if t.tag(i) == "except" else "full of" if word.endswith(" of") else "with"
    return _splice(text, start, t[i + 1].end if t.word(i + 1) == "any" else end, verbs.get(word, other))


def _reword(text: str, t: Tokens, start: int, end: int, words: str) -> str:
    """Replace tokens, and keep "a" or "an" before them right."""
    if t.word(start - 1) in ("a", "an"):
        start, words = start - 1, f"{article(words.lower())} {words}"
    return _splice(text, t[start].start, t[end - 1].end, words)


def _deny(text: str, t: Tokens) -> str | None:
    for i, token in enumerate(t):
        if (
            token.word in _OPPOSITES
            and t.tag(t.skip(i - 1, "adv", step=-1)) == "be"
            and token.word != "visible"
        ):
            return _reword(text, t, i, i + 1, _OPPOSITES[token.word])
    for i, token in enumerate(t):
        if token.tag == "be" and t.word(i - 1) == "there":
            return _splice(text, token.end, t[i + (t.word(i + 1) in ("a", "an", "some"))].end, " no")
        if token.tag in ("be", "aux") and i:
            return _splice(text, token.end, token.end, " not")
        if token.tag in ("verb", "have") and i and t.word(i - 1) != "to" and token.word != "having":
            base = lemma(token.word)
            base = base if base != token.word or base in lex.VERBS else base.removesuffix("s")
            return _splice(
                text, token.start, token.end, f"{'do' if base == token.word else 'does'} not {base}"
            )
    for i, token in enumerate(t):
        if token.word == "with" and i:
            return _splice(text, token.start, token.end, "without")
        if (
            token.tag == "ing"
            and t.tag(i - 1) == "noun"
            and (verb_kind(token.word) or t.tag(i + 1) != "noun")
        ):
            return _splice(text, token.start, token.start, "not ")
    i = next((i for i, token in enumerate(t) if not token.frame), len(t))
    if noun_end(t, i) == i or not (t.word(i).isascii() and t.word(i)[0].isalpha()):
        return None
    if t.word(i) in _OPPOSITES:
        return _reword(text, t, i, i + 1, _OPPOSITES[t.word(i)])
    if t.tag(noun_end(t, i) - 1) == "adj":
        return _splice(text, t[i].start, t[i].start, "not ")
    return _splice(text, t[i].start, t[i + (t.tag(i) == "det")].start, "no ")


def flip_part(query: Query, span: tuple[int, int]) -> str:
    """A new text in which the wanted or unwanted part at `span` has the opposite polarity.

    The text is written afresh from the tree. Exclusions given beside the text stay out of it.
    """
    start, end = span
    touched = [
        (leaf, wanted)
        for leaf, wanted in leaves(query.tree)
        if leaf.span.start < max(end, start + 1) and start < leaf.span.end
    ]
    if not touched:
        raise QueryError(f"Characters {start} to {end} of the query are no wanted or unwanted part.")
    # A caption's span may reach across the negations inside it.
    part, was_wanted = min(touched, key=lambda found: found[0].span.end - found[0].span.start)
    for quoted in (False, True):
        clauses = sorted(_clauses(query.tree, True, part.span, quoted), key=lambda clause: not clause[1])
        text = ", ".join(dict.fromkeys(words for words, _ in clauses))
        again = parse(text)
        others = {words for words in query.unwanted if words != name(part)}
        stayed = {name(leaf) for leaf, _ in leaves(query.tree) if leaf.span.start == leaf.span.end}
        if set(again.unwanted) == (others - stayed) | ({name(part)} if was_wanted else set()):
            break
    return text


def _clauses(node: Node, wanted: bool, flipped: Span, quoted: bool) -> list[tuple[str, bool]]:
    """The tree as short clauses, each with whether it is affirmative."""
    match node:
        case Concept() | Condition() if node.span.start == node.span.end:
            return []
        case Concept() | Condition():
            words = name(node)
            if wanted != (node.span == flipped):
                return [(words, True)]
            style = isinstance(node, Concept) and node.kind in ("style", "fact")
            literal = words.replace('"', "")
            return [(f'-"{literal}"' if quoted else f"not {words}" if style else f"no {words}", False)]
        case Not():
            return _clauses(node.operand, not wanted, flipped, quoted)
        case Subject() if wanted and node.concept.span != flipped and not quoted:
            return _subject_clauses(node, flipped)
        case Subject():
            return _clauses(node.concept, True, flipped, quoted) + _clauses(
                node.conditions, wanted, flipped, quoted
            )
    clauses = [clause for operand in node.operands for clause in _clauses(operand, wanted, flipped, quoted)]
    options = [words for words, affirmative in clauses if affirmative]
    if isinstance(node, And) or not (wanted and isinstance(node, Or) and options):
        return clauses
    return [(" or ".join(options), True)] + [clause for clause in clauses if not clause[1]]


def _subject_clauses(subject: Subject, flipped: Span) -> list[tuple[str, bool]]:
    """A subject with its conditions still attached."""
    has, lacks, beside = [], [], []
    for leaf, wanted in leaves(subject.conditions):
        assert isinstance(leaf, Condition)
        after = leaf.phrase.startswith(f"{subject.noun} ")
        wording = leaf.phrase.removeprefix(f"{subject.noun} ") if after else f"that is {leaf.target}"
        if wanted != (leaf.span == flipped):
            if subject.bound:
                has.append(wording)
            else:
                beside.append((leaf.target, True))
        elif wording.startswith("with "):
            lacks.append(wording.replace("with", "without", 1))
        else:
            lacks.append(re.sub(r"^(that (?:is|are) )?", r"\1not ", wording))
    said = " and ".join(has + lacks)
    return [(f"{subject.concept.text} {said}".strip(), True), *beside]
