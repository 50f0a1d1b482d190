"""The one route from evidence to answers, on staged photos."""

from dataclasses import replace

import numpy as np
import pytest
from staged import CALIBRATION, LEFT, RIGHT, Models, Seen, answer, frame, on_head

from devoid import parse

BARE, HATTED = Seen("man", LEFT), Seen("man", RIGHT)
HAT = Seen("hat", on_head(RIGHT))


@pytest.mark.parametrize(
    ("text", "truths"),  # for (cat, dog) = yes yes, yes no, no yes, no no
    [
        ("cat -dog", [0, 1, 0, 0]),
        ("a cat without a dog", [0, 1, 0, 0]),
        ("a cat and a dog", [1, 0, 0, 0]),
        ("a cat with a dog", [1, 0, 0, 0]),
        ("cat or dog", [1, 1, 1, 0]),
        ("neither cat nor dog", [0, 0, 0, 1]),
        ("no dog", [0, 1, 0, 1]),
    ],
)
def test_truth_tables(text, truths):
    cat, dog = Seen("cat", LEFT), Seen("dog", RIGHT)
    answers = [answer(text, *things) for things in ([cat, dog], [cat], [dog], [])]
    assert [each.verdict for each in answers] == ["yes" if truth else "no" for truth in truths]
    assert min(each.score for each in answers if each.matches) > max(
        a.score for a in answers if not a.matches
    )


@pytest.mark.parametrize(
    ("text", "chances", "verdict", "matches"),
    [
        ("no cars", {"car": 0.01}, "yes", True),
        ("no cars", {"car": 0.3}, "unsure", True),
        ("no cars", {"car": 0.52}, "no", False),
        ("cars", {"car": 0.52}, "yes", True),
        ("cars", {"car": 0.3}, "unsure", False),
        ("cars", {"car": 0.01}, "no", False),
        ("no cars, no dogs", {"car": 0.01, "dog": 0.3}, "unsure", True),
        ("no cars, no dogs", {"car": 0.9, "dog": 0.3}, "no", False),
        ("cars or dogs", {"car": 0.9, "dog": 0.3}, "yes", True),
        ("a street with no cars", {"street": 0.9, "car": 0.01}, "yes", True),
        ("a street with no cars", {"street": 0.9, "car": 0.6}, "no", False),
        ("a street with no cars", {"street": 0.3, "car": 0.01}, "unsure", False),
        ("a table with no chairs", {"table": 0.9, "chair": 0.3}, "unsure", True),
    ],
)
def test_verdicts_and_the_probabilities_behind_them(text, chances, verdict, matches):
    things = [Seen(name, p=p) for name, p in chances.items()]
    found = answer(text, *things)
    assert (found.verdict, found.matches) == (verdict, matches)
    assert list(found.reasons.values()) == pytest.approx(list(chances.values()), abs=1e-3)
    assert answer(text, *things, calibration=replace(CALIBRATION, fitted=False)).verdict == "unsure"
    assert answer(text, *things, outdated=True).verdict in {verdict, "unsure"} - {"yes"}


def test_a_concepts_own_threshold_holds_for_all_its_names():
    lenient = replace(CALIBRATION, thresholds={"cars": 0.3})
    verdicts = [
        answer("no automobiles", Seen("car", p=p), calibration=lenient).verdict for p in (0.29, 0.31, 0.6)
    ]
    assert verdicts == ["yes", "unsure", "no"]


def test_a_place_has_no_second_reading():
    streets = Seen("street", LEFT), Seen("street", RIGHT)
    found = answer("a street with no cars", *streets, Seen("car", on_head(RIGHT)))
    assert found.verdict == "no"
    assert not any(box.matches for box in found.objects)


@pytest.mark.parametrize("text", ["man without a hat", "a man not wearing a hat", "hatless guy"])
def test_an_owner_matches_exactly_when_one_lacks_the_thing(text):
    alone, mixed, none = answer(text, BARE), answer(text, BARE, HATTED, HAT), answer(text, HATTED, HAT)
    assert [each.verdict for each in (alone, mixed, none)] == ["yes", "yes", "no"]
    assert alone.score >= mixed.score - 1e-3 > none.score
    (box,) = (box for box in mixed.objects if box.matches)
    assert box.xyxy == pytest.approx(100 * np.array(LEFT))
    assert box.reasons == mixed.reasons


