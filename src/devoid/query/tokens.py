"""Text to tokens, and tokens back to text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from . import lexicon as lex
from .tree import Span

_LETTER = r"""[^\s.,;:!?()\[\]{}"“”„«»'’‘`´ʼ/|+*#=<>…—–−\-，。；！？]"""
_APOSTROPHE = "['’‘`´ʼ]"
_TOKEN = re.compile(
    rf"(?:w/o|b/w|and/or)\b|w/(?!\S)|\d+(?:[.,:/]\d+)+|(?<!\S){_APOSTROPHE}\s*s\b"
    rf"|{_LETTER}+(?:(?:-|{_APOSTROPHE}){_LETTER}+)*|\S",
    re.IGNORECASE,
)
REACH = 12  # no run of like words is longer in a real sentence, and a bound keeps parsing linear
_STRAIGHT = str.maketrans("’‘`´ʼ“”„«»‐‑", "'''''\"\"\"\"\"--")
_CLITIC = re.compile(r"(.+)('(?:s|re|m|ll|d|ve))|(there|that|who)(s)")
_TIGHT = frozenset([*".,;:!?)]", "'s", "n't", "'re", "'m", "'ll", "'d", "'ve"])


@dataclass(slots=True)
class Token:
    """A word, a fixed phrase or a quotation. `word` is in lower case, with straight quotes."""

    word: str
    start: int
    end: int
    tag: str = ""
    frame: str = ""


class Tokens(list[Token]):
    """Tokens that can be asked about positions past either end."""

    def word(self, i: int) -> str:
        return self[i].word if 0 <= i < len(self) else ""

    def tag(self, i: int) -> str:
        return self[i].tag if 0 <= i < len(self) else "stop"

    def frame(self, i: int) -> str:
        return self[i].frame if 0 <= i < len(self) else ""

    def skip(self, i: int, *tags: str, step: int = 1) -> int:
        """The first position from `i` whose tag is none of these, looking at most `REACH` tokens far."""
        stop = i + step * REACH
        while i != stop and 0 <= i < len(self) and self[i].tag in tags:
            i += step
        return i

    def span(self, start: int, end: int) -> Span:
        return Span(self[start].start, self[end - 1].end)

    def text(self, start: int, end: int) -> str:
        return join(self[start:end])


def join(tokens: Iterable[Token]) -> str:
    """Fluent text from tokens, which need not be neighbours."""
    pieces: list[str] = []
    previous = None
    for token in tokens:
        if previous and token.word not in _TIGHT and (previous.end != token.start or previous.word == ","):
            pieces.append(" ")
        pieces.append(token.word)
        previous = token
    return "".join(pieces)


def article(word: str) -> str:
    vowel = word.startswith((*"aeiou", "hour")) and not word.startswith(("uni", "use", "ute", "eu", "one"))
    return "an" if vowel else "a"


def tokenize(text: str) -> Tokens:
    return _join_literals(_join_phrases(_join_quotations(_words(text))))


def _words(text: str) -> list[Token]:
    """Words and punctuation, with "n't" and "'s" on their own."""
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        word, (start, end) = "".join(match[0].lower().translate(_STRAIGHT).split()), match.span()
        ending = next((e for e in ("n't", "nt") if word.endswith(e)), "")
        verb = lex.CONTRACTED.get(word.removesuffix(ending)) if ending else None
        if word == "n't" and tokens:
            tokens[-1].word = lex.CONTRACTED.get(tokens[-1].word, tokens[-1].word)
        if word == "cannot":
            verb, ending = "can", "not"
        if verb:
            cut = end - len(ending)
            tokens += [Token(verb, start, cut), Token("not" if ending == "not" else "n't", cut, end)]
        elif clitic := _CLITIC.fullmatch(word):
            cut = end - len(clitic[2] or clitic[4])
            tokens += [Token(clitic[1] or clitic[3], start, cut), Token(clitic[2] or "'s", cut, end)]
        else:
            tokens.append(Token(word, start, end))
    return tokens


def _merged(tokens: list[Token], tag: str = "") -> Token:
    word = join(tokens).replace("cann't", "can't").replace("willn't", "won't")
    return Token(word, tokens[0].start, tokens[-1].end, tag)


def _join_quotations(tokens: list[Token]) -> list[Token]:
    """Quoted words become one noun, unless the quotes merely wrap a whole sentence."""
    out: list[Token] = []
    opened: int | None = None
    for i, token in enumerate(tokens):
        if token.word not in ('"', "'"):
            out.append(token)
        elif opened is not None and token.word == out[opened].word:
            mark, inner = out[opened], out[opened + 1 :]
            alone = (opened == 0 or out[opened - 1].word in ".:()") and len(inner) > 5
            del out[opened:]
            opened = None
            if alone or any(t.word in lex.PICTURES for t in inner[1:-1]):
                out += inner
            elif inner:
                out.append(Token(f'"{_merged(inner).word}"', mark.start, token.end, "noun"))
        else:
            closes = i > 0 and tokens[i - 1].end == token.start and tokens[i - 1].word not in "([:-"
            if opened is None and not closes:
                opened = len(out)
            if token.word == "'" or opened is not None:
                out.append(token)
    if opened is not None and out[opened].word == '"':
        del out[opened]
    return out


_PHRASES = frozenset(
    entry
    for entries in vars(lex).values()
    if isinstance(entries, frozenset | dict)
    for entry in entries
    if " " in entry
) | {f"{name}s" for name in lex.COMPOUNDS}
_FIRST_WORDS = frozenset(phrase.split()[0].removesuffix("'t").split("'")[0] for phrase in _PHRASES)


def _join_phrases(tokens: list[Token]) -> list[Token]:
    """The longest fixed phrase at each position becomes one token."""
    out, i = [], 0
    while i < len(tokens):
        token, size = tokens[i], 1
        if token.word in _FIRST_WORDS:
            for n in range(min(5, len(tokens) - i), 1, -1):
                phrase = _merged(tokens[i : i + n])
                if phrase.word in _PHRASES and not _is_literal(phrase.word, tokens[i + n : i + n + 1]):
                    token, size = phrase, n
                    break
        out.append(token)
        i += size
    return out


def _is_literal(phrase: str, following: list[Token]) -> bool:
    """Whether the words of a fixed phrase have their own meanings here, as in "cats or not dogs"."""
    return phrase == "or not" and bool(following) and following[0].word.isalpha()


def _join_literals(words: list[Token]) -> Tokens:
    """The wording of a sign, and "no. 5", become one noun even without quotes."""
    tokens, out, i = Tokens(words), Tokens(), 0
    while i < len(tokens):
        end = _literal_end(tokens, i)
        out.append(_merged(tokens[i:end], "noun") if end > i else tokens[i])
        i = max(end, i + 1)
    return out


def _literal_end(tokens: Tokens, i: int) -> int:
    word, before = tokens.word(i), tokens.word(i - 1)
    if word in ("do", "does") and tokens.word(i + 1) in lex.NOT:
        first = i + 2
    elif word in ("no", "not", "no more"):
        first = i + 1
    else:
        return i
    if before in lex.SAYING and (before not in ("text", "words") or tokens.word(i - 2) == "the"):
        while tokens.word(first)[:1].isalnum() and tokens.word(first) not in lex.WITHOUT | {"with", "but"}:
            first += 1
        return first
    if word == "not":
        return i
    first += tokens.word(first) == "-"
    number = first + (tokens.word(first) == ".")
    if word == "no" and tokens.word(number).isdigit() and not tokens.word(number + 1).endswith("s"):
        return number + 1
    named = before in lex.ARTICLES or tokens.word(first) in lex.FORBIDDEN
    for last in (first + 1, first + 2):
        if named and tokens.word(last) in lex.SIGNS and tokens.word(last - 1) not in lex.PREPOSITIONS:
            return last
    return first + 1 if before in ("a", "an") and first < len(tokens) else i
