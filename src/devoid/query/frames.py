"""Find the words that speak of the picture or the search, and not of what is in it.

A token's `frame` becomes `intro` ("this image shows"), `presence` ("is visible"), `place` ("in the photo")
or `aside` ("notably").
"""

from __future__ import annotations

from . import lexicon as lex
from .tagging import lemma
from .tokens import Tokens

BREAKS = ("stop", "comma", "but", "and", "or")
_CUES = ("not", "no", "nobody", "without", "except", "absent")


def mark_frames(tokens: Tokens) -> None:
    framed = False  # a picture was named, so that "it" and a bare "shows" refer to it
    i = 0
    while i < len(tokens):
        for frame, end in (
            ("place", _place_end(tokens, i)),
            ("intro", _intro_end(tokens, i, framed)),
            ("presence", _presence_end(tokens, i, framed)),
            ("aside", i + (tokens.word(i) in lex.ASIDES or tokens.word(i) in lex.ONLY)),
        ):
            if end > i:
                for token in tokens[i:end]:
                    token.frame = token.frame or (frame if token.tag not in _CUES else "")
                framed |= frame != "aside"
                i = end - 1
                break
        i += 1


def _place_end(tokens: Tokens, i: int) -> int:
    """ "In this image", "in sight", "part of the scene"."""
    j = i + (tokens.word(i) == "a" and tokens.word(i + 1) == "part")
    j += tokens.word(j) == "part"
    if tokens.word(j) not in ("in", "within", "from", "throughout", "inside", "outside", "on") and not (
        tokens.word(j) == "of" and (j > i or tokens.word(j + 1) == "this")
    ):
        return i
    j += 1
    definite = tokens.word(j) in ("the", "this", "these", "that")
    j += definite
    j += tokens.word(j) in lex.PICTURE_ADJECTIVES or tokens.word(j) == "plain"
    if tokens.word(j) not in lex.PICTURES and tokens.word(j) not in lex.SURROUNDINGS:
        return i
    if tokens.word(j + 1) == "of":
        return j + 2 if definite and tokens.word(j) in lex.PICTURES else i
    return i if tokens.tag(j + 1) == "noun" and not definite else j + 1


def _opens_clause(tokens: Tokens, i: int) -> bool:
    return tokens.tag(i - 1) in BREAKS or bool(tokens.frame(i - 1))


def _intro_end(tokens: Tokens, i: int, framed: bool) -> int:
    word = tokens.word(i)
    if word in lex.REQUESTS:
        return i + 1
    if word == "in" and tokens.word(i + 1) in ("a", "an") and tokens.word(i + 2) in lex.PICTURES:
        j = tokens.skip(i + 3, "rel", "adv", "aux")  # "in a photo that lacks"
        if tokens.tag(j) in _CUES or tokens.word(j) == "where":
            return i + 3
    if word in ("there", "here") and tokens.tag(j := tokens.skip(i + 1, "adv")) in ("be", "aux", "verb"):
        return tokens.skip(j + 1, "be", "adv") if tokens.tag(j) != "verb" else _after_to_be(tokens, j + 1)
    if word in lex.PICTURES and tokens.tag(i - 1) == "noun" and word.endswith("s"):  # "beach photos"
        first = tokens.skip(i - 1, "noun", "adj", "det", step=-1)
        leads = tokens.frame(first) == "intro" or tokens.frame(first + 1) == "intro" or first < 0
        leads |= (
            tokens.tag(first) in _CUES
            and tokens.tag(i + 1) in BREAKS
            and tokens.word(i - 1) not in lex.KINDS_OF_PICTURE
        )
        return i + 1 if leads and tokens.tag(i + 1) != "noun" and tokens.word(i + 1) != "of" else i
    if not _opens_clause(tokens, i):
        return i
    if word in lex.COMMANDS and tokens.tag(i - 1) != "and" and not tokens.frame(i - 1).startswith("p"):
        following = tokens.tag(i + 1) in ("det", "num", "adv") or tokens.word(i + 1) in lex.PICTURES
        if following or (word in ("find", "detect", "locate") and i + 1 < len(tokens)):
            return i + 1
    if word in ("this", "these", "it") and tokens.tag(i + 1) == "be" and (word != "it" or framed):
        return i + 2 if tokens.tag(tokens.skip(i + 2, "not")) in ("det", "without") else i
    if word in ("i", "you", "we", "one"):
        return max(_showing_end(tokens, i + 1), i) if _showing_end(tokens, i + 1) > i + 1 else i
    if framed and tokens.frame(i - 1) != "presence":
        j = i + (word in ("it", "which", "that", "this"))
        if (end := _showing_end(tokens, j)) > j and (
            tokens.word(j) not in lex.HAVE or tokens.word(i - 1) != "and"
        ):
            return end
    elif word in ("do", "does") and (end := _showing_end(tokens, i)) > i and tokens.tag(i - 1) != "and":
        return end
    return _picture_end(tokens, i)


