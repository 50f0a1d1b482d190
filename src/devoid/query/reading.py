"""`Query`, the result of parsing, and the views of it that are read off its tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from .tree import And, Concept, Condition, Node, Not, Or, Span, Subject

Role = Literal["wanted", "unwanted", "cue"]


class QueryError(ValueError):
    """A query that is empty or past a limit."""


class Mark(NamedTuple):
    span: Span
    role: Role


@dataclass(frozen=True)
class Query:
    """How a text was read.

    `tree` is the reading for whole photos and `instance` the one for detectors. `affirmative` is the text
    without its negations and frame words. `marks` are in text order and never overlap.
    """

    text: str
    tree: Node
    affirmative: str
    instance: Subject | None
    marks: tuple[Mark, ...]
    language: str = "en"  # a code, or "unknown"
    slips: tuple[tuple[str, str], ...] = ()  # each mistyped cue, with the cue that it was read as

    @property
    def wanted(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name(leaf) for leaf, wanted in leaves(self.tree) if wanted))

    @property
    def unwanted(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name(leaf) for leaf, wanted in leaves(self.tree) if not wanted))

    @property
    def negations(self) -> tuple[Not, ...]:
        """Every negation once, in text order."""
        unique = {
            (node.cue, node.scope if node.cue.end > node.cue.start else node): node
            for node in walk(self.tree)
            if isinstance(node, Not)
        }
        return tuple(sorted(unique.values(), key=lambda node: node.cue))

    @property
    def typed(self) -> str:
        """The query as one text, with what `--not` added spelled out."""
        added = [node.operand for node in self.negations if node.cue.start == node.cue.end]
        spelled = [f"without {each.text}" for each in added if isinstance(each, Concept)]
        facts = [leaf for leaf, _ in leaves(self.tree) if leaf.kind == "fact"]
        spelled += [name(fact) for fact in facts if fact.span.start == fact.span.end]
        return " ".join([self.text.strip(), *spelled]).strip()

    def describe(self) -> str:
        """The reading in one line, such as `wanted: dining table; unwanted: chairs`."""
        sides: dict[bool, list[str]] = {True: [], False: []}
        for words, wanted in _described(self.tree, True):
            sides[wanted].append(" ".join(words.split()))
        labels = {True: "wanted", False: "unwanted"}
        parts = [
            f"{labels[side]}: {', '.join(dict.fromkeys(words))}" for side, words in sides.items() if words
        ]
        return "; ".join(parts) + "".join(f" ({note})" for note in self.notes)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should know of how the words were taken, such as `gente: people`."""
        glosses = [(name(leaf), leaf.english) for leaf, _ in leaves(self.tree) if leaf.english]
        taken_as = ", ".join(f"{typed}: {meant}" for typed, meant in dict.fromkeys([*self.slips, *glosses]))
        counts = [
            name(leaf)
            for leaf, _ in leaves(self.instance or self.tree)
            if isinstance(leaf, Condition) and leaf.count
        ]
        unread = "if this is not English, its negation is not read; give what is unwanted with --not"
        return tuple(
            filter(
                None,
                [
                    taken_as,
                    *(count for count in counts if count not in self.wanted + self.unwanted),
                    unread * (self.language == "unknown"),
                ],
            )
        )


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Not():
            return (node.operand,)
        case And() | Or():
            return node.operands
        case Subject():
            return (node.concept, node.conditions)
    return ()


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def rewritten(query: Query, change: Callable[[Node], Node]) -> Query:
    """The query with each concept and condition of both its readings changed."""

    def anew(node: Node) -> Any:
        match node:
            case Not():
                return replace(node, operand=anew(node.operand))
            case And() | Or():
                return replace(node, operands=tuple(map(anew, node.operands)))
            case Subject():
                return replace(node, concept=anew(node.concept), conditions=anew(node.conditions))
        return change(node)

    return replace(query, tree=anew(query.tree), instance=query.instance and anew(query.instance))


def name(leaf: Concept | Condition) -> str:
    return leaf.text if isinstance(leaf, Concept) else leaf.target


def leaves(node: Node, wanted: bool = True) -> Iterator[tuple[Concept | Condition, bool]]:
    """Each leaf, and whether it is wanted once double negations are resolved."""
    if isinstance(node, Concept | Condition):
        yield node, wanted
    elif isinstance(node, Subject):
        yield node.concept, True  # "no workers without helmets" has nothing against workers
        yield from leaves(node.conditions, wanted)
    else:
        for child in children(node):
            yield from leaves(child, wanted != isinstance(node, Not))


def _described(node: Node, wanted: bool, bound: bool = False) -> Iterator[tuple[str, bool]]:
    match node:
        case Concept():
            yield node.text, wanted
        case Condition():
            yield node.phrase if bound else node.target, wanted
        case Subject() if not wanted:
            lacks = " or ".join(words for words, _ in _described(node.conditions, True, True))
            yield f"{node.noun} other than {lacks}", False
        case And() if not wanted and len(node.operands) > 1:
            together = (words for each in node.operands for words, _ in _described(each, True, bound))
            yield f"both {' and '.join(together)}", False
        case Or() if wanted:
            options = [list(_described(option, True, bound)) for option in node.operands]
            yield (
                " or ".join(" ".join(w if yes else f"(not {w})" for w, yes in option) for option in options),
                True,
            )
        case _:
            bound = node.bound if isinstance(node, Subject) else bound
            for child in children(node):
                yield from _described(child, wanted != isinstance(node, Not), bound)
