import json

import pytest
from PIL import Image

from devoid.evaluation.pairs import flipped, read_pairs, read_regions, read_statements


def test_valse_keeps_the_valid_records(written):
    record = {"image_file": "v.jpg", "caption": "There are no kites.", "foil": "There are kites."}
    data = {str(votes): record | {"mturk": {"caption": votes}} for votes in (1, 2)}
    (question,) = read_pairs(written("existence.json", json.dumps(data)), None)
    assert (question.options, question.answer, question.kind) == (
        ("There are no kites.", "There are kites."),
        0,
        "negated",
    )


def test_a_table_may_give_regions(written):
    text = "image;caption;foil;xmin;ymin;xmax;ymax\na.jpg;tent;no tent;1;2,5;3e+01;40\na.jpg;hut;no hut;;;;"
    assert [question.box for question in read_pairs(written("p.csv", text), None)] == [(1, 2.5, 30, 40), None]


@pytest.mark.parametrize(
    ("corners", "cause"), [("5,5,5,9", "no size"), ("1,1,9,", "ymax is ''"), ("0,0,0.5,1", "not as shares")]
)
def test_bad_regions_are_named(written, corners, cause):
    with pytest.raises(ValueError, match=f"row 2: .*{cause}"):
        read_statements(written("s.csv", f"image,caption,xmin,ymin,xmax,ymax\na.jpg,a tent,{corners}"), None)


def test_flips_go_both_ways_and_skip_junk(written):
    file = written(
        "s.csv", """filepath,captions\na.jpg,"['No effusion', 'The lung is normal', '?', '']" """.strip()
    )
    assert [(q.options[1], q.kind) for q in flipped(read_statements(file, None))] == [
        ("Effusion is present", "negated"),
        ("The lung is abnormal", "affirmative"),
    ]


def test_labelled_regions_follow_a_resized_photo(written, tmp_path):
    Image.new("RGB", (50, 40)).save(tmp_path / "a.png")
    box = {"image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 40]}
    data = {
        "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 80}],
        "categories": [{"id": 1, "name": "open door"}],
        "annotations": [box, box | {"iscrowd": 1}],
    }
    assert read_regions(written("l.json", json.dumps(data)), tmp_path) == [
        (tmp_path / "a.png", "open door", (5, 10, 20, 30))
    ]