def _after_to_be(tokens: Tokens, i: int) -> int:
    return i + 2 if (tokens.word(i), tokens.word(i + 1)) == ("to", "be") else i


def _showing_end(tokens: Tokens, i: int) -> int:
    """The end of "does not include" or "also shows"."""
    j = tokens.skip(i, "aux", "not", "adv")
    if (
        lemma(tokens.word(j)) not in lex.SHOW
        or tokens.tag(j) == "done"
        or tokens.tag(j + 1) in ("be", "stop")
    ):
        return i
    if tokens.tag(j) == "noun" and j == i and not tokens.word(j).endswith("s"):
        return i
    return (
        j
        + 1
        + (tokens.word(j + 1) == "of" or (tokens.word(j + 1) == "on" and lemma(tokens.word(j)) == "focus"))
    )


def _picture_end(tokens: Tokens, i: int) -> int:
    """ "A photo of", "this image shows", "pictures that have", or "anything" before a negation."""
    j = i
    while j < i + 3 and (tokens.tag(j) == "det" or tokens.word(j) in lex.PICTURE_ADJECTIVES):
        j += 1
    word = tokens.word(j)
    if word in ("anything", "everything", "something") and tokens.tag(j + 1) in (*_CUES, "rel", "prep"):
        return j + 1 + (tokens.word(j + 1) == "with")
    if word not in lex.PICTURES or tokens.frame(i - 1) == "presence":
        return i
    if tokens.tag(i - 1) in ("and", "or") and tokens.word(i) not in ("this", "the"):
        return j + 2 if tokens.word(j + 1) == "of" and tokens.frame(0) == "intro" else i
    if word == "frame" and tokens.word(i) not in ("this", "the"):
        return i
    j += 1
    if tokens.word(j) in ("of", "with", "where") or (tokens.word(j), tokens.word(j + 1)) == ("in", "which"):
        return j + 1 + (tokens.word(j) == "in")
    k = j + (tokens.tag(j) == "rel")
    if (end := _showing_end(tokens, k)) > k:
        return end
    if tokens.tag(k) == "be":
        return k + 1 + (tokens.word(k + 1) == "of")
    plural = word.endswith("s") and tokens.tag(j) in ("prep", "done", "comma")
    return (
        k if plural or tokens.tag(k) in _CUES or (tokens.word(i) == "this" and tokens.tag(k) != "noun") else i
    )


def _presence_end(tokens: Tokens, i: int, framed: bool) -> int:
    """ "Is visible", "can not be seen", "appears", and the "is" of "is in the picture"."""
    j = i
    while j < i + 7 and (
        tokens.tag(j) in ("be", "aux", "not", "absent")
        or tokens.word(j) in lex.ASIDES
        or (tokens.word(j) == "to" and tokens.word(j + 1) == "be")
        or (j > i and tokens.word(j) in ("anywhere", "even", "currently", "readily", "still"))
    ):
        j += 1
    word, after = tokens.word(j), tokens.tag(j + 1)
    ends = after in BREAKS or after in _CUES or _place_end(tokens, j + 1) > j + 1
    if word in lex.APPEAR:
        if tokens.word(j + 1) == "here":
            return j + 2
        return j + 1 if ends or (after in ("prep", "adv") and tokens.word(j + 1) != "to") else i
    if word in lex.PRESENT and tokens.word(j + 1) != "by":
        if any(token.tag in ("be", "not") for token in tokens[i:j]):
            attributive = after == "noun" and tokens.tag(j - 1) == "not"
            return (
                i
                if attributive
                else j + 1 + (tokens.word(j + 1) in ("here", "throughout") and tokens.tag(j + 2) in BREAKS)
            )
        if _opens_clause(tokens, i) and (ends or after == "be" or tokens.word(j + 1) == "here"):
            end = j + 1 + (tokens.word(j + 1) == "here")  # "pictured here is a dog"
            end = _place_end(tokens, end)
            return end + 1 if tokens.tag(end) == "be" else i
        negated = tokens.tag(tokens.skip(i - 1, "noun", "adj", "det", "or", step=-1)) in _CUES
        gift = word == "present" and not framed and not negated
        trailing = tokens.tag(i - 1) in ("noun", "nobody") and ends and not gift
        return j + 1 if trailing or (word == "visible" and tokens.tag(i - 1) in ("det", "no")) else i
    if tokens.tag(i) == "be" and (_place_end(tokens, j) > j or (word in ("here", "there") and ends)):
        return j + (word in ("here", "there"))
    return i
