"""Mistyped cues and shorthand, mended in the tokens before they are tagged."""

from . import lexicon as lex
from .tokens import Token, Tokens
from .words import is_english, one_slip_apart


def mend(tokens: Tokens) -> dict[str, str]:
    """Change the tokens in place, and return what each mistyped cue was read as."""
    mended = {}
    for i, token in enumerate(tokens):
        if meant := _meant(token, tokens.word(i + 1)):
            mended[token.word], token.word = meant, meant
        elif (
            token.word == "0" and tokens.word(i + 1).isalpha() and tokens.word(i - 1) not in ("number", "the")
        ):
            token.word = "zero"
        else:
            token.word = lex.SHORTHAND.get(token.word, token.word)
    return mended


def _meant(token: Token, following: str) -> str | None:
    """Real words are left alone, however near they are: "kissing" is not "missing"."""
    typed = token.word
    if token.tag or not typed.isalpha() or not following:
        return None
    if typed in lex.MISSPELT:
        return lex.MISSPELT[typed]
    near = (cue for cue in lex.LONG_CUES if len(typed) > 4 and one_slip_apart(typed, cue))
    return next((cue for cue in near if not is_english(typed)), None)
