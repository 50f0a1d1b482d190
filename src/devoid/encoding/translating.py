"""Foreign and mistyped nouns to the vocabulary's entries, through the multilingual text model."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from devoid import vocabulary
from devoid.models import unit
from devoid.models.encoders import TextEncoder
from devoid.query import Concept, Condition, Node, Query, rewritten
from devoid.query.foreign import languages
from devoid.query.words import is_english, one_slip_apart
from devoid.scoring.prompts import framed
from devoid.vocabulary import embeddings

# Cosines with an entry, measured from the vocabulary's centre.
_RELATED = 0.45  # from which a word takes the entry's traits
_TRANSLATES = 0.6  # from which a word that is not English stands for the entry
_MISTYPED = 0.2  # the same, for a word that is also one slip away from one of the entry's names


@cache
def _table(model_key: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Vague words lie near every text. Measuring from the vocabulary's centre takes that advantage away."""
    shipped = embeddings.shipped(model_key)
    known = np.array(list(shipped.values()))
    return list(shipped), known.mean(0), unit(known - known.mean(0))


def cosines(encoder: TextEncoder, word: str, language: str = "en") -> dict[str, float]:
    """A word's cosine with each entry, the greatest first. Empty for a model that ships no embeddings."""
    if not embeddings.shipped(encoder.weights_key):
        return {}
    names, centre, known = _table(encoder.weights_key)
    sentence = (
        languages()[language].table["frame"].format(word)
        if language not in ("en", "unknown")
        else framed(word)
    )
    values = known @ unit(unit(encoder.encode_texts([word, sentence]).sum(0)) - centre)
    return {names[row]: float(values[row]) for row in np.argsort(-values)}


def nearest(encoder: TextEncoder, word: str) -> str | None:
    """The entry from which a word outside the vocabulary borrows its traits."""
    return next((name for name, cosine in cosines(encoder, word).items() if cosine > _RELATED), None)


def translated(encoder: Callable[[], TextEncoder], query: Query) -> Query:
    """The query with the `english` of each foreign or mistyped noun filled in. Others load no encoder."""

    def glossed(leaf: Node) -> Node:
        if not isinstance(leaf, Concept | Condition) or leaf.english or leaf.kind in ("fact", "state"):
            return leaf
        words = leaf.count.noun if leaf.count else leaf.text if isinstance(leaf, Concept) else leaf.target
        if query.language not in ("en", "unknown"):
            return replace(leaf, english=next(iter(cosines(encoder(), words, query.language)), ""))
        is_a_name = leaf.kind not in ("caption", "style") or query.language == "unknown"
        return replace(leaf, english=_meant(encoder, words)) if is_a_name else leaf

    return rewritten(query, glossed)


def _meant(encoder: Callable[[], TextEncoder], words: str) -> str:
    """What a noun of an English query stands for, if it is no English noun. Otherwise nothing."""
    if any(words in language.words("people") for language in languages().values() if words != "person"):
        return "people"
    strange = [word for word in words.replace("-", " ").split() if word.isalpha() and not is_english(word)]
    if not strange or vocabulary.meaning(words).known:
        return ""
    by_entry = cosines(encoder(), words)
    least = 1 if len(words) < 4 else _MISTYPED if len(words) < 6 else -1  # long words have few neighbours
    for name in (name for name, cosine in by_entry.items() if cosine > least):
        spellings = (form for each in vocabulary.entries()[name].names for form in (each, f"{each}s"))
        if meant := next((form for form in spellings if one_slip_apart(words, form)), None):
            return meant
    name, cosine = next(iter(by_entry.items()), ("", 0.0))
    # The detector knows no other alphabet, so there even a distant entry serves better.
    is_whole = len(strange) == len(words.split())
    return name if not "".join(strange).isascii() or (is_whole and cosine > _TRANSLATES) else ""
