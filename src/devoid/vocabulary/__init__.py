"""Words to concepts: the names, kinds and traits of everyday things. docs/vocabulary.md describes them."""

from devoid.vocabulary.entries import Entry, entries
from devoid.vocabulary.meanings import Meaning, meaning

__all__ = ["Entry", "Meaning", "entries", "meaning"]
