"""The front end for languages other than English. It knows their logic, and leaves their nouns as typed."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from . import lexicon as lex
from .phrases import having
from .reading import Mark, Query
from .subjects import all_of, any_of
from .tree import And, Concept, Node, Not, Span, Subject
from .words import is_english

UNKNOWN = "unknown"  # the language of a text that is not English and that no table fits
_ROLES = "whole", "nobody", "no", "no_after", "and", "with", "ends", "filler"
_WORD = re.compile(r"[^\W\d_]+")
_MOST_THING_WORDS = 3


class Piece(NamedTuple):
    role: str  # "noun" for the words between those of the table
    span: Span


@dataclass(frozen=True)
class Language:
    code: str
    table: dict[str, Any]

    def words(self, role: str) -> list[str]:
        return [word.replace("_", " ") for word in self.table.get(role, "").split()]

    @cached_property
    def _markers(self) -> tuple[re.Pattern[str], dict[str, str]]:
        roles = {word: role for role in reversed(_ROLES) for word in self.words(role)}
        patterns = [self._pattern(word) for word in sorted(roles, key=len, reverse=True)]
        roles |= dict.fromkeys(suffixes := self.words("no_suffix"), "no_after")
        patterns += [
            rf"(?<=\w\w){suffix}\b" if self.code != "ko" else rf"(?<=\w){suffix}\b" for suffix in suffixes
        ]
        return re.compile("|".join([*patterns, r"[,;.!?、，。；！？()]"])), roles

    def _pattern(self, word: str) -> str:
        if not self.table.get("unspaced"):
            return rf"(?<!\w){word.replace(' ', '[ ]+')}" + r"(?!\w)" * (not word.endswith("'"))
        # A particle of one hiragana is told from a syllable of a word by its neighbours.
        return rf"(?<![ぁ-ゖ]){word}(?![ぁ-ゖ])" if re.fullmatch("[ぁ-ゖ]", word) else word

    def pieces(self, text: str) -> list[Piece]:
        (pattern, roles), found, start = self._markers, [], 0
        for match in [*pattern.finditer(text), None]:
            role = roles.get(" ".join(match[0].split()), "comma") if match else ""
            if role != "whole":
                noun = re.search(r"\w(?:.*\w)?", text[start : match.start() if match else len(text)])
                if noun and noun[0] not in self.words("of"):
                    found.append(Piece("noun", Span(start + noun.start(), start + noun.end())))
                if match:
                    found.append(Piece(role, Span(*match.span())))
                    start = match.end()
        return found


@cache
def languages() -> dict[str, Language]:
    import tomllib

    tables = tomllib.loads(Path(__file__).with_name("languages.toml").read_text(encoding="utf-8"))
    return {code: Language(code, table) for code, table in tables.items()}


def read(text: str) -> Query | None:
    """None for English. Words such as "sin", "die" and "pas" count only beside a word that is not English."""
    lowered = re.sub(r"\s", " ", "".join(letter.lower()[0] for letter in text)).replace("’", "'")
    words = _WORD.findall(lowered)
    if not lex.ONLY_ENGLISH.isdisjoint(words):
        return None
    strange = [word for word in words if not is_english(word) and (len(word) > 1 or not word.isascii())]
    if not strange and lex.ENGLISH_TOO.isdisjoint(words):
        return None
    if language := _language(lowered, words, strange):
        return _query(text, lowered, language)
    if re.search(r"(?:^|,)\s*no |(?:^| )-\w", lowered):  # an English cue before foreign nouns
        return None
    if len(strange) < max(2, len(words) / 2 + 0.5) and not re.search(
        r"[^\W\d_\x00-\u024f]{2}", "".join(strange)
    ):
        return None
    whole = Concept(" ".join(lowered.split()), Span(len(text) - len(text.lstrip()), len(text.rstrip())))
    kind: Any = "thing" if len(words) <= 2 else "caption"
    instance = Subject(whole.text, whole, And(()), bound=True)
    return Query(
        text, replace(whole, kind=kind), whole.text, instance, (Mark(whole.span, "wanted"),), UNKNOWN
    )


def _language(text: str, words: list[str], strange: list[str]) -> Language | None:
    if not text.isascii():
        for language in languages().values():
            if re.search(language.table.get("script", "(?!)"), text) and "no" not in words:
                return language

    def evidence(language: Language) -> float:
        """A cue counts for more than an article, and a word that English has too counts for less."""
        pieces = [(role, text[span.start : span.end]) for role, span in language.pieces(text)]
        nouns = [word for role, piece in pieces if role == "noun" for word in piece.split()]
        found = [(role, piece) for role, piece in pieces if role not in ("noun", "comma")]
        has_cue = any(role.startswith("no") for role, _ in found)
        if not has_cue and sum(noun in strange for noun in nouns) < len(nouns) / 2:
            return 0  # English with a loan, such as "a cul de sac at night"
        found += [("people", word) for word in words if word in language.words("people") and word != "person"]
        own = [(role, word) for role, word in found if word not in lex.ENGLISH_FUNCTION_WORDS]
        if not strange and len(own) < 2:
            return 0
        return sum(3 if role.startswith("no") else 0.5 if is_english(word) else 1 for role, word in own)

    best = max((each for each in languages().values() if "script" not in each.table), key=evidence)
    return best if evidence(best) >= 1 else None


class _Noun(NamedTuple):
    span: Span
    cue: Span | None  # of its negation
    of_subject: bool  # "a street without cars", and not "a street, no cars"
    joint: str = ""


def _nouns(text: str, pieces: list[Piece], language: Language) -> Iterator[_Noun]:
    pieces = [piece for piece in pieces if piece.role != "filler"]
    cue, linked, waiting = None, False, list[_Noun]()
    for place, (role, span) in enumerate(pieces):
        before = pieces[place - 1].role if place else "comma"
        if role == "noun":
            waiting.append(_Noun(span, cue, linked, before))
        elif role in ("no", "with"):
            linked = linked or before == "noun" or text[span.start : span.end] in lex.FOREIGN_WITHOUT
            cue = span if role == "no" else None
        elif role == "nobody":
            waiting.append(_Noun(span, cue or span, before in ("noun", "no")))
        elif role == "no_after" and waiting and before == "noun":
            _negate_last(waiting, span, text, language)
        elif role == "ends" or (role == "comma" and not _list_goes_on(pieces[place + 1 :])):
            cue, linked = None, False
    yield from waiting


def _list_goes_on(following: list[Piece]) -> bool:
    """After a comma, as in "sin coches, motos ni camiones"."""
    return [piece.role for piece in following[:2]] in (["noun", "and"], ["noun", "no"], ["noun", "comma"])


def _negate_last(nouns: list[_Noun], cue: Span, text: str, language: Language) -> None:
    """A cue that follows negates the last word before it, and the words that are listed with that."""
    last = nouns[-1]
    if not language.table.get("unspaced") and (space := text.rfind(" ", *last.span)) >= 0:
        listed = language.code == "ko" and text[space - 1] in "과와나랑"  # these endings say "and"
        nouns[-1:] = [
            last._replace(span=Span(last.span.start, space)),
            _Noun(Span(space + 1, last.span.end), None, False, "and" * listed),
        ]
    for place in reversed(range(len(nouns))):
        nouns[place] = nouns[place]._replace(cue=nouns[place].cue or cue, of_subject=True)
        if nouns[place].joint != "and":
            break


def _query(text: str, lowered: str, language: Language) -> Query:
    found = list(_nouns(lowered, language.pieces(lowered), language))
    found = found or [_Noun(Span(len(text) - len(text.lstrip()), len(text.rstrip())), None, False)]

    def concept(noun: _Noun) -> Concept:
        words = " ".join(lowered[noun.span.start : noun.span.end].split())
        if noun.cue and len(words) > 1 and words[-1] in language.words("particles"):
            words = words[:-1]
        if words in language.words("nobody") or words in language.words("people"):
            return Concept(words, noun.span, english="people")
        return Concept(words, noun.span, "thing" if len(words.split()) <= _MOST_THING_WORDS else "caption")

    def signed(node: Node, noun: _Noun) -> Node:
        return Not(node, noun.cue, noun.span) if noun.cue else node

    wanted = [noun for noun in found if not noun.cue and not noun.of_subject]
    main = concept(wanted[0]) if wanted else None
    said = [noun for noun in found if noun not in wanted and main]
    attached = [noun for noun in said if noun.of_subject or language.table.get("unspaced")]

    def conditions(nouns: list[_Noun]) -> Node:
        assert main
        each = [
            replace(having(concept(n).text, n.span).of(main.text), english=concept(n).english) for n in nouns
        ]
        return all_of([signed(condition, noun) for condition, noun in zip(each, nouns, strict=True)])

    parts: list[Node] = list(map(concept, wanted))
    if main and attached:
        parts[0] = Subject(main.text, main, conditions(attached), bound=False)
    is_choice = len(wanted) > 1 and any(
        lowered[a.span.end : b.span.start].strip() in lex.FOREIGN_OR for a, b in itertools.pairwise(wanted)
    )
    parts = [any_of(parts)] if is_choice else parts
    parts += [signed(concept(noun), noun) for noun in found if noun not in wanted and noun not in attached]
    marks = {Mark(noun.span, "unwanted" if noun.cue else "wanted") for noun in found}
    marks |= {Mark(noun.cue, "cue") for noun in found if noun.cue and noun.cue != noun.span}
    affirmative = ", ".join(concept(noun).text for noun in found if not noun.cue)
    instance = Subject(main.text, main, conditions(said), bound=True) if main else None
    return Query(text, all_of(parts), affirmative, instance, tuple(sorted(marks)), language.code)
