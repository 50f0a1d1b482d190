import numpy as np
import pytest

from devoid.scoring.correction import project_out, subtract


def test_the_corrections_by_hand():
    caption, negated, anchor = np.array([3.0, 4, 0]), np.array([[0.0, 2, 0]]), np.array([0.0, 0, 1])
    assert subtract(caption, negated, anchor, 1).tolist() == [3, 2, 1]
    assert project_out(caption, negated, anchor, 0.5) == pytest.approx([3, 2, 0.5])


def test_several_negated_concepts_are_each_removed_once():
    caption, *negated = np.random.default_rng(0).normal(size=(3, 16))
    repeated = np.array([*negated, negated[0]])
    assert repeated @ project_out(caption, repeated, np.zeros(16), 1) == pytest.approx(0, abs=1e-9)
