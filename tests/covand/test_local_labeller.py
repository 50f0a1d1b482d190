"""The local route's logic, with both models replaced by a table of what each box has."""

from collections import Counter

import pytest

from devoid import covand
from devoid.covand.crops import Crop

LEFT, RIGHT = [10, 40, 90, 120], [190, 40, 90, 120]
PLAIN = {"standing", "wearing a red top", "wearing jeans"}


@pytest.fixture
def build(boxed, tmp_path, monkeypatch):
    def run(photos, has, unsure=()):
        def score(crop, attribute):
            if (crop.index, attribute) in unsure:
                return 0
            return 5 if attribute in has(crop) else -5

        leads = property(lambda crop: {a: score(crop, a) for g in crop.groups for a in g.attributes})
        monkeypatch.setattr(Crop, "leads", leads)
        monkeypatch.setattr(Crop, "logits", lambda crop, attributes: {a: score(crop, a) for a in attributes})
        monkeypatch.setattr(Crop, "choice", lambda crop, group: crop.logits(group.attributes))
        report = covand.build(covand.Plan.of(*boxed(photos)), tmp_path / "out")
        return covand.read_pairs(tmp_path / "out"), report.dropped

    return run


def test_a_true_caption_fits_the_target_alone(build):
    has = [PLAIN, {"sitting", "wearing a blue top", "wearing shorts"}]
    pairs, _ = build({"a.png": [("man", LEFT), ("man", RIGHT)]}, lambda crop: has[crop.index])
    assert len(pairs) == 6
    for pair in pairs:
        own, other = has if pair.box[0] == LEFT[0] else has[::-1]
        assert pair.positive_attribute in other and pair.negative_attribute in own
        assert pair.negative_boxes == pair.other_boxes != ()


def test_twins_and_doubtful_others_give_no_pair(build):
    photos = {"a.png": [("man", LEFT), ("man", RIGHT)], "b.png": [("man", LEFT), ("man", [200, 0, 9, 20])]}
    pairs, dropped = build(photos, lambda _: PLAIN, unsure={(1, "wearing a hat")})
    assert not pairs
    assert dropped == {"not aligned": 2, "another of its type is too small to judge": 1}


def test_attributes_are_denied_both_rightly_and_wrongly(build):
    kinds = [PLAIN, {"sitting", "wearing a blue top", "wearing shorts"}]
    photos = {f"{n:02}.png": [("man", LEFT)] for n in range(20)}
    pairs, _ = build(photos, lambda crop: kinds[int(crop.scene.name[:2]) % 2])
    rightly = Counter(pair.positive_attribute for pair in pairs)
    assert len(pairs) == 60
    assert rightly["standing"] >= 8 and rightly["sitting"] >= 8
    for pair in pairs:
        own = kinds[int(pair.photo.stem) % 2]
        assert pair.negative_attribute in own and pair.positive_attribute not in own
