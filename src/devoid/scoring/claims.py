"""What a query claims of a photo, given what its words mean. "X without Y" is defined here, and only here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from devoid.query import And, Concept, Condition, Node, Not, Or, Query, Subject, indefinite, leaves
from devoid.vocabulary import Meaning


@dataclass(frozen=True)
class Thing:
    """The photo shows this thing. With `unless`, what looks more like that other thing does not count."""

    meaning: Meaning
    unless: Meaning | None = None
    name: str = field(default="", compare=False)  # as typed
    node: Node | None = field(default=None, compare=False)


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


@dataclass(frozen=True)
class Lacks:
    operand: Claim


@dataclass(frozen=True)
class AllOf:
    operands: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class AnyOf:
    operands: tuple[Claim, ...]


Leaf = Thing | Concept | Some | Has  # a `Concept` is a style or a caption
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

    @classmethod
    def of(cls, query: Query, meaning: Callable[[str], Meaning]) -> Claims:
        return _Reader(query, meaning).claims()

    def leaves(self) -> Iterator[Leaf]:
        """Everything that has to be measured."""
        waiting = [self.ranking, self.verdict, *self.subjects, *filter(None, [self.caption])]
        while waiting:
            for leaf, _ in sides(waiting.pop()):
                yield leaf
                if isinstance(leaf, Some):
                    waiting += [leaf.thing, leaf.conditions, *filter(None, [leaf.ranked_as])]
                elif isinstance(leaf, Has) and leaf.target:
                    waiting += filter(None, [leaf.target, leaf.carrier])


def _operands(node: Node) -> tuple[Node, ...]:
    return node.operands if isinstance(node, And) else (node,)


def _is_about_the_photo(node: Node) -> bool:
    return isinstance(node, Not) or (isinstance(node, Concept) and node.kind == "style")


class _Reader:
    def __init__(self, query: Query, meaning: Callable[[str], Meaning]) -> None:
        self.query, self.meaning = query, meaning
        self.wanted = [node for node in _operands(query.tree) if not _is_about_the_photo(node)]
        self.free = [node for node in _operands(query.tree) if _is_about_the_photo(node)]
        self.noun = query.instance.noun if query.instance else ""
        self.unless: Meaning | None = None

    def claims(self) -> Claims:
        setting = self._setting()
        typed = AllOf(tuple(map(self._photo, self.wanted)))
        ranking, instance, first = AllOf((typed, setting)), self.query.instance, next(iter(self.wanted), None)
        concept = first.concept if isinstance(first, Subject) else first
        if instance is None or len(self.wanted) != 1 or not isinstance(concept, Concept):
            listed = [leaf for leaf, wanted in sides(typed) if wanted and isinstance(leaf, Thing | Some)]
            subjects = [leaf if isinstance(leaf, Some) else Some(leaf, AllOf()) for leaf in listed]
            return Claims(ranking, ranking, tuple(subjects), setting)

        # One subject: whether a photo matches is whether it has such an object.
        noun, said = self.noun, self._said_of(instance)
        if concept.kind == "thing" and self.meaning(concept.text).known:  # "young man" is not split
            noun, said = concept.text, [node for node in said if not _lies_in(node, concept)]
        nouns = noun.split(" or ")
        alternatives = tuple(self._some(each, And(tuple(said)), concept) for each in nouns)
        described: Claim = AnyOf(alternatives) if " or " in concept.text else AllOf(alternatives)
        verdict: Claim = AnyOf((described, typed)) if concept.kind == "caption" else described
        subjects = [self._subject(each, said, concept) for each in nouns]
        if any(not some.thing.meaning.is_countable for some in subjects):
            boxed_where = AllOf((verdict, setting))
        else:
            boxed_where = AllOf(
                tuple(self._denied(node) for node in self.free if not self._is_per_object(node))
            )
        claims = Claims(ranking, AllOf((verdict, setting)), tuple(subjects), boxed_where)
        if concept.kind == "caption" and self._lists_possessions(said, concept):
            return replace(claims, ranking=AllOf((described, setting)), caption=concept)
        return claims

    def _setting(self) -> Claim:
        """The claims about the whole photo. In "a vehicle, not a bus", a bus is simply not what is wanted."""
        for node in list(self.free):
            if (
                self._says_what_it_is_not(node)
                and isinstance(node, Not)
                and isinstance(node.operand, Concept)
            ):
                other = self.meaning(node.operand.text)
                if other.is_kind_of(self.meaning(self.noun)) and not self.unless:
                    self.unless = other
                    self.free.remove(node)
        return AllOf(tuple(map(self._denied, self.free)))

    def _twin(self, node: Node) -> Not | None:
        """A negation of the photo as the parser says it of the subject."""
        said = _operands(self.query.instance.conditions) if self.query.instance else ()
        at = (node.cue, node.scope) if isinstance(node, Not) else None
        words = [getattr(leaf, "text", "") for leaf, _ in leaves(node)]
        twins = [each for each in said if isinstance(each, Not) and (each.cue, each.scope) == at]
        same = [each for each in twins if [getattr(leaf, "target", "") for leaf, _ in leaves(each)] == words]
        return next(iter(same or twins), None)

    def _says_what_it_is_not(self, node: Node) -> bool:
        twin = self._twin(node)
        return twin is not None and all(leaf.kind == "state" for leaf, _ in leaves(twin))

    def _is_per_object(self, node: Node) -> bool:
        """For boxes, `--not` and what the subject could wear are said of each object."""
        if not isinstance(node, Not) or not self._twin(node):
            return False
        worn = all(isinstance(leaf, Concept) and self.meaning(leaf.text).worn for leaf, _ in leaves(node))
        return node.cue.start == node.cue.end or (worn and "wearer" in self.meaning(self.noun).traits)

    def _said_of(self, instance: Subject) -> list[Node]:
        twins = [self._twin(node) for node in _operands(self.query.tree) if isinstance(node, Not)]
        return [node for node in _operands(instance.conditions) if node not in twins]

    def _subject(self, noun: str, said: list[Node], concept: Concept) -> Some:
        own = [twin for node in self.free if self._is_per_object(node) and (twin := self._twin(node))]
        some = self._some(noun, And((*said, *own)), concept)
        return some if isinstance(some, Some) else Some(self._thing(noun, concept), AllOf())

    def _lists_possessions(self, said: list[Node], concept: Concept) -> bool:
        """Whether a caption is only "A with B", the mirror of "A without B"."""
        had = [leaf for node in said for leaf, wanted in leaves(node) if wanted]
        simple = all(leaf.kind in ("part", "worn", "held") for leaf in had)
        return bool(had) and simple and max(leaf.span.end for leaf in had) >= concept.span.end

    def _denied(self, node: Node) -> Claim:
        """A claim about the photo. What the subject itself could be taken for is no sign of another thing."""
        if (
            isinstance(node, Not)
            and isinstance(node.operand, Concept)
            and node.operand.kind == "thing"
            and self.noun
        ):
            own, other = self.meaning(self.noun), self.meaning(node.operand.text)
            alike = self._says_what_it_is_not(node) and own.parent is not None and own.parent == other.parent
            if own.is_kind_of(other) or alike:
                return Lacks(Thing(other.without(own), own, node.operand.text, node.operand))
        return self._photo(node)

    def _photo(self, node: Node) -> Claim:
        if isinstance(node, Subject):
            some = self._some(node.noun, node.conditions, node.concept, node.bound)
            words = self._photo(node.concept)
            if isinstance(some, Some):
                return some if node.concept.text == node.noun else replace(some, ranked_as=words)
            assert isinstance(some, AllOf)
            return AllOf((words, *some.operands[1:]))
        if isinstance(node, Concept):
            is_overlay = node.kind == "style" and "overlay" in self.meaning(node.text).traits
            return self._thing(node.text, node) if node.kind == "thing" or is_overlay else node
        return self._logic(node, self._photo)

    def _logic(self, node: Node, leaf: Callable[[Node], Claim]) -> Claim:
        if isinstance(node, Not):
            return Lacks(self._logic(node.operand, leaf))
        if isinstance(node, And | Or):
            operands = tuple(self._logic(operand, leaf) for operand in node.operands)
            return AllOf(operands) if isinstance(node, And) else AnyOf(operands)
        return leaf(node)

    def _thing(self, text: str, node: Node, described: bool = False) -> Thing:
        meaning = self.meaning(text)
        # Nothing shows who is a tourist. A builder is known by the very gear that a condition may deny.
        unseen = ("anyone" in meaning.traits and meaning.known) or (
            described and meaning.traits & {"anyone", "role"}
        )
        if unseen and meaning.basic:
            meaning = self.meaning(meaning.basic)
        if self.unless and text == self.noun:
            return Thing(meaning.without(self.unless), self.unless, text, node)
        return Thing(meaning, None, text, node)

    def _some(self, noun: str, conditions: Node, node: Node, bound: bool = True) -> Claim:
        """Only a countable thing has conditions of its own. What a place has, the photo has."""
        thing = self._thing(noun, node, described=any(leaves(conditions)))

        def has(condition: Node) -> Has:
            assert isinstance(condition, Condition)
            return self._has(thing, condition)

        def of_place(condition: Node) -> Claim:
            said = has(condition)
            return said.target or Some(thing, said)

        if not thing.meaning.is_countable:
            return AllOf((thing, self._logic(conditions, of_place)))
        states = any(leaf.kind == "state" for leaf, _ in leaves(conditions))
        return Some(thing, self._logic(conditions, has), bound or states)

    def _has(self, thing: Thing, condition: Condition) -> Has:
        """The models are asked in the same words, whichever names of the subject and target were typed."""
        owner, kind, link = thing.meaning, condition.kind, condition.link
        noun = owner.basic or owner.name
        typed = next((n for n in (self.noun, thing.name) if n and n in condition.phrase), thing.name)
        phrase = condition.phrase.replace(typed, noun, 1)
        if kind == "state":
            return Has("state", None, noun, phrase, kind, link, condition)
        target = self._thing(condition.target, condition)
        worn = kind == "worn" or (kind == "part" and target.meaning.worn and "wearer" in owner.traits)
        if worn:
            if target.meaning.known and target.meaning.basic:
                target = replace(target, meaning=self.meaning(target.meaning.basic))
            phrase = f"{noun} wearing {indefinite(target.meaning.name)}"
            on_a_head = noun == "person" and target.meaning.worn in ("head", "face")
            carrier = self._thing("human face", condition) if on_a_head else None
            return Has("worn", target, noun, phrase, "worn", "wearing", condition, carrier)
        if kind == "part" or not target.meaning.is_countable:
            return Has("nearby", target, noun, "", "part", "with", condition)
        phrase = phrase.replace(indefinite(condition.target), indefinite(target.meaning.name))
        return Has("placed", target, noun, phrase, kind, link, condition)


def _lies_in(node: Node, concept: Concept) -> bool:
    return all(
        concept.span.start <= leaf.span.start < concept.span.end and wanted for leaf, wanted in leaves(node)
    )
