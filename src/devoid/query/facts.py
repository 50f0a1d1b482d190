"""What a query may say of the file itself, and whether a file's own facts bear it out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .words import folded

_SQUARE = 1.05  # the longer side over the shorter
_KEYS = {
    "date": ("taken", "southern"),
    "place": ("places",),
    "camera": ("camera",),
    "shape": ("width", "height"),
    "medium": ("video",),
}
_SEASONS = {"winter": (12, 1, 2), "spring": (3, 4, 5), "summer": (6, 7, 8), "autumn": (9, 10, 11)}


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, as ISO dates, within some months or a season of each year."""

    first: str = "0001-01-01"
    last: str = "9999-12-31"
    months: tuple[int, ...] = ()
    season: str = ""

    def includes(self, day: str, southern: bool) -> bool:
        month = int(day[5:7])
        in_season = not self.season or ((month + 5) % 12 + 1 if southern else month) in _SEASONS[self.season]
        return self.first <= day <= self.last and in_season and month in (self.months or [month])


@dataclass(frozen=True)
class Fact:
    """It holds if any of its `options` does: periods for a date, and otherwise names."""

    kind: Literal["date", "place", "camera", "shape", "medium"]
    options: tuple[Any, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        """Those of a file's facts that it depends on."""
        return _KEYS[self.kind]

    def sign(self, facts: Mapping[str, Any]) -> int:
        """1 if it holds, −1 if it does not, and 0 if the file does not say."""
        return {True: 1, False: -1, None: 0}[self.holds(facts)]

    def holds(self, facts: Mapping[str, Any]) -> bool | None:
        """None if the file does not say. docs/index-format.md lists the keys of `facts`."""
        if self.kind == "date" and (taken := facts.get("taken")):
            return any(period.includes(taken[:10], facts.get("southern", False)) for period in self.options)
        if self.kind == "place" and (places := facts.get("places")):
            names = set(map(folded, places))
            return any(set(option.split(", ")) <= names for option in self.options)
        if self.kind == "camera" and (camera := facts.get("camera")):
            words = folded(camera).split()
            return any(
                all(
                    any(w.startswith(part) if part.isalpha() else w == part for w in words)
                    for part in option.split()
                )
                for option in self.options
            )
        if self.kind == "shape" and "width" in facts:
            ratio = facts["width"] / facts["height"]
            return (
                "landscape" if ratio > _SQUARE else "portrait" if ratio < 1 / _SQUARE else "square"
            ) in self.options
        if self.kind == "medium" and "video" in facts:
            return ("video" if facts["video"] else "photo") in self.options
        return None
