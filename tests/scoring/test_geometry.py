import numpy as np
import pytest

from devoid.scoring.geometry import belonging, duplicate_weight, iou

LEFT, RIGHT = [0.1, 0.2, 0.3, 0.9], [0.22, 0.22, 0.45, 0.9]


def belongs(subjects, target, kind="worn", link="", zone=None):
    return belonging(
        np.array([subjects]), np.ones((1, len(subjects))), np.array([[target]]), kind, link, zone
    )[0, :, 0]


def test_headwear_counts_on_the_head_and_not_in_the_hand():
    assert belongs([LEFT], [0.16, 0.2, 0.25, 0.28], zone="head") == pytest.approx([1])
    assert belongs([LEFT], [0.11, 0.55, 0.2, 0.63], zone="head") == pytest.approx([0])
    assert belongs([LEFT], [0.11, 0.55, 0.2, 0.63], kind="held") == pytest.approx([1])


def test_a_neighbours_part_is_not_mine():
    mine, theirs = belongs([LEFT, RIGHT], [0.17, 0.2, 0.26, 0.28], zone="head")
    assert mine > 0.9
    assert theirs < 0.2


@pytest.mark.parametrize(
    ("link", "target", "expected"),
    [
        ("next to", [0.32, 0.5, 0.5, 0.9], 1),
        ("next to", [0.8, 0.5, 0.95, 0.9], 0),
        ("next to", LEFT, 0),
        ("under", [0.05, 0.0, 0.35, 0.25], 1),
        ("above", [0.05, 0.0, 0.35, 0.25], 0),
        ("to the left of", [0.8, 0.5, 0.95, 0.9], 1),
        ("to the right of", [0.8, 0.5, 0.95, 0.9], 0),
    ],
)
def test_relations(link, target, expected):
    assert belongs([LEFT], target, "relation", link) == pytest.approx([expected])


def test_only_later_copies_are_repeats():
    assert duplicate_weight(np.array([LEFT, [0.6, 0.1, 0.9, 0.9], LEFT])).tolist() == [0, 0, 1]


def test_iou_is_symmetric_and_bounded():
    corners = np.sort(np.random.default_rng(0).random((40, 2, 2)), 1).reshape(40, 4)
    overlap = iou(corners, corners)
    assert overlap == pytest.approx(overlap.T)
    assert ((overlap >= 0) & (overlap <= 1)).all()
    assert overlap.diagonal() == pytest.approx(1, abs=1e-4)
