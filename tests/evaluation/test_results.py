import numpy as np
import pytest

from devoid.evaluation.results import Result, mean, table


def test_the_interval_matches_the_binomial_one():
    result = mean("m", "all", "accuracy", [1] * 200 + [0] * 200)
    assert (result.score, result.count) == (50, 400)
    assert (result.low, result.high) == pytest.approx((45.1, 54.9), abs=0.7)


def test_questions_about_one_photo_are_resampled_together():
    values = np.repeat([0, 1] * 10, 25)
    alone, together = mean("m", "", "", values), mean("m", "", "", values, np.arange(500) // 25)
    assert together.score == alone.score
    assert together.high - together.low > 3 * (alone.high - alone.low)


def test_other_metrics_start_another_table():
    rows = [("a", "all", "AP"), ("a", "small", "recall"), ("b", "all", "AP"), ("b", "all", "AR")]
    first, second = table([Result(*row, 50, 40, 60, 1200) for row in rows]).split("\n\n")
    assert first.split("\n")[1].split() == ["a", "all", "1,200", "50.0", "[40.0,", "60.0]", "-"]
    assert len(first.split("\n")) == 3
    assert second.split("\n")[0].split() == ["method", "subset", "count", "recall"]
