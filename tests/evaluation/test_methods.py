import numpy as np
import pytest

from devoid.evaluation.methods import columns, in_top, paired, read


@pytest.mark.parametrize(
    ("scores", "k", "chances"),
    [([3, 1, 2], 2, [1, 0, 1]), ([5, 2, 2, 2, 0], 2, [1, 1 / 3, 1 / 3, 1 / 3, 0]), ([1, 0], 5, [1, 1])],
)
def test_ties_share_the_places(scores, k, chances):
    assert in_top(np.array(scores), k) == pytest.approx(chances)


def test_a_file_that_could_not_be_indexed_stops_the_run(listed):
    library = listed("a.jpg")
    with pytest.raises(ValueError, match=r"1 of 2 named files .*cut\.jpg \(cut short\)"):
        columns(library, [library.paths[0], library.paths[0].with_name("cut.jpg")])


def test_texts_are_scored_once_and_in_bounded_batches(listed):
    sizes = []

    def scorer(texts):
        sizes.append(len(texts))
        return np.array([[int(text), -int(text)] for text in texts])

    numbers, places = np.arange(3000) % 1500, np.arange(3000) // 1500
    scores = paired(listed("a.jpg", "b.jpg"), scorer, list(map(str, numbers)), places)
    assert scores.tolist() == (numbers * (1 - 2 * places)).tolist()
    assert sum(sizes) == 1500
    assert max(sizes) <= 512


def test_a_runaway_caption_is_read():
    assert read("No lamp is here. " + "Your turn! " * 500).unwanted == ("lamp",)
