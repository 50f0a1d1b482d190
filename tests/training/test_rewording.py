from dataclasses import replace

import pytest

from devoid.covand import read_pairs
from devoid.covand.captions import affirmations
from devoid.query import cues
from devoid.training.examples import examples_of, plain_captions
from devoid.training.rewording import reworded
from devoid.vocabulary import meaning


@pytest.fixture(scope="module")
def helmet(data):
    pair = replace(read_pairs(data)[0], phrase="person", positive_caption="person without a helmet")
    return examples_of([pair])[0]


def test_a_labelled_rewording_keeps_the_meaning_and_the_boxes(helmet):
    first, *again = reworded([helmet], 400)
    labelled = [example for example in again if example.is_labelled]
    assert first is helmet and 150 < len(labelled) < 250
    assert len({example.texts for example in labelled}) > 100
    for example in labelled:
        denial, twin = example.texts
        assert cues(denial) and not cues(twin), example.texts
        assert meaning(example.name).basic == "person" and example.name in twin
        assert (example.predicate, example.labels) == ("with a helmet", helmet.labels)


def test_unlabelled_texts_cover_other_attributes_and_nouns(helmet):
    unlabelled = [example for example in reworded([helmet], 400) if not example.is_labelled]
    assert len({example.predicate for example in unlabelled}) > 100
    assert len({example.noun for example in unlabelled}) > 20


def test_rewording_is_the_same_each_time_and_leaves_the_control_alone(data):
    examples = examples_of(read_pairs(data))
    assert [e.texts for e in reworded(examples, 3)] == [e.texts for e in reworded(examples, 3)]
    control = plain_captions(examples)
    assert reworded(control, 2) == control * 2


@pytest.mark.parametrize(
    ("noun", "attribute", "expected"),
    [
        ("bus", "red", ["red bus", "bus that is red"]),
        ("men", "with hats", ["men with hats", "men who have hats"]),
        ("dog", "lying down", ["dog lying down", "dog that is lying down"]),
    ],
)
def test_affirmations(noun, attribute, expected):
    assert affirmations(noun, attribute) == expected
