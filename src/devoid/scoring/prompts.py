"""The words that each model is asked, none of them negative."""

import re
from collections.abc import Iterator

from devoid.query import Concept
from devoid.scoring.claims import Claims, Has, Thing
from devoid.scoring.evidence import Prompt

ANY_PHOTO = "a photo."
ANY_OBJECT = ("a photo of an object.", "a photo of a thing.", "a photo of a item.")
ANCHORS = ("neutral", "balanced", "unbiased", "fair")

# Asked in words, the models see blur and laid-over text faintly in every photo. Fitted directions stand in.
LETTERING, BLUR = Prompt("direction", "lettering"), Prompt("direction", "blur")
BLURRED = re.compile(r"(motion[ -])?blur(ry|red)?|out[ -]of[ -]focus", re.I)


def framed(thing: str) -> str:
    return f"a photo of a {thing}."


def prompt_of(concept: Concept) -> Prompt:
    assert concept.kind != "fact"
    return Prompt(concept.kind, concept.wording or concept.text)


def photo_texts(prompt: Prompt) -> tuple[str, ...]:
    """The texts whose mean embedding stands for a prompt in the whole-photo model."""
    if prompt.kind in ("thing", "phrase"):
        return thing_texts(prompt.text)
    return (f"a {prompt.text} photo.",) if prompt.kind == "style" else (prompt.text,)


def thing_texts(thing: str) -> tuple[str, ...]:
    return thing, framed(thing)


def region_texts(thing: str) -> tuple[str, ...]:
    return thing, framed(thing), f"a photo of the small {thing}."


def direction_of(leaf: Thing | Concept) -> Prompt | None:
    if isinstance(leaf, Thing) and "overlay" in leaf.meaning.traits:
        return LETTERING
    return BLUR if BLURRED.fullmatch(leaf.meaning.name if isinstance(leaf, Thing) else leaf.text) else None


def prompts(claims: Claims) -> Iterator[Prompt]:
    """Everything that scoring these claims asks of the models."""
    for leaf in claims.leaves():
        if isinstance(leaf, Thing | Concept) and (direction := direction_of(leaf)):
            yield direction
        if isinstance(leaf, Concept) and not leaf.fact:
            yield prompt_of(leaf)
        elif isinstance(leaf, Thing):
            kinds = leaf.meaning.kinds + (leaf.unless.kinds if leaf.unless else ())
            yield from (Prompt("thing", kind) for kind in kinds)
        elif isinstance(leaf, Has) and leaf.phrase:
            yield from (Prompt("thing", leaf.noun), Prompt("phrase", leaf.phrase))
