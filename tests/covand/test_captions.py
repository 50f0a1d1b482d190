import random

import pytest

from devoid.covand.captions import deny, fault
from devoid.covand.vocabulary import DETAILS, GROUPS
from devoid.query import cues

NOUNS = {"person": "woman", "animal": "goat", "vehicle": "van", "food": "pie", "furniture": "shelves"}


def test_every_attribute_can_be_denied_and_the_cues_vary():
    rng, kinds = random.Random(0), set()
    for kind, groups in GROUPS.items():
        rows = [*(group.attributes for group in groups), *DETAILS.get(kind, ())]
        for attribute in (attribute for row in rows for attribute in row):
            for _ in range(3):
                caption = deny(NOUNS.get(kind, "lamp"), attribute, rng)
                assert caption, attribute
                (cue,) = cues(caption)
                kinds.add(cue.kind)
    assert kinds >= {"word", "contraction", "prefix", "absence"}


@pytest.mark.parametrize(
    ("caption", "attribute", "problem"),
    [
        ("a hatless boy", "wearing a hat", None),
        ("a door that is not open", "open", None),
        ("a dog with no spots", "spotted", None),
        ("a boy with a hat", "hat", "has no negation"),
        ("a boy with a hat and no scarf", "hat", "does not deny"),
        ("a boy not without a hat", "hat", "does not deny"),
        ("a boy without a hat or a scarf", "hat", "does not deny"),
        ("a boy without a red hat", "red scarf", "does not deny"),
        ("a boy without a hat", "red hat", "does not deny"),
        ("", "hat", "is empty"),
    ],
)
def test_the_parser_checks_cue_and_attribute(caption, attribute, problem):
    found = fault(caption, attribute)
    assert found is None if problem is None else found.startswith(problem)
