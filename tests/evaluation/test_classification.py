import numpy as np
import pytest

from devoid.evaluation.classification import classify, read_classes


def test_accuracy_and_confusion(listed):
    library = listed("red_fox/1.jpg", "red_fox/deep/2.jpg", "owl/3.jpg", "owl/notes.txt")
    photos = read_classes(library.paths[0].parent.parent)
    table = {"red fox": [1, 0, 0, 0], "owl": [0, 0, 1, 0]}
    scorer = {"m": lambda texts: [np.array(table[t.strip("-")]) * (-1 if "-" in t else 1) for t in texts]}
    results, (affirmative, negated) = classify(
        library, photos, scorer, {"affirmative": "{}", "negated": "-{}"}
    )
    assert [result.score for result in results] == pytest.approx([250 / 3, 50 / 3])
    assert affirmative.classes == ["owl", "red fox"]
    assert affirmative.counts.tolist() == [[1, 0], [0.5, 1.5]]
    assert negated.counts.tolist() == [[0, 1], [1.5, 0.5]]


def test_a_photo_without_a_class_is_named(listed):
    with pytest.raises(ValueError, match=r"loose\.jpg: this photo has no class"):
        read_classes(listed("loose.jpg", "a/1.jpg", "b/1.jpg").paths[0].parent)
