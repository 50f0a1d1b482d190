"""A part of speech for each token, from the word lists and its neighbours."""

from __future__ import annotations

from . import lexicon as lex
from .tokens import Tokens

_CLOSED = {
    word: tag
    for tag, words in {
        "noun": lex.IDIOMS | lex.COMPOUNDS | {f"{name}s" for name in lex.COMPOUNDS} | lex.ANYBODY.keys(),
        "adv": lex.ADVERBS | lex.ASIDES | lex.ONLY | lex.REQUESTS | {"at all", "whatsoever", "close by"},
        "det": lex.DETERMINERS | lex.PARTITIVES,
        "num": lex.NUMBERS,
        "pron": lex.PRONOUNS,
        "rel": lex.RELATIVES,
        "be": lex.BE,
        "aux": lex.AUXILIARIES,
        "have": lex.HAVE,
        "prep": lex.PREPOSITIONS,
        "and": lex.AND,
        "or": lex.OR | {"|"},
        "but": lex.CLAUSE_OPENERS,
        "verb": lex.APPEAR,
        "not": lex.NOT,
        "no": lex.NO,
        "nobody": lex.NOBODY.keys(),
        "without": lex.WITHOUT | lex.LACKING,
        "except": lex.EXCEPT,
        "absent": lex.ABSENT,
        "comma": set(",()[]{}:—–-−，"),
        "stop": set(".;!?…。；！？"),
    }.items()
    for word in words
}
_OPENS_PHRASE = ("det", "num", "adj", "poss", "no")


def lemma(word: str) -> str:
    """The base form of a verb that the lists know, or else the word itself."""
    if word in lex.VERBS:
        return word
    for ending, restored in (
        ("ies", "y"),
        ("ying", "ie"),
        ("ied", "y"),
        ("s", ""),
        ("es", ""),
        ("ing", ""),
        ("ed", ""),
    ):
        if word.endswith(ending):
            stem = word.removesuffix(ending) + restored
            for base in (stem, stem + "e", stem[:-1] if stem[-1:] == stem[-2:-1] else stem):
                if base in lex.VERBS or base in lex.HOLD or base in lex.CONTACT:
                    return base
    return "have" if word in lex.HAVE else word


def gerund(verb: str) -> str:
    """ "Rides" and "ride" to "riding"."""
    base = lemma(verb)
    if base == verb and verb not in lex.VERBS and not verb.endswith("ss"):
        base = verb.removesuffix("s")
    if base.endswith("ie"):
        return base[:-2] + "ying"
    if base.endswith("e") and not base.endswith("ee"):
        return base[:-1] + "ing"
    short = sum(c in "aeiou" for c in base) == 1 and base[-2:-1] in "aeiou" and base[-1:] not in "aeiouwxy"
    return base + base[-1:] * short + "ing"


def is_plural(word: str) -> bool:
    return word in lex.PLURALS or (word.endswith("s") and not word.endswith(("ss", "us", "is")))


def is_person(word: str) -> bool:
    return word in lex.PEOPLE or word.removesuffix("s") in lex.PEOPLE


def is_participle(word: str) -> bool:
    regular = len(word) > 4 and word.endswith("ed") and word not in lex.NOT_PARTICIPLES
    return regular or word in lex.PARTICIPLES


def is_adjective(word: str) -> bool:
    stem = word.removesuffix("less")
    prefixed = word.startswith("non-") or (
        word.startswith("un") and word[2:] in lex.ADJECTIVES | lex.PARTICIPLES
    )
    return (
        word in lex.ADJECTIVES or word in lex.PREFIXED or prefixed or stem != word or word.endswith("-free")
    )


def tag(tokens: Tokens) -> None:
    """Tag in place: closed classes by look-up, then open classes from left to right."""
    for token in tokens:
        token.tag = token.tag or _CLOSED.get(token.word, "num" if token.word.isdigit() else "")
    singular = False  # the noun phrase in progress began with "a"
    awaits_verb = tokens.word(0) in ("a", "an", "no")
    for i, token in enumerate(tokens):
        token.tag = _retag(tokens, i) or _open_tag(tokens, i, singular, awaits_verb)
        if token.tag not in ("adj", "noun", "adv"):
            singular = token.word in ("a", "an", "one", "this", "another")
        awaits_verb &= token.tag not in ("verb", "be", "have", "aux")


def _is_open(tokens: Tokens, i: int) -> bool:
    """Whether a word that is still to be tagged may go on with a noun phrase."""
    return tokens.tag(i) in ("", "noun") and tokens.word(i) not in lex.PRESENT - {"present"}


