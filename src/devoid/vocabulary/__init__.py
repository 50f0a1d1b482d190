"""Words to concepts: the names, kinds and traits of everyday things. docs/vocabulary.md describes them."""

from devoid.vocabulary.entries import Entry, entries, source
from devoid.vocabulary.meanings import Meaning, every_meaning, meaning

__all__ = ["Entry", "Meaning", "entries", "every_meaning", "meaning", "source"]
