"""The local route's logic, with its three models replaced by a table of what each box has."""

import random
from collections import Counter

import pytest

from devoid import covand
from devoid.covand.balance import SLACK_WITH_RIVAL
from devoid.covand.crops import Crop
from devoid.covand.sightings import Sightings

LEFT, MIDDLE, RIGHT = [10, 40, 80, 120], [110, 40, 80, 120], [210, 40, 80, 120]
LOWEST = {"head": 0, "face": 20}  # a box that starts higher does not show it
PLAIN = {"standing", "wearing a red top", "wearing trousers"}
OTHER = {"sitting", "wearing a blue top", "wearing shorts"}


@pytest.fixture
def build(boxed, tmp_path, monkeypatch):
    """`has(scene, box)` is the truth. `sighted` is what the detector says, where that differs."""

    def run(photos, has, sighted=None):
        def scores(crop, attributes):
            return {a: 6 if a in has(crop.scene, crop.index) else -6 for a in attributes}

        def detected(_, scene, noun, attributes):
            boxes = range(len(scene.xyxy))
            return [
                {a: 0.9 if a in has(scene, b) else 0.05 for a in attributes} | (sighted or {}) for b in boxes
            ]

        leads = property(lambda crop: scores(crop, [a for group in crop.groups for a in group.attributes]))
        monkeypatch.setattr(Crop, "leads", leads)
        monkeypatch.setattr(Crop, "settings", {"outdoors": 5})
        monkeypatch.setattr(Crop, "logits", scores)
        monkeypatch.setattr(Crop, "naming", lambda crop: scores(crop, [crop.noun])[crop.noun])
        monkeypatch.setattr(Crop, "choice", lambda crop, group: scores(crop, group.attributes))
        monkeypatch.setattr(Sightings, "of", detected)
        monkeypatch.setattr(Sightings, "shows", lambda _, scene, part: scene.xyxy[:, 1] > LOWEST[part])
        report = covand.build(covand.Plan.of(*boxed(photos), regions=3), tmp_path / "out")
        return covand.read_pairs(tmp_path / "out"), report.dropped

    return run


def test_a_true_caption_tells_the_target_from_its_rival(build):
    has = [PLAIN, OTHER]
    pairs, _ = build({"a.png": [("man", LEFT), ("man", RIGHT)]}, lambda _, box: has[box])
    assert len(pairs) == 6
    for pair in pairs:
        own, other = has if pair.box[0] == LEFT[0] else has[::-1]
        assert pair.positive_attribute in other and pair.negative_attribute in own
        assert pair.negative_boxes == pair.other_boxes != ()


def test_look_alikes_give_no_pair(build):
    pairs, dropped = build({"a.png": [("man", LEFT), ("man", RIGHT)]}, lambda *_: PLAIN)
    assert (pairs, dropped) == ([], {"not aligned": 2})


def test_a_scrap_of_a_person_and_what_a_person_covers_give_no_pair(build):
    photos = {"a.png": [("man", [10, 0, 80, 120]), ("bicycle", [10, 50, 80, 90])]}
    assert build(photos, lambda *_: PLAIN) == (
        [],
        {"it is only a part of a person": 1, "a person overlaps it": 1},
    )


def test_a_thing_must_be_recognised_and_its_material_is_never_denied(build):
    has = [{"chair", "red", "made of wood"}, {"chair", "blue", "made of metal"}, {"green", "made of stone"}]
    photos = {"a.png": [("chair", LEFT), ("chair", MIDDLE), ("chair", RIGHT)]}
    pairs, dropped = build(photos, lambda _, box: has[box])
    assert dropped == {"the answerer does not recognise it": 1}
    assert {(p.positive_attribute, p.negative_attribute) for p in pairs} == {("red", "blue"), ("blue", "red")}
    assert all(any(each.startswith("made of") for each in pair.present_attributes) for pair in pairs)


@pytest.mark.parametrize(("top", "expected"), [(40, ["smiling"]), (10, [])])
def test_a_smile_is_denied_only_of_a_face_in_view(build, top, expected):
    has = [PLAIN, PLAIN | {"smiling"}]
    pairs, _ = build({"a.png": [("man", [10, top, 80, 120]), ("man", RIGHT)]}, lambda _, box: has[box])
    assert [pair.positive_attribute for pair in pairs] == expected


@pytest.mark.parametrize(("colour", "count"), [("red", 2), ("white", 0)])
def test_grey_is_not_told_from_a_colour_that_shade_turns_grey(build, colour, count):
    has = [{"chair", "made of wood", "grey"}, {"chair", "made of wood", colour}]
    assert len(build({"a.png": [("chair", LEFT), ("chair", RIGHT)]}, lambda _, box: has[box])[0]) == count


def test_boxes_that_are_tiny_or_fit_too_are_ignored(build):
    has = [PLAIN, PLAIN | {"wearing a hat"}, PLAIN, set()]
    photos = {"a.png": [("man", LEFT), ("man", MIDDLE), ("man", RIGHT), ("man", [0, 0, 9, 20])]}
    pairs, _ = build(photos, lambda _, box: has[box])
    assert [pair.positive_attribute for pair in pairs] == ["wearing a hat"] * 2
    for pair in pairs:
        assert [box[0] for box in pair.other_boxes] == [MIDDLE[0]]
        assert {pair.box[0], *(box[0] for box in pair.ignored_boxes)} == {0, LEFT[0], RIGHT[0]}


@pytest.mark.parametrize("probability", [0.05, 0.5])
def test_one_witness_alone_settles_nothing(build, probability):
    """The detector misses the hat, or cannot see the bare head."""
    has = [PLAIN, PLAIN | {"wearing a hat"}]
    photos = {"a.png": [("man", LEFT), ("man", RIGHT)]}
    assert not build(photos, lambda _, box: has[box], {"wearing a hat": probability})[0]


@pytest.mark.parametrize("seed", range(3))
def test_every_pair_is_true_and_every_attribute_balanced(build, seed):
    rng = random.Random(seed)
    photos = {f"{n:02}.png": [("man", box) for box in (LEFT, RIGHT)[: rng.randint(1, 2)]] for n in range(20)}
    truth = {
        (name, box): rng.choice([PLAIN, OTHER])
        | {*rng.sample(["wearing a hat", "smiling"], rng.randint(0, 2))}
        for name in photos
        for box in (0, 1)
    }
    pairs, _ = build(photos, lambda scene, box: truth[scene.name, box])
    lead = Counter(pair.positive_attribute for pair in pairs)
    lead.subtract(pair.negative_attribute for pair in pairs)
    assert len(pairs) >= 15 and max(map(abs, lead.values())) <= SLACK_WITH_RIVAL
    for pair in pairs:
        own, other = (truth[pair.photo.name, int((pair.box[0] == LEFT[0]) == side)] for side in (0, 1))
        assert pair.negative_attribute in own and pair.positive_attribute not in own
        if pair.other_boxes:
            assert pair.positive_attribute in other
            assert bool(pair.negative_boxes) == (pair.negative_attribute not in other)