def _retag(tokens: Tokens, i: int) -> str:
    """Correct the closed-class words that have a second use."""
    token, before, after = tokens[i], tokens.tag(i - 1), tokens.tag(i + 1)
    word = token.word
    if word == "nowhere" and tokens.word(i + 1) in ("near", "close to"):
        return "not"
    if word == "'s":
        return "be" if before in ("pron", "rel") or after in ("not", "no", "det") else "poss"
    if word == "'" and before == "noun":
        return "poss"
    if word in lex.MINUS and i + 1 < len(tokens):
        attached = tokens[i + 1].start == token.end and (i == 0 or tokens[i - 1].end < token.start)
        return (
            "except"
            if attached and after in ("", "noun") and tokens.word(i + 1).lstrip('"')[:1].isalpha()
            else "comma"
        )
    if word in ("can", "will", "may"):
        verbal = after in ("be", "not", "pron", "have", "adv") or tokens.word(i + 1) in lex.VERBS
        return "aux" if verbal and before not in _OPENS_PHRASE else "noun"
    if word == "that" and before in ("stop", "prep") and after == "":
        return "det"
    if word in ("her", "this") and after not in ("", "noun", "num"):
        return "pron"
    if word == "nearby" and before in ("no", "det", "without") and after == "":
        return "det"
    if word == "misses" and before != "but" and tokens.word(i - 1) not in lex.PICTURES:
        return "verb"
    if word == "yet" and before == "not":
        return "adv"
    if word == "zero" and (after != "" or before in _OPENS_PHRASE):
        return "noun"
    if word in ("lack", "lacks", "missing") and before in ("det", "adj", "num"):
        return (
            ""
            if word != "missing" or is_person(tokens.word(i + 1)) or tokens.word(i - 1) != "a"
            else token.tag
        )
    return token.tag


def _open_tag(tokens: Tokens, i: int, singular: bool, awaits_verb: bool) -> str:
    word, before = tokens.word(i), tokens.tag(i - 1)
    modifies = _is_open(tokens, i + 1)
    opening = before in _OPENS_PHRASE
    head = next((j for j in range(i - 1, i - 5, -1) if tokens.tag(j) not in ("not", "adv")), i - 1)
    predicative = tokens.tag(head) == "be" and tokens.word(head - 1) != "there"
    if word in lex.NOUN_LIKE:
        paired = tokens.tag(i + 1) in ("and", "or") and tokens.word(i + 2) in lex.COLOURS
        return "adj" if (modifies and before != "noun") or predicative or paired else "noun"
    if tokens.tag(head) == "aux" and word in lex.VERBS:
        return "verb"
    if is_adjective(word) and not (word.endswith("less") and len(word) < 6):
        return "adj"
    if word.endswith("ly") and len(word) > 4 and word not in lex.LY_NOUNS:
        return "adv"
    if word.endswith("ing") and len(word) > 4 and word not in lex.ING_NOUNS:
        if before == "noun" and tokens.tag(i + 1) == "be" and tokens.tag(i - 2) == "no":
            return "noun"  # "no ice skating is shown"
        takes_object = lemma(word) in lex.WEAR | lex.HOLD | lex.SHOW
        # In "with a hat on eating" and "in red holding", the phrase before is over.
        closed = tokens.word(i - 1) == "on" or (before == "adj" and tokens.tag(i - 2) in ("prep", "be"))
        if not closed and (opening or (modifies and before in ("stop", "prep", "verb") and not takes_object)):
            return "adj" if modifies else "noun"
        return "ing"
    if is_participle(word):
        attributive = modifies and not predicative and not is_person(tokens.word(i - 1))
        return "adj" if (attributive and not tokens.word(i + 1).endswith("ing")) or opening else "done"
    if not opening and _is_finite(tokens, i, singular, awaits_verb):
        return "verb"
    return "noun"


def _is_finite(tokens: Tokens, i: int, singular: bool, awaits_verb: bool) -> bool:
    word, previous, before, after = tokens.word(i), tokens.word(i - 1), tokens.tag(i - 1), tokens.tag(i + 1)
    base = lemma(word)
    has_object = after in ("det", "no") or tokens.word(i + 1) in ("it", "them", "him")
    if before == "not" and tokens.tag(i - 2) == "aux":
        return True
    if base not in lex.VERBS:
        return before == "noun" and is_plural(word) and after == "det" and (awaits_verb or singular)
    if before in ("pron", "rel") and previous != "whose":
        return True
    plain = base in lex.PLAIN_VERBS
    if word == base:
        if previous == "to" or before in ("and", "adv"):
            return has_object or (plain and after != "stop")
        return before == "noun" and is_plural(previous) and (plain or has_object or after == "prep")
    if before != "noun":
        return has_object or (plain and before not in ("stop", "without", "except", "verb", "ing"))
    subject = is_person(previous) or previous in lex.PICTURES
    if previous == "human" and not (plain or has_object):  # "human faces" is a compound
        return False
    return (
        plain
        or has_object
        or subject
        or (singular and after != "be")
        or (awaits_verb and after == "prep" and tokens.word(0) != "no")
    )
