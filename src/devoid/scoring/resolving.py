"""A query and what its words mean, to its claims. "X without Y" is defined here, and only here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from devoid.query import And, Concept, Condition, Count, Node, Not, Or, Query, Subject, indefinite, leaves
from devoid.query.english import read
from devoid.query.implied import ANYTHING_ELSE
from devoid.query.reading import name
from devoid.query.subjects import operands
from devoid.scoring.claims import AllOf, AnyOf, AtLeast, Claim, Claims, Has, Lacks, Some, Thing, sides
from devoid.vocabulary import Meaning, entries

_INTRUDERS = "people", "animals", "vehicles", "buildings"  # what "nothing else" rules out in any photo


def resolve(query: Query, meaning: Callable[[str], Meaning]) -> Claims:
    return _Resolver(query, meaning).claims()


def _is_about_the_photo(node: Node) -> bool:
    return isinstance(node, Not) or (isinstance(node, Concept) and node.kind in ("style", "fact"))


def _noun(leaf: Concept | Condition) -> str:
    return leaf.count.noun if leaf.count else name(leaf)


def _logic(node: Node, leaf: Callable[[Node], Claim]) -> Claim:
    if isinstance(node, Not):
        return Lacks(_logic(node.operand, leaf))
    if isinstance(node, And | Or):
        parts = tuple(_logic(operand, leaf) for operand in node.operands)
        return AllOf(parts) if isinstance(node, And) else AnyOf(parts)
    return leaf(node)


def _counted(claim: Claim, count: Count | None) -> Claim:
    """ "Exactly two" is "at least two, and not at least three". What has no instances is not counted."""
    some = Some(claim, AllOf()) if isinstance(claim, Thing) else claim
    if count is None or not isinstance(some, Some) or not some.thing.meaning.is_countable:
        return claim
    enough: list[Claim] = [claim] * (count.least > 0) + [AtLeast(count.least, some)] * (count.least > 1)
    return AllOf((*enough, *([] if count.most is None else [Lacks(AtLeast(count.most + 1, some))])))


class _Resolver:
    def __init__(self, query: Query, meaning: Callable[[str], Meaning]) -> None:
        every = [leaf for tree in (query.tree, query.instance or query.tree) for leaf, _ in leaves(tree)]
        english: dict[str, str] = {_noun(leaf): leaf.english for leaf in every if leaf.english}
        self.query = query
        self.meaning: Callable[[str], Meaning] = lambda text: meaning(english.get(text, text))
        self.wanted = [node for node in operands(query.tree) if not _is_about_the_photo(node)]
        self.free = [node for node in operands(query.tree) if _is_about_the_photo(node)]
        self.noun = query.instance.noun if query.instance else ""
        self.unless: Meaning | None = None
        for node in list(self.free):  # in "a vehicle, not a bus", a bus is simply not what is wanted
            other = self._denied_thing(node)
            is_a_kind = other and self.meaning(other.text).is_kind_of(self.meaning(self.noun))
            if other and is_a_kind and self._says_what_it_is_not(node) and not self.unless:
                self.unless = self.meaning(other.text)
                self.free.remove(node)

    def claims(self) -> Claims:
        setting = AllOf(tuple(map(self._of_the_photo, self.free)))
        typed = AllOf(tuple(map(self._as_typed, self.wanted)))
        first = next(iter(self.wanted), None)
        concept = first.concept if isinstance(first, Subject) else first
        if self.query.instance and len(self.wanted) == 1 and isinstance(concept, Concept):
            return self._of_one_subject(self.query.instance, concept, typed, setting)
        listed = [leaf for leaf, wanted in sides(typed) if wanted and isinstance(leaf, Thing | Some)]
        subjects = tuple(leaf if isinstance(leaf, Some) else Some(leaf, AllOf()) for leaf in listed)
        return Claims(AllOf((typed, setting)), AllOf((typed, setting)), subjects, setting)

    def _of_one_subject(self, instance: Subject, concept: Concept, typed: Claim, setting: Claim) -> Claims:
        """Whether a photo matches is whether it has such an object."""
        twins = [self._twin(node) for node in operands(self.query.tree)]
        noun, said = self.noun, [node for node in operands(instance.conditions) if node not in twins]
        if concept.kind == "thing" and self.meaning(_noun(concept)).known:  # "young man" is not split
            noun, said = _noun(concept), [node for node in said if not _lies_in(node, concept)]
        nouns = noun.split(" or ")
        each = tuple(_counted(self._some(one, And(tuple(said)), concept), concept.count) for one in nouns)
        described: Claim = AnyOf(each) if " or " in concept.text else AllOf(each)
        # A caption that is recognised as a whole needs no proof of each part, except of a stated limit.
        stands = concept.kind == "caption" and not (concept.count and concept.count.is_a_limit)
        recognised = AllOf((concept, typed))
        verdict = AllOf((AnyOf((described, recognised)) if stands else described, setting))

        per_object = [twin for node in self.free if self._is_per_object(node) and (twin := self._twin(node))]
        boxed = [self._some(one, And((*said, *per_object)), concept) for one in nouns]
        subjects = [
            some if isinstance(some, Some) else Some(self._thing(one, concept), AllOf())
            for one, some in zip(nouns, boxed, strict=True)
        ]
        boxed_where: Claim = AllOf(
            tuple(self._of_the_photo(node) for node in self.free if not self._is_per_object(node))
        )
        if concept.count or not all(isinstance(some, Some) for some in boxed):
            boxed_where = verdict
        needs_one = not concept.count or concept.count.least > 0
        claims = Claims(
            AllOf((typed, setting)), verdict, tuple(subjects), boxed_where, needs_a_subject=needs_one
        )

        if concept.kind == "caption" and (self._lists_possessions(said, concept) or not stands):
            plainly = AllOf((described, setting))
            return replace(claims, ranking=plainly, caption=concept, plainly=plainly)
        if (
            concept.kind == "thing" and concept.english and " " in _noun(concept)
        ):  # its other words order the matches
            return replace(claims, caption=replace(concept, kind="caption"))
        return claims

    def _denied_thing(self, node: Node) -> Concept | None:
        denied = node.operand if isinstance(node, Not) and self.noun else None
        return denied if isinstance(denied, Concept) and denied.kind == "thing" and not denied.count else None

    def _twin(self, node: Node) -> Not | None:
        """A negation of the photo as the parser says it of the subject."""
        if not isinstance(node, Not) or not self.query.instance:
            return None
        said = [each for each in operands(self.query.instance.conditions) if isinstance(each, Not)]
        twins = [each for each in said if (each.cue, each.scope) == (node.cue, node.scope)]
        words = [name(leaf) for leaf, _ in leaves(node)]
        return next(
            (each for each in twins if [name(leaf) for leaf, _ in leaves(each)] == words),
            next(iter(twins), None),
        )

    def _says_what_it_is_not(self, node: Node) -> bool:
        twin = self._twin(node)
        return twin is not None and all(leaf.kind == "state" for leaf, _ in leaves(twin))

    def _is_per_object(self, node: Node) -> bool:
        """For boxes, `--not` and what the subject could wear are said of each object."""
        if not isinstance(node, Not) or not self._twin(node):
            return False
        worn = all(leaf.kind == "thing" and self.meaning(name(leaf)).worn for leaf, _ in leaves(node))
        return node.cue.start == node.cue.end or (worn and "wearer" in self.meaning(self.noun).traits)

    def _lists_possessions(self, said: list[Node], concept: Concept) -> bool:
        """Whether a caption is only "A with B", the mirror of "A without B"."""
        had = [leaf for node in said for leaf, wanted in leaves(node) if wanted]
        simple = all(leaf.kind in ("part", "worn", "held") for leaf in had)
        return bool(had) and simple and max(leaf.span.end for leaf in had) >= concept.span.end

    def _of_the_photo(self, node: Node) -> Claim:
        """What the subject itself could be taken for is no sign of another thing."""
        denied = self._denied_thing(node)
        if not denied:
            return _logic(node, self._as_described) if isinstance(node, Not) else self._as_typed(node)
        if denied.text == ANYTHING_ELSE:
            return AllOf(
                tuple(self._none_but_the_subject(each, f"other {each}", denied) for each in self._intruders())
            )
        text = denied.text.removeprefix("other ")
        own, other = self.meaning(self.noun), self.meaning(text)
        alike = self._says_what_it_is_not(node) and own.parent is not None and own.parent == other.parent
        if text != denied.text or own.is_kind_of(other) or alike:
            return self._none_but_the_subject(text, denied.text, denied, alike)
        return Lacks(self._as_described(denied))

    def _intruders(self) -> Iterator[str]:
        """Also the subject's own family, unless some of that is mere background, as grass is among plants."""
        yield from _INTRUDERS
        for family in dict.fromkeys(self.meaning(noun).parent for noun in self.noun.split(" or ")):
            kinds = self.meaning(family).kinds if family else ()
            is_new = family and not any(
                self.meaning(family).is_kind_of(self.meaning(each))
                or self.meaning(family) == self.meaning(each)
                for each in _INTRUDERS
            )
            if family and is_new and not any(entries()[kind].traits & {"stuff", "place"} for kind in kinds):
                yield family

    def _none_but_the_subject(self, text: str, shown: str, node: Node, alike: bool = False) -> Claim:
        other, own = self.meaning(text), [self._thing(noun, node).meaning for noun in self.noun.split(" or ")]
        if other in own:
            return AllOf()
        among = [each for each in own if alike or each.is_kind_of(other)]
        for each in among:
            other = other.without(each)
        unless = (
            replace(among[0], kinds=tuple(kind for each in among for kind in each.kinds)) if among else None
        )
        return Lacks(Thing(other, unless, shown, node))

    def _as_described(self, node: Node) -> Claim:
        """An unwanted phrase is read as a subject too: "red cars" is no reason to drop the blue ones."""
        if (
            isinstance(node, Concept)
            and node.kind in ("thing", "caption")
            and not self.meaning(_noun(node)).known
        ):
            subject = read(_noun(node)).instance if not node.english else None
            if subject and any(leaves(subject.conditions)) and " or " not in subject.noun:
                some = self._some(subject.noun, subject.conditions, node)
                if isinstance(some, Some):
                    return _counted(replace(some, name=_noun(node)), node.count)
        return self._as_typed(node)

    def _as_typed(self, node: Node) -> Claim:
        if isinstance(node, Subject):
            some = self._some(node.noun, node.conditions, node.concept, node.bound)
            if isinstance(some, Some):
                says_more = _noun(node.concept) != node.noun
                words = self._as_typed(
                    replace(node.concept, text=_noun(node.concept), count=None)
                    if node.concept.kind == "thing"
                    else node.concept
                )
                return _counted(
                    replace(some, ranked_as=words) if says_more else some,
                    node.concept.count if node.concept.kind == "thing" else None,
                )
            assert isinstance(some, AllOf)
            return AllOf((self._as_typed(node.concept), *some.operands[1:]))
        if isinstance(node, Concept):
            is_overlay = node.kind == "style" and "overlay" in self.meaning(node.text).traits
            return (
                _counted(self._thing(_noun(node), node), node.count)
                if node.kind == "thing" or is_overlay
                else node
            )
        return _logic(node, self._as_typed)

    def _thing(self, text: str, node: Node, described: bool = False) -> Thing:
        meaning = self.meaning(text)
        # Nothing shows who is a tourist. A builder is known by the very gear that a condition may deny.
        is_anyone = "anyone" in meaning.traits and meaning.known
        is_role = described and not is_anyone and "role" in meaning.traits
        role = Thing(meaning, None, text, node) if is_role and meaning.basic else None
        if meaning.basic and (is_anyone or (described and meaning.traits & {"anyone", "role"})):
            meaning = self.meaning(meaning.basic)
        if self.unless and text == self.noun:
            return Thing(meaning.without(self.unless), self.unless, text, node)
        whole = entries()[meaning.name].whole if meaning.name in entries() else None
        return Thing(meaning, None, text, node, self._thing(whole, node) if whole else None, role)

    def _some(self, noun: str, conditions: Node, node: Node, bound: bool = True) -> Claim:
        """Only a countable thing has conditions of its own. What a place has, the photo has."""
        thing = self._thing(noun, node, described=any(leaves(conditions)))

        def has(condition: Node) -> Has:
            assert isinstance(condition, Condition)
            return self._has(thing, condition)

        def of_place(condition: Node) -> Claim:
            said = has(condition)
            return _counted(said.target, said.count) if said.target else Some(thing, said)

        if not thing.meaning.is_countable:
            return AllOf((thing, _logic(conditions, of_place)))
        states = any(leaf.kind == "state" for leaf, _ in leaves(conditions))
        return Some(thing, _logic(conditions, has), bound or states)

    def _has(self, thing: Thing, condition: Condition) -> Has:
        """The models are asked in the same words, whichever names of the subject and target were typed."""
        owner, kind, link = thing.meaning, condition.kind, condition.link
        noun = owner.basic or owner.name
        typed = next(
            (each for each in (self.noun, thing.name) if each and each in condition.phrase), thing.name
        )
        phrase = condition.phrase.replace(typed, noun, 1)
        if kind == "state":
            return Has("state", None, noun, phrase, kind, link, condition)
        target = self._thing(_noun(condition), condition)
        if kind == "worn" or (kind == "part" and target.meaning.worn and "wearer" in owner.traits):
            if target.meaning.known and target.meaning.basic:
                target = replace(target, meaning=self.meaning(target.meaning.basic))
            phrase = f"{noun} wearing {indefinite(target.meaning.name)}"
            on_a_head = noun == "person" and target.meaning.worn in ("head", "face")
            carrier = self._thing("human face", condition) if on_a_head else None
            return Has("worn", target, noun, phrase, "worn", "wearing", condition, carrier)
        if kind == "part" or not target.meaning.is_countable:
            return Has("nearby", target, noun, "", "part", "with", condition, count=condition.count)
        phrase = phrase.replace(indefinite(condition.target), indefinite(target.meaning.name))
        return Has("placed", target, noun, phrase, kind, link, condition)


def _lies_in(node: Node, concept: Concept) -> bool:
    return all(
        concept.span.start <= leaf.span.start < concept.span.end and wanted for leaf, wanted in leaves(node)
    )
