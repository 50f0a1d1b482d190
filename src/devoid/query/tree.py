"""What a text means: logic over affirmative concepts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .facts import Fact


class Span(NamedTuple):
    """Characters `text[start:end]` of the query as typed."""

    start: int
    end: int


class Count(NamedTuple):
    """How many there are of `noun`. `most` is None where there is no limit."""

    least: int
    most: int | None
    noun: str
    is_a_limit: bool = False  # the wording insists on the number: "exactly two", but not "two"

    def __str__(self) -> str:
        if self.most is None:
            return f"at least {self.least}"
        if self.least in (0, self.most):
            return f"{'exactly' if self.least == self.most else 'at most'} {self.most}"
        return f"{self.least} to {self.most}"


@dataclass(frozen=True)
class Concept:
    """Something that a photo shows, in affirmative words and without a leading article.

    A `thing` is a short noun phrase ("dining table", "beach"), a `style` describes the picture
    itself ("blurry", "black and white"), a `fact` is about the file ("taken in 2019"), and a `caption` is
    anything longer, kept whole.
    """

    text: str
    span: Span
    kind: Literal["thing", "style", "caption", "fact"] = "thing"
    wording: str = field(default="", compare=False)  # the query as typed, if this caption is all of it
    count: Count | None = None
    fact: Fact | None = None
    english: str = ""  # what a foreign or mistyped name stands for


@dataclass(frozen=True)
class Condition:
    """Something true of one subject, in affirmative words.

    | kind       | link      | target   | phrase                    |
    |------------|-----------|----------|---------------------------|
    | `part`     | "with"    | "hat"    | "man with a hat"          |
    | `worn`     | "wearing" | "hat"    | "man wearing a hat"       |
    | `held`     | "holding" | "cup"    | "man holding a cup"       |
    | `on`       | "under"   | "person" | "sofa with a person on it" |
    | `relation` | "next to" | "car"    | "man next to a car"       |
    | `state`    | ""        | "open"   | "open door"               |
    """

    kind: Literal["part", "worn", "held", "on", "relation", "state"]
    link: str
    target: str
    phrase: str
    span: Span
    count: Count | None = None
    english: str = ""  # what a foreign or mistyped target stands for


@dataclass(frozen=True)
class Not:
    """A negation, with the words that signal it and the words that it covers."""

    operand: Node
    cue: Span
    scope: Span


@dataclass(frozen=True)
class And:
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Or:
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Subject:
    """A thing with conditions of its own, which are logic over `Condition` leaves.

    In "a man with no hat rides a bike", `noun` is "man" and `concept` is "man rides a bike".
    `bound` says that the wording is about that one instance ("not wearing a hat"). Otherwise the
    text may also mean that the photo holds no hat at all.
    """

    noun: str
    concept: Concept
    conditions: Node
    bound: bool


Node = Concept | Condition | Not | And | Or | Subject
