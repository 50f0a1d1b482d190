"""A query as the parts that a person would name, each of which can be turned to the other side."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from .reading import Query, QueryError, leaves, name
from .subjects import all_of, operands
from .tree import And, Concept, Condition, Node, Not, Or, Span, Subject

_NAMES = "thing", "caption"


class Part(NamedTuple):
    text: str
    wanted: bool
    kind: str  # "thing", "style", "date", "place" and so on
    spans: tuple[Span, ...]


class _Split(NamedTuple):
    """`head` is what a query's one subject is, and `inner` the conditions that its words hold."""

    head: Concept | None
    inner: list[Node]
    own: list[Node]  # its other conditions
    free: list[Node]

    def nodes(self) -> list[Node]:
        return [*filter(None, [self.head]), *self.inner, *self.own, *self.free]


def parts(query: Query) -> list[Part]:
    """In a fixed order, by which `flipped` numbers them."""
    split, found = _split(query), []
    for node in split.nodes():
        bare = node.operand if isinstance(node, Not) else node
        words, spans = _words(bare), tuple(leaf.span for leaf, _ in leaves(bare))
        if node is split.head and split.inner and query.instance:
            first = min(leaf.span.start for each in split.inner for leaf, _ in leaves(each))
            words, spans = query.instance.noun, (Span(spans[0].start, max(first, spans[0].start)),)
        kind = (bare.fact.kind if bare.fact else bare.kind) if isinstance(bare, Concept) else "condition"
        found.append(Part(words, not isinstance(node, Not), kind, spans))
    return found


def flipped(query: Query, numbers: Collection[int]) -> Query:
    """The query with those of its `parts` on the other side. Its text then lists the parts."""
    if not numbers:
        return query
    split, named = _split(query), parts(query)
    if not set(numbers) <= set(range(len(named))):
        raise QueryError(f"The query has {len(named)} parts, and {max(numbers) + 1} cannot be one of them.")
    chosen = {id(node) for number, node in enumerate(split.nodes()) if number in numbers}

    def turned(nodes: list[Node]) -> list[Node]:
        return [_opposite(node) if id(node) in chosen else node for node in nodes]

    if split.head is None or query.instance is None:
        tree, instance = turned(split.free), None
    else:
        tree, instance = _around_a_subject(
            query.instance, split, chosen, turned(split.inner), turned(split.own)
        )
    if instance is None:
        things = [n for n in tree if isinstance(n, Subject) or (isinstance(n, Concept) and n.kind in _NAMES)]
        instance = _as_subject(things[0]) if things else None
    sides = [(part.text, part.wanted != (number in numbers)) for number, part in enumerate(named)]
    text = ", ".join(words if wanted else f"not {words}" for words, wanted in sides)
    affirmative = ", ".join(words for words, wanted in sides if wanted)
    return replace(query, text=text, tree=all_of(tree), instance=instance, affirmative=affirmative, marks=())


def _around_a_subject(
    instance: Subject, split: _Split, chosen: set[int], inner: list[Node], own: list[Node]
) -> tuple[list[Node], Subject | None]:
    assert split.head
    head, said = split.head, _each(instance.conditions)
    if inner != split.inner:
        head, own = Concept(instance.noun, head.span), [*inner, *own]
    if id(split.head) in chosen:  # what it was said to have is then said of the photo
        loose = [node for node in own if all(leaf.kind == "part" for leaf, _ in leaves(node))]
        bound = [node for node in own if node not in loose]
        denied = Subject(instance.noun, head, all_of(bound), True) if bound else head
        free = [_opposite(node) if id(node) in chosen else node for node in split.free]
        return [_opposite(denied), *map(_of_the_photo, loose), *free], None
    free, twins = list[Node](), list[Node]()
    for node in split.free:
        twin = next((each for each in said if isinstance(node, Not) and _spans(each) == _spans(node)), None)
        if id(node) not in chosen:
            free, twins = [*free, node], [*twins, *filter(None, [twin])]
        elif twin and all(leaf.kind == "thing" for leaf, _ in leaves(node)):
            own = [*own, _opposite(twin)]  # "a table, no mouse" becomes a table with one
        else:
            free.append(_opposite(node))
    unlisted = {_spans(node) for node in (*split.own, *split.free)}
    kept = [node for node in said if head is split.head and _spans(node) not in unlisted]
    subject = Subject(instance.noun, head, all_of(own), True) if own else head
    return [subject, *free], Subject(instance.noun, head, all_of([*kept, *own, *twins]), True)


def _split(query: Query) -> _Split:
    nodes, instance = _each(query.tree), query.instance
    named = [n for n in nodes if not isinstance(n, Not) and getattr(n, "kind", "") not in ("style", "fact")]
    if not instance or len(named) != 1 or not isinstance(named[0], Concept | Subject):
        return _Split(None, [], [], nodes)
    (first,) = named
    head, own = (first.concept, _each(first.conditions)) if isinstance(first, Subject) else (first, [])
    assert isinstance(head, Concept)
    inner = [node for node in _each(instance.conditions) if isinstance(node, Condition) and node not in own]
    said = {word[:3] for words in (instance.noun, *(c.phrase for c in inner)) for word in words.split()}
    is_covered = all(word[:3] in said or word in ("a", "an", "the", "and") for word in head.text.split())
    is_divided = head.kind == "caption" and is_covered and not head.count
    return _Split(head, [*inner] if is_divided else [], own, [node for node in nodes if node is not first])


def _each(node: Node) -> list[Node]:
    """The operands of an "and". "No cars or buses" is two of them."""

    def apart(each: Node) -> Iterator[Node]:
        if isinstance(each, Not) and isinstance(each.operand, Or):
            yield from (replace(each, operand=option) for option in each.operand.operands)
        else:
            yield each

    return [part for each in operands(node) for part in apart(each)]


def _spans(node: Node) -> tuple[Span, ...] | tuple[str, ...]:
    """What tells a part from the others, in both of a query's readings."""
    every = [leaf for leaf, _ in leaves(node)]
    is_typed = all(leaf.span.end > leaf.span.start for leaf in every)
    return tuple(leaf.span for leaf in every) if is_typed else tuple(name(leaf) for leaf in every)


def _opposite(node: Node) -> Node:
    span = next(leaves(node))[0].span
    return node.operand if isinstance(node, Not) else Not(node, span, span)


def _of_the_photo(node: Node) -> Node:
    match node:
        case Not():
            return replace(node, operand=_of_the_photo(node.operand))
        case And() | Or():
            return replace(node, operands=tuple(map(_of_the_photo, node.operands)))
    assert isinstance(node, Condition)
    return Concept(node.target, node.span, count=node.count, english=node.english)


def _as_subject(node: Node) -> Subject:
    assert isinstance(node, Concept | Subject)
    if isinstance(node, Subject):
        return node
    return Subject(node.count.noun if node.count else node.text, node, And(()), True)


def _words(node: Node) -> str:
    match node:
        case Concept():
            return node.text
        case Condition():
            plain = node.kind in ("part", "state")
            return (
                f"{node.target} on it"
                if node.kind == "on"
                else node.target
                if plain
                else f"{node.link} {node.target}"
            )
        case Not():
            kinds = {leaf.kind for leaf, _ in leaves(node)}
            return f"{'without' if kinds <= {'part', 'thing', 'on'} else 'not'} {_words(node.operand)}"
        case Subject():
            return f"{node.concept.text} {_words(node.conditions)}".strip()
    return (" and " if isinstance(node, And) else " or ").join(map(_words, node.operands))
