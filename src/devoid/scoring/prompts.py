"""The words that each model is asked, none of them negative."""

import re
from collections.abc import Iterator

from devoid.query import And, Concept, Condition, Node, Not, Or, Subject
from devoid.scoring.evidence import Prompt, Zone

ANY_PHOTO = "a photo."
ANY_OBJECT = ("a photo of an object.", "a photo of a thing.", "a photo of a item.")
ANCHORS = ("neutral", "balanced", "unbiased", "fair")

# A target is worn where the nearest of these kinds is. The model's own sense of words decides.
KINDS: dict[str, Zone | None] = {
    "headwear": "head",
    "headgear worn on top of the head": "head",
    "eyewear": "face",
    "face covering": "face",
    "facial hair": "face",
    "footwear": "feet",
    "clothing": "body",
    "garment": "body",
    "handwear": "body",
    "neckwear": "body",
    "jewellery": "body",
    **dict.fromkeys(("object", "tool", "toy", "luggage", "machine", "device", "vehicle", "furniture")),
    **dict.fromkeys(("food", "animal", "human", "plant", "place", "sports equipment", "container")),
}
WEARERS = {
    "human": True,
    "human body": True,
    "worker": True,
    "professional": True,
    "adult": True,
    "animal": True,
} | dict.fromkeys(
    ("object", "machine", "vehicle", "furniture", "food", "plant", "place", "container", "building"), False
)

# Captions rarely call anyone by these words, so the models answer them faintly. They know the kinds well.
_ANYONE = re.compile(r"people|persons?|humans?|human beings?")
KINDS_OF_ANYONE = ("person", "man", "woman", "child")

# Asked in words, the models see blur and laid-over text faintly in every photo. Fitted directions stand in.
LETTERING, BLUR = Prompt("direction", "lettering"), Prompt("direction", "blur")
BLURRED = re.compile(r"(motion[ -])?blur(ry|red)?|out[ -]of[ -]focus", re.I)
_ADJECTIVE = r"((visible|added|overlaid|embedded) )?"
LAID_OVER = re.compile(rf"{_ADJECTIVE}(water ?mark(s|ed|ing)?|(text )?overlays?|captions?|subtitles?)", re.I)
ANY_WRITING = re.compile(rf"{_ADJECTIVE}(texts?|words|writing|lettering)", re.I)


def kinds_of(thing: str) -> tuple[str, ...]:
    return KINDS_OF_ANYONE if _ANYONE.fullmatch(thing.lower()) else (thing,)


def framed(thing: str) -> str:
    return f"a photo of a {thing}."


def prompt_of(concept: Concept) -> Prompt:
    return Prompt(concept.kind, concept.wording or concept.text)


def alternatives(thing: str) -> list[str]:
    return thing.split(" or ")


def photo_texts(prompt: Prompt) -> tuple[str, ...]:
    """The texts whose mean vector stands for a prompt in the whole-photo model."""
    if prompt.kind == "thing":
        return prompt.text, framed(prompt.text)
    return (f"a {prompt.text} photo.",) if prompt.kind == "style" else (prompt.text,)


def region_texts(thing: str) -> tuple[str, ...]:
    return thing, framed(thing), f"a photo of the small {thing}."


def leaves(node: Node, noun: str = "") -> Iterator[tuple[Concept | Condition, str]]:
    """Each concept, and each condition with its subject's noun."""
    match node:
        case Not():
            yield from leaves(node.operand, noun)
        case And() | Or():
            for operand in node.operands:
                yield from leaves(operand, noun)
        case Subject():
            yield node.concept, ""
            yield from leaves(node.conditions, node.noun)
        case _:
            yield node, noun


def _behind(prompt: Prompt) -> Iterator[Prompt]:
    """A prompt, and those that its presence or its boxes are read from."""
    yield prompt
    if LAID_OVER.fullmatch(prompt.text) or ANY_WRITING.fullmatch(prompt.text):
        yield LETTERING
    if BLURRED.fullmatch(prompt.text):
        yield BLUR
    if prompt.kind == "thing":
        yield from (Prompt("thing", text) for text in (*kinds_of(prompt.text), *alternatives(prompt.text)))


def prompts(node: Node) -> Iterator[Prompt]:
    """Everything that scoring this node asks of the models."""
    for leaf, noun in leaves(node):
        if isinstance(leaf, Concept):
            yield from _behind(prompt_of(leaf))
        else:
            yield from _behind(Prompt("thing", noun))
            yield Prompt("thing", leaf.phrase)
            if leaf.kind != "state":
                yield from _behind(Prompt("thing", leaf.target))


def named(condition: Condition) -> str:
    """A condition's name among a result's reasons."""
    if condition.kind == "on":
        return f"{condition.target} on it"
    return condition.target if condition.kind in ("part", "state") else f"{condition.link} {condition.target}"
