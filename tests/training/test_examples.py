from dataclasses import replace

import numpy as np
import pytest

from devoid.covand import read_pairs
from devoid.training.examples import examples_of, plain_captions, split, twins


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("a man without a hat", ["a man with a hat", "man with a hat"]),
        ("car that is not blue", ["car that is blue", "blue car"]),
        ("man with a hat", []),
        ("man with no hat and no tie", []),
        ("man in a red shirt without a hat", []),
    ],
)
def test_twins(caption, expected):
    assert twins(caption) == expected


def test_which_text_fits_which_box(data):
    first, second = (0, 0, 48, 24), (48, 48, 96, 96)
    pair = replace(read_pairs(data)[0], other_boxes=(first, second), negative_boxes=(second,))
    true, false = examples_of([pair])
    assert true.texts == ("man without a helmet", "man with a helmet")
    assert true.fits.tolist() == [[True, False, False], [False, True, True]]
    assert false.texts == ("man without a hat", "man with a hat")
    assert false.fits.tolist() == [[False, False, True], [True, True, False]]
    np.testing.assert_allclose(false.boxes[1], [0, 0, 0.5, 0.25])


def test_an_attribute_seen_on_one_side_counts_for_little(data):
    weights = {example.attribute: example.weight for example in examples_of(read_pairs(data))}
    assert weights["hat"] > 3 * max(weights["helmet"], weights["face"])


def test_the_control_has_only_true_affirmative_captions(data):
    control = plain_captions(examples_of(read_pairs(data)))
    assert {example.texts for example in control} == {("man with a hat",), ("man with a face",)}
    assert all(example.fits.all() for example in control)


def test_no_photo_is_on_both_sides_of_the_split(data):
    pairs = read_pairs(data)
    training, held = split(pairs + [replace(pair, id=f"{pair.id}b") for pair in pairs])
    assert 0 < len(held) < len(training)
    assert not {pair.photo for pair in training} & {pair.photo for pair in held}
    assert split(held) == (held, [])


def test_a_denial_meets_each_wording_of_its_opposite(data):
    pair = replace(read_pairs(data)[0], negative_attribute="wearing a hat")
    examples = examples_of([replace(pair, id=str(number)) for number in range(20)])
    assert {example.texts[1] for example in examples[1::2]} == {"man with a hat", "man wearing a hat"}
