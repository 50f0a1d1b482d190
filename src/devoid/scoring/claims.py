"""What a query claims of a photo: logic over things that can be measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from devoid.query import Concept, Condition, Count, Node
from devoid.vocabulary import Meaning


@dataclass(frozen=True)
class Thing:
    """The photo shows this thing. With `unless`, what looks more like that other thing does not count."""

    meaning: Meaning
    unless: Meaning | None = None
    name: str = field(default="", compare=False)  # as typed
    node: Node | None = field(default=None, compare=False)
    whole: Thing | None = None  # what nearly always shows it, as a person does a head
    role: Thing | None = None  # what the photo has to show as well: a surfer, where any person is judged


@dataclass(frozen=True)
class Has:
    """A condition of one instance.

    A `nearby` target belongs to the instance that it is nearest to, so a lone table has any chair in the
    photo. A `worn` or `placed` one has to sit where the words say. A `state` has no target.
    """

    way: Literal["nearby", "worn", "placed", "state"]
    target: Thing | None
    noun: str  # and `phrase` are what the models compare: "person", and "person wearing a hat"
    phrase: str
    kind: str
    link: str
    node: Condition = field(compare=False)
    carrier: Thing | None = None  # the part of the body that has to be in view for the target to be missed
    count: Count | None = None  # of a nearby target

    @property
    def name(self) -> str:
        if self.node.kind == "on":
            return f"{self.node.target} on it"
        return (
            self.node.target
            if self.node.kind in ("part", "state")
            else f"{self.node.link} {self.node.target}"
        )


@dataclass(frozen=True)
class Some:
    """Some instance of a thing meets its conditions, which are logic over `Has` leaves.

    Unless it is `bound`, a photo without any of the denied things is the better answer.
    """

    thing: Thing
    conditions: Claim
    bound: bool = field(default=True, compare=False)
    ranked_as: Claim | None = field(default=None, compare=False)  # the typed words, if they say more
    name: str = field(default="", compare=False)  # if it is one reason, and not one for each of its parts


@dataclass(frozen=True)
class AtLeast:
    """So many instances meet the conditions."""

    number: int
    some: Some


@dataclass(frozen=True)
class Lacks:
    operand: Claim


@dataclass(frozen=True)
class AllOf:
    operands: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class AnyOf:
    operands: tuple[Claim, ...]


Leaf = Thing | Concept | Some | AtLeast | Has  # a `Concept` is a style, a caption or a fact
Claim = Leaf | Lacks | AllOf | AnyOf


def sides(claim: Claim, wanted: bool = True) -> Iterator[tuple[Leaf, bool]]:
    """Each leaf, and whether it is wanted. The conditions of `Some` are its own affair."""
    if isinstance(claim, Lacks):
        yield from sides(claim.operand, not wanted)
    elif isinstance(claim, AllOf | AnyOf):
        for operand in claim.operands:
            yield from sides(operand, wanted)
    else:
        yield claim, wanted


def conditions_of(some: Some) -> list[tuple[Has, bool]]:
    return [(has, wanted) for has, wanted in dict.fromkeys(sides(some.conditions)) if isinstance(has, Has)]


@dataclass(frozen=True)
class Claims:
    """A query, ready to be scored."""

    ranking: Claim  # orders the photos
    verdict: Claim  # decides which of them match
    subjects: tuple[Some, ...]  # what is boxed
    setting: Claim  # what must hold of a photo for its boxes to count
    caption: Concept | None = None  # the affirmative text, where `ranking` has taken it apart
    needs_a_subject: bool = True  # "at most two dogs" does not
    plainly: Claim | None = None  # the verdict without its caption, where that says nothing more

    @property
    def meaning(self) -> Claim:
        """What a person's answer is about."""
        return self.plainly or self.verdict

    def leaves(self) -> Iterator[Leaf]:
        """Everything that has to be measured."""
        waiting = [self.ranking, self.verdict, *self.subjects, *filter(None, [self.caption])]
        while waiting:
            for leaf, _ in sides(waiting.pop()):
                yield leaf
                if isinstance(leaf, Some):
                    waiting += [leaf.thing, leaf.conditions, *filter(None, [leaf.ranked_as])]
                elif isinstance(leaf, AtLeast):
                    waiting.append(leaf.some)
                elif isinstance(leaf, Thing):
                    waiting += filter(None, [leaf.whole, leaf.role])
                elif isinstance(leaf, Has) and leaf.target:
                    waiting += filter(None, [leaf.target, leaf.carrier])