def test_no_target_at_all_ranks_before_one_subject_that_lacks_it():
    assert answer("man without a hat", BARE).score > answer("man without a hat", BARE, HATTED, HAT).score + 1


def test_a_denial_of_violators():
    text = "no men without hats"
    assert [answer(text, *each).verdict for each in ([HATTED, HAT], [BARE, HATTED, HAT], [])] == [
        "yes",
        "no",
        "yes",
    ]


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("a bench with nobody on it", {"bench": True, "person on it": False}),
        ("a bus that is not red", {"bus": True, "red": False}),
        ("a man not without a hat", {"man": True, "hat": True}),
        ("no men without hats", {"men": True, "hats": True}),
        ("a dining table with chairs, not blurry", {"dining table": True, "chairs": True, "blurry": False}),
    ],
)
def test_reasons_carry_their_side_and_node(text, sides):
    details = answer(text).reasons.details
    assert {reason.name: reason.wanted for reason in details} == sides
    assert all(reason.node for reason in details)


def test_only_what_is_more_likely_than_not_is_sighted():
    for p, sighted in ((0.4, []), (0.6, [("chairs", False)])):
        found = answer("a table with no chairs", Seen("table", LEFT), Seen("chair", RIGHT, p))
        assert [(box.name, box.wanted) for box in found.sightings] == sighted
        assert all(box.confidence == pytest.approx(found.reasons["chairs"]) for box in found.sightings)


def test_a_category_is_found_by_its_kinds_and_names_them():
    found = answer("vehicles", Seen("bus"))
    assert found.matches
    assert str(found.reasons) == "vehicles: bus 0.99"


def test_x_not_a_kind_of_x_drops_only_those():
    bus, car = Seen("bus", LEFT), Seen("car", RIGHT)
    assert [answer("a vehicle, not a bus", *each).matches for each in ([bus], [car], [bus, car])] == [
        False,
        True,
        True,
    ]
    (box,) = (box for box in answer("a vehicle, not a bus", bus, car).objects if box.matches)
    assert box.xyxy == pytest.approx(100 * np.array(RIGHT))
    assert not answer("vehicles, no buses", bus, car).matches


def test_the_subject_itself_is_not_one_of_the_unwanted():
    dog, cat = Seen("dog", LEFT), Seen("cat", RIGHT)
    assert [answer("a dog, no animals", *each).matches for each in ([dog], [dog, cat])] == [True, False]


def test_every_listed_thing_is_boxed():
    found = answer("face, flag", Seen("human face", LEFT), Seen("flag", RIGHT))
    assert {box.name for box in found.objects if box.matches} == {"face", "flag"}


def test_likeness_never_lets_a_doubtful_match_overtake_a_firm_one():
    scorer = Models().scorer([parse("no dogs")])
    firm, doubtful = (scorer(frame(Seen("dog", p=p)))[0] for p in (0.005, 0.06))
    assert firm.like(np.array([-1.0])).score > doubtful.like(np.array([1.0])).score
    assert firm.like(np.array([0.9])).score > firm.like(np.array([0.8])).score


@pytest.mark.parametrize("seed", range(5))
def test_a_claim_and_its_denial_are_complements_at_any_prior(seed):
    p, prior = np.random.default_rng(seed).uniform(0.01, 0.99, 2)
    scores = Models().scorer([parse("a cat"), parse("no cat")]).scores(frame(Seen("cat", p=p)), prior)
    assert np.exp(scores).sum() == pytest.approx(1)


def test_a_longer_caption_is_not_penalised_for_its_length():
    scorer = Models(replace(CALIBRATION, balanced_prior_bias=0)).scorer(
        [parse("a cat"), parse("a cat and a dog")]
    )
    scores = scorer.scores(frame(Seen("cat", p=0.5), Seen("dog", p=0.5)), 0.5)
    assert np.exp(scores).ravel() == pytest.approx([0.5, 0.5], abs=1e-3)


def test_scores_are_finite_log_probabilities_that_never_reward_the_unwanted():
    chances = 1e-4, 0.01, 0.5, 0.99, 1 - 1e-12
    scores = [answer("a cat or a bird, no dog", Seen("cat"), Seen("dog", p=p)).score for p in chances]
    assert np.isfinite(scores).all()
    assert (np.diff([0, *scores]) < 0).all()
