"""The examples in other words, and with other attributes, so that an adapter learns no single wording."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from devoid.covand.captions import affirmations, wordings
from devoid.query import lexicon
from devoid.query.phrases import indefinite
from devoid.query.tagging import gerund, is_plural
from devoid.training.examples import Example
from devoid.vocabulary import entries, meaning

_UNLABELLED = 0.5  # of the reworded examples
_OTHER_NOUN = 0.3  # of the unlabelled ones
_RENAMED = 0.6  # of subjects, and of things
_TO_A_KIND = 0.5  # at each step down the vocabulary
_FORMS = (6, 1, 1)  # how often a thing is "a glove", "glove" and "gloves"


def reworded(examples: Sequence[Example], rounds: int) -> list[Example]:
    """The examples as they are, and then again in each further round with new texts."""
    rng = random.Random(0)
    again = (_reworded(e, rng) if e.predicate else e for _ in range(rounds - 1) for e in examples)
    return [*examples, *again]


@cache
def basic_nouns() -> list[str]:
    """Whole things at the everyday level, such as dog and bus."""
    whole = (entry for entry in entries().values() if not entry.worn and "part" not in entry.traits)
    at_level = (e for e in whole if e.basic == e.name or not (e.basic or e.kinds))
    return [entry.name for entry in at_level if meaning(entry.name).is_countable]


def _reworded(example: Example, rng: random.Random) -> Example:
    is_labelled = rng.random() > _UNLABELLED
    noun = example.noun if is_labelled or rng.random() > _OTHER_NOUN else rng.choice(basic_nouns())
    predicate = example.predicate if is_labelled else _any_predicate(noun, rng)
    name = _subject_name(noun, rng) if rng.random() < _RENAMED else noun
    said = _in_other_words(predicate, rng)
    denials, weights = zip(*wordings(name, said), strict=True)
    texts = rng.choices(denials, weights)[0], rng.choice(affirmations(name, said))
    return replace(
        example,
        texts=tuple(_introduced(text, name, rng) for text in texts),
        predicate=predicate,
        noun=noun,
        name=name,
        is_labelled=is_labelled,
        weight=example.weight if is_labelled else 1.0,
    )


def _introduced(text: str, name: str, rng: random.Random) -> str:
    article = "" if is_plural(name.split()[-1]) else "an " if text[0] in "aeiou" else "a "
    return rng.choice(["", "", article, article, "the "]) + text


def _subject_name(subject: str, rng: random.Random) -> str:
    """Any name of the subject or of one of its kinds, the nearest kinds most often."""
    if not (entry := entries().get(meaning(subject).name)):
        return subject
    while entry.kinds and rng.random() < (0.85 if entry.basic == entry.name else _TO_A_KIND):
        kinds = [entries()[kind] for kind in entry.kinds]
        (entry,) = rng.choices(kinds, [1 + len(kind.kinds) for kind in kinds])
    return rng.choice([entry.name, rng.choice(entry.names)])


def _in_other_words(predicate: str, rng: random.Random) -> str:
    """ "Wearing a hard hat" may become "wearing a safety helmet"."""
    link, _, thing = predicate.partition(" ")
    if link not in ("with", "wearing") or not thing:
        return predicate
    name = thing.removeprefix("a ").removeprefix("an ")
    if (entry := entries().get(meaning(name).name)) and rng.random() < _RENAMED:
        name = rng.choice(entry.names)
    one = indefinite(name)
    several = f"{name}s" if one != name and not name.endswith(("s", "h", "x", "y", "f", "man")) else one
    return f"{link} {rng.choices([one, name, several], _FORMS)[0]}"


def _any_predicate(subject: str, rng: random.Random) -> str:
    worn, things, colours, states, actions = _words()
    having = f"with {indefinite(rng.choice(things))}"
    general = [having, rng.choice(states), rng.choice(actions)]
    if meaning(subject).basic != "person":
        return rng.choice([*general, having, rng.choice(colours)])
    garment = rng.choice(worn)
    wearing = [
        f"wearing {indefinite(each)}" for each in (garment, garment, f"{rng.choice(colours)} {garment}")
    ]
    return rng.choice([*general, *wearing])


@cache
def _words() -> tuple[list[str], ...]:
    """Worn things, other things, colours, states and actions, from the vocabulary and the parser's lists."""
    countable = [entry for entry in entries().values() if meaning(entry.name).is_countable]
    actions = map(gerund, lexicon.VERBS - lexicon.WEAR - lexicon.CONTAIN)
    lists = lexicon.COLOURS, lexicon.ADJECTIVES | lexicon.PARTICIPLES, actions
    single = [sorted(word for word in words if word.isalpha()) for words in lists]
    return [e.name for e in countable if e.worn], [e.name for e in countable if not e.worn], *single
