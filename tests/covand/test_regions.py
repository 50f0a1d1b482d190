import numpy as np
import pytest
from PIL import Image

from devoid.covand import Plan

BOX = [20, 40, 90, 120]


def test_only_clear_boxes_are_chosen(boxed):
    boxes = [("wall", [0, 0, 300, 195]), ("pin", [5, 5, 20, 20]), ("bird", BOX), ("bird", BOX, "crowd")]
    boxes += [("cow", BOX)] * 6 + [("cat", BOX)] * 5 + [("The Fire_Door", BOX), ("cat", [5, 5, 20, 20])]
    regions = Plan.of(*boxed({"a.png": boxes}), regions=99).regions
    found = [(region.noun, len(region.others), len(region.ignored)) for region in regions]
    assert found[:5] == [("cat", 4, 1)] * 5  # those with a rival come first
    assert sorted(found[5:]) == [("bird", 0, 1), ("fire door", 0, 0)]


def test_the_choice_follows_the_seed(boxed):
    files = boxed({"a.png": [(name, BOX) for name in "abcdefgh"]})
    chosen = [[region.index for region in Plan.of(*files, seed=seed).regions] for seed in (0, 0, 1, 2)]
    assert chosen[0] == chosen[1] != chosen[2] != chosen[3]
    assert {len(each) for each in chosen} == {2}


def test_no_usable_box_is_an_error(boxed):
    with pytest.raises(ValueError, match="no box can be captioned"):
        Plan.of(*boxed({"a.png": [("pin", [5, 5, 20, 20])]}))


def test_only_the_others_are_lettered(boxed):
    regions = Plan.of(*boxed({"a.png": [("man", BOX), ("man", [180, 0, 90, 150])]})).regions
    red = {r.index: (r.lettered().pixels == (255, 0, 0)).all(2) for r in regions}
    above_first, inside_second = np.s_[20:39, 20:35], np.s_[3:20, 183:195]
    assert red[0][40:160, 20].all()
    assert red[0][inside_second].any() and not red[0][above_first].any()
    assert red[1][above_first].any() and not red[1][inside_second].any()


def test_flickr_phrases_share_a_type(tmp_path):
    for folder in ("Annotations", "Sentences", "photos"):
        (tmp_path / folder).mkdir()
    Image.new("RGB", (300, 200)).save(tmp_path / "photos" / "1.jpg")
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>99</xmax><ymax>99</ymax></bndbox>"
    objects = "".join(f"<object><name>{chain}</name>{box}</object>" for chain in (1, 2, 3, 3))
    (tmp_path / "Annotations" / "1.xml").write_text(f"<annotation>{objects}</annotation>")
    sentence = "[/EN#1/people A tall boy] and [/EN#2/people his aunt] feed [/EN#3/animals two goats] ."
    (tmp_path / "Sentences" / "1.txt").write_text(sentence)
    regions = Plan.of(tmp_path / "Annotations", tmp_path / "photos", regions=9).regions
    assert {(region.noun, region.others) for region in regions} == {("tall boy", (1,)), ("aunt", (0,))}
