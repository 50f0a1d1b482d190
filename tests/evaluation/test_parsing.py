import pytest

from devoid import parse
from devoid.evaluation.parsing import Case, read_cases

HEADER = "image_path,correct_answer,caption_0,caption_1\n"


@pytest.mark.parametrize(
    ("case", "holds"),
    [
        (Case("exact reading", "shelves without boxes", ["shelf"], ["box"]), True),
        (Case("exact reading", "a shelf without boxes", ["box"], ["shelf"]), False),
        (Case("unwanted found", "no red boxes", (), ["box"]), True),
        (Case("unwanted exact", "no red boxes", (), ["box"]), False),
        (Case("negation found", "a shelf"), False),
        (Case("left alone", "a shelf"), True),
    ],
)
def test_cases(case, holds):
    assert case.holds(parse(case.text)) is holds


def test_paraphrases_are_judged_on_the_names_that_they_kept(written):
    file = written("q.csv", HEADER + "a.jpg,0,A desk is here but no lamps are.,Nothing gives light.")
    truth = written(
        "t.csv", HEADER + "a.jpg,0,This image includes desk but not lamp,This image does not include lamp"
    )
    cases = read_cases(file, truth)
    assert {case.text for case in cases} == {"A desk is here but no lamps are."}
    assert (cases[0].wanted, cases[0].unwanted) == (["desk"], ["lamp"])
    with pytest.raises(ValueError, match="rows are not those"):
        read_cases(file, written("other.csv", truth.read_text().replace("a.jpg", "b.jpg")))
    with pytest.raises(ValueError, match="--truth"):
        read_cases(file)


def test_labels_give_the_true_options_reading(written):
    file = written("q.csv", HEADER + "x/a.jpg,1,junk,A desk lamp but no desks.")
    truth = written("l.csv", "filepath,positive_objects,negative_objects\ny/a.jpg,['desk lamp'],['desk']")
    assert read_cases(file, truth)[0][2:] == (["desk lamp"], ["desk"])


def test_retrieval_templates_give_the_unwanted_thing(written):
    templates = ["There is no tent in the image.", "A hut There is no door in the image."]
    file = written("n.csv", "filepath,captions\na.jpg,\"['', 'A hut with no door.']\"")
    truth = written(
        "t.csv",
        f'filepath,captions\na.jpg,"{templates}"',
    )
    assert {(case.text, *case.unwanted) for case in read_cases(file, truth)} == {
        ("A hut with no door.", "door")
    }
