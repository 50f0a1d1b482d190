from itertools import combinations

import pytest

from devoid import vocabulary
from devoid.query import QueryError, flipped, leaves, parse, parts
from devoid.scoring import resolve
from devoid.scoring.lessons import conjuncts

PARTS = {
    "a table with a laptop but no mouse": ["table", "laptop", "-mouse"],
    "a bus that is not red": ["bus", "-red"],
    "a dog with no leash on a beach": ["dog", "on beach", "-leash"],
    "a deserted beach": ["beach", "-people"],
    "a bench with nobody on it": ["bench", "-person on it"],
    "no workers without helmets": ["-workers without helmets"],
    "cat or dog": ["cat or dog"],
    "a street with no cars or buses": ["street", "-cars", "-buses"],
    "dogs in Paris in 2019, no people": ["dogs", "-people", "taken in paris", "taken in 2019"],
    "two dogs and a cat": ["two dogs", "cat"],
    "a cat, not blurry": ["cat", "-blurry"],
}


def meant(query):
    return set(conjuncts(resolve(query, vocabulary.meaning).meaning))


@pytest.mark.parametrize("text", PARTS)
def test_parts_state_the_meaning_and_any_of_them_can_be_flipped(text):
    query = parse(text)
    assert ["-" * (not part.wanted) + part.text for part in parts(query)] == PARTS[text]
    count = len(PARTS[text])
    every = [
        frozenset(meant(flipped(query, own)))
        for size in range(count + 1)
        for own in combinations(range(count), size)
    ]
    assert len(set(every)) == 2**count


@pytest.mark.parametrize(
    ("text", "number", "same"),
    [
        ("a bus that is not red", 1, "a red bus"),
        ("a street with no cars or buses", 1, "a street with cars and no buses"),
        ("a kitchen, no people", 1, "a kitchen with people"),
        ("a deserted beach", 0, "no beach, no people"),
        ("no workers without helmets", 0, "workers without helmets"),
        ("cat or dog", 0, "no cat, no dog"),
        ("no people", 0, "people"),
    ],
)
def test_a_flip_means_what_the_other_words_would(text, number, same):
    assert meant(flipped(parse(text), [number])) == meant(parse(same))


def test_a_flip_leaves_the_other_parts_alone():
    tree = flipped(parse("a dog with no leash on a beach"), [1]).tree
    assert {getattr(leaf, "target", "dog"): side for leaf, side in leaves(tree)} == {
        "dog": True,
        "beach": False,
        "leash": False,
    }
    with pytest.raises(QueryError, match="2 parts"):
        flipped(parse("a cat, no dog"), [2])
