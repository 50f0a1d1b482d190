"""What a noun phrase stands for, whichever of its names it goes by."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from devoid.vocabulary.entries import Entry, entries

_IRREGULAR = {"men": "man", "children": "child", "people": "person", "feet": "foot", "geese": "goose"}
_IRREGULAR |= {"mice": "mouse", "cacti": "cactus", "fungi": "fungus"}
_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), *_IRREGULAR.items())


@dataclass(frozen=True)
class Meaning:
    """All names of one thing have equal meanings, so they get the same answers."""

    name: str  # what the models are asked for
    kinds: tuple[str, ...]  # every name that they are asked for, the thing's own first
    traits: frozenset[str] = frozenset()
    worn: str | None = None
    parent: str | None = None
    basic: str | None = None
    known: bool = False  # the vocabulary lists it

    @property
    def is_countable(self) -> bool:
        """A place or a material has no instances: it is the whole photo."""
        return not self.traits & {"place", "stuff", "overlay"}

    @property
    def is_a_category(self) -> bool:
        """It has kinds, and lies above the basic level."""
        return not self.basic and len(self.kinds) > 1

    def is_kind_of(self, other: "Meaning") -> bool:
        above = {kind for name in other.kinds if name in entries() for kind in _family(name)}
        return self.kinds != other.kinds and self.kinds[0] in above

    def without(self, other: "Meaning") -> "Meaning":
        """This thing in every kind but the other. A name that covers the other goes too, if any is left."""
        excluded = {kind for name in other.kinds if name in entries() for kind in _family(name)}
        others = [kind for kind in self.kinds if kind not in excluded]
        apart = [kind for kind in others if kind not in entries() or excluded.isdisjoint(_family(kind))]
        return replace(self, kinds=tuple(apart or others or self.kinds))


def meaning(text: str, nearest: Callable[[str], str | None] = lambda _: None) -> Meaning:
    """A phrase outside the vocabulary is asked as it is, and borrows the traits of its last known words.

    With none of those, it borrows from the entry that `nearest` names.
    """
    words = text.lower().replace("-", " ").split()
    if senses := _senses(" ".join(words)):
        return _known(senses)
    head = words[: words.index("of")] if "of" in words[1:] else words
    for start in range(len(head)):
        if senses := _senses(" ".join(head[start:])):
            break
    else:
        senses = (entries()[name],) if (name := nearest(text)) else ()
    lender = _known(senses) if senses else Meaning("", ())
    return replace(lender, name=text, kinds=(text,), traits=lender.traits - {"basic"}, known=False)


@cache
def every_meaning() -> tuple[Meaning, ...]:
    """All that the vocabulary's names can mean, those without kinds first."""
    distinct = {(each.name, each.kinds): each for each in map(_known, _by_name().values())}
    return tuple(sorted(distinct.values(), key=lambda each: each.kinds != (each.name,)))


@cache
def _by_name() -> dict[str, tuple[Entry, ...]]:
    senses = defaultdict(list)
    for entry in entries().values():
        for name in dict.fromkeys(name.replace("-", " ") for name in entry.names):
            senses[name].append(entry)
    return {name: tuple(each) for name, each in senses.items()}


def _senses(phrase: str) -> tuple[Entry, ...]:
    singulars = (
        phrase.removesuffix(plural) + singular for plural, singular in _ENDINGS if phrase.endswith(plural)
    )
    forms = phrase, *singulars, f"{phrase}s"
    return next((_by_name()[form] for form in forms if form in _by_name()), ())


def _known(senses: tuple[Entry, ...]) -> Meaning:
    """A name with several senses, such as "mouse", means any of them."""
    first = senses[0]
    shared = [name for name in first.names if all(name in sense.names for sense in senses)]
    kinds = dict.fromkeys(kind for sense in senses for kind in _asked(sense))
    name = shared[0] if shared else first.name
    return Meaning(name, tuple(kinds), first.traits, first.worn, first.parent, first.basic, known=True)


def _asked(entry: Entry) -> Iterator[str]:
    """An entry and its kinds. A chef is a man or a woman too, so "person" needs no question about chefs."""
    yield entry.name
    for kind in map(entries().__getitem__, entry.kinds):
        if "role" in entry.traits or not kind.traits & {"role", "anyone"}:
            yield from _asked(kind)


def _family(name: str) -> Iterator[str]:
    yield name
    for kind in entries()[name].kinds:
        yield from _family(kind)
