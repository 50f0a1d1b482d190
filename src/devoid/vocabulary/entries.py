"""The table of everyday things, read from things.txt."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_ENTRY = re.compile(r"(?P<names>[^\[>]+)(?:\[(?P<traits>.*)\])?\s*(?:>(?P<kinds>.*))?")
_NOT_INHERITED = {"basic", "anyone"}


@dataclass(frozen=True)
class Entry:
    """`names[0]` stands for the entry everywhere else. `traits` include those of the entries above it."""

    names: tuple[str, ...]
    traits: frozenset[str]
    worn: str | None  # where on the body
    whole: str | None  # the thing that nearly always shows this part
    parent: str | None
    basic: str | None  # the entry at the basic level, if this is one or lies under one
    kinds: list[str] = field(hash=False)

    @property
    def name(self) -> str:
        return self.names[0]


def source() -> str:
    return Path(__file__).with_name("things.txt").read_text(encoding="utf-8")


@cache
def entries() -> dict[str, Entry]:
    """Every entry by its first name, in the file's order."""
    table: dict[str, Entry] = {}
    above: list[Entry] = []
    for line in source().splitlines():
        if line and not line.startswith("#"):
            del above[(len(line) - len(line.lstrip())) // 2 :]
            for text in line.split(";"):
                entry = _entry(text, above[-1] if above else None)
                table[entry.name] = entry
            above.append(entry)
    return table


def _entry(text: str, parent: Entry | None) -> Entry:
    parts = _ENTRY.fullmatch(text.strip())
    assert parts, text
    names, traits = _listed(parts["names"]), set((parts["traits"] or "").split())
    valued = dict(trait.split("=") for trait in traits if "=" in trait)
    worn, whole = valued.get("worn"), valued.get("of")
    basic = names[0] if "basic" in traits else None
    if parent:
        parent.kinds.append(names[0])
        traits |= parent.traits - _NOT_INHERITED
        worn, basic = worn or parent.worn, basic or parent.basic
    kinds = _listed(parts["kinds"] or "")
    return Entry(tuple(names), frozenset(traits), worn, whole, parent.name if parent else None, basic, kinds)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
