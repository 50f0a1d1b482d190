from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from devoid.detection import Detections
from devoid.evaluation.choice import (
    Question,
    accuracy,
    choice_by_detector,
    cropped,
    multiple_choice,
    read_questions,
)

HEADER = "image_path,correct_answer,caption_0,caption_1,caption_2,correct_answer_template\n"


def scores(results, metric="accuracy"):
    return {result.subset: round(result.score, 1) for result in results if result.metric == metric}


def test_a_scorer_that_ties_gets_chance(listed, written):
    library = listed("a.jpg", "b.jpg")
    file = written(
        "q.csv", HEADER + "x/a.jpg,0,one,two,three,positive\nx/b.jpg,0.000e+00,one,two,,Negative\n"
    )
    questions = read_questions(file, library.paths[0].parent)
    results = multiple_choice(library, questions, {"flat": lambda texts: np.zeros((len(texts), 2))})
    assert scores(results) == {"all": 41.7, "negative": 50, "positive": 33.3}


def test_each_option_meets_its_own_photo_whatever_its_slot(listed):
    library, table = listed("a.jpg", "b.jpg"), {"lamp": [1, 0], "no lamp": [0, 1], "junk": [0.5, 0.5]}
    a, b = library.paths
    questions = [Question(b, ("junk", "lamp", "no lamp"), 2), Question(a, ("no lamp", "lamp"), 1)]
    assert scores(multiple_choice(library, questions, {"m": lambda t: [np.array(table[x]) for x in t]})) == {
        "all": 100
    }


def test_confidence_is_the_true_options_softmax():
    results = accuracy("m", [Question("a", ("x", "y"), 1)], np.log([[0.6, 0.2]]), scale=1)
    assert (scores(results), scores(results, "confidence")) == ({"all": 0}, {"all": 25})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg,3,x,y,z,", "row 2: correct_answer is 3"),
        ("a.jpg,0,x,,,", "row 2: it has fewer than two"),
        ("a.jpg,0,,y,z,", "every correct caption is empty"),
    ],
)
def test_bad_rows_are_named(written, row, cause):
    with pytest.raises(ValueError, match=cause):
        read_questions(written("q.csv", HEADER + row), None)


@pytest.fixture
def halves(tmp_path):
    pixels = np.zeros((40, 80, 3), np.uint8)
    pixels[:, 40:] = 255
    Image.fromarray(pixels).save(file := tmp_path / "halves.png")
    options = "a dark wall", "a bright wall"
    return [Question(file, options, 0, box=(0, 0, 40, 40)), Question(file, options, 1, box=(40, 0, 80, 40))]


def test_a_detector_chooses_by_its_best_box_in_the_region(halves):
    def detect(photo, queries, threshold):
        best = [0.9 if ("bright" in query.text) == (photo.pixels.mean() > 200) else 0.5 for query in queries]
        return Detections(np.zeros((4, 4)), np.array([*best, 0.45, 0.45]), np.array([0, 1, 0, 0]), ({},) * 4)

    assert scores(choice_by_detector(SimpleNamespace(method="plain", detect=detect), halves)) == {"all": 100}


def test_regions_become_temporary_photos(halves, index_dir):
    with cropped(halves) as (library, questions):
        assert [np.array(Image.open(question.file)).mean() for question in questions] == [0, 255]
        assert index_dir not in library.store.path.parents
    assert not questions[0].file.exists()


def test_a_region_outside_its_photo_is_refused(halves):
    outside = Question(halves[0].file, ("x", "y"), box=(90, 0, 99, 9))
    with pytest.raises(ValueError, match="outside the photo"), cropped([outside]):
        pass
