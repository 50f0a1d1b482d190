"""Slips, implied absence and counts."""

import pytest

from devoid.query import parse


@pytest.mark.parametrize("slip", ["withuot", "wihtout", "withot", "withoutt", "w/o"])
def test_a_mistyped_cue_is_the_cue(slip):
    query = parse(f"a garden {slip} flowers")
    assert (query.wanted, query.unwanted) == (("garden",), ("flowers",))


def test_the_reading_names_the_slip():
    assert "withuot: without" in parse("a garden withuot flowers").describe()


@pytest.mark.parametrize("text", ["a couple kissing", "an expert climber", "a tight knot", "a washout road"])
def test_real_words_near_a_cue_are_left_alone(text):
    assert not parse(text).unwanted


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("street, no tourists pls", "wanted: street; unwanted: tourists"),
        ("forest, 0 people", "wanted: forest; unwanted: people"),
        ("no dog photos", "unwanted: dog"),
        ("an empty street", "wanted: street; unwanted: people, vehicles"),
        ("a vacant classroom", "wanted: classroom; unwanted: people"),
        ("an empty glass", "wanted: glass; unwanted: glass full of liquid"),
        ("an empty bench", "wanted: bench; unwanted: bench with a person on it"),
        ("a man in an empty street", "wanted: man in an empty street"),
        ("a dog by itself", "wanted: dog; unwanted: other people, other animals"),
        ("a cup and nothing else", "wanted: cup; unwanted: anything else"),
        ("a girl and nobody else", "wanted: girl; unwanted: other people"),
        ("a bare-headed man", "wanted: man; unwanted: headwear"),
        ("a street without a single car", "wanted: street; unwanted: car"),
        ("exactly 3 cats", "wanted: exactly 3 cats"),
        ("no more than two dogs", "wanted: at most 2 dogs"),
        ("more than two dogs", "wanted: at least 3 dogs"),
        ("fewer than 4 boats", "wanted: at most 3 boats"),
        ("2-4 people", "wanted: 2 to 4 people"),
        ("a pair of swans", "wanted: exactly 2 swans"),
        ("a pair of shoes", "wanted: shoes"),
        ("a two storey house", "wanted: two storey house"),
        ("at least two people without helmets", "wanted: at least 2 people; unwanted: helmets"),
    ],
)
def test_readings(text, reading):
    assert parse(text).describe() == reading


def test_not_both_denies_the_pair_and_neither_alone():
    assert "unwanted: both" in parse("people who aren't wearing both a helmet and a vest").describe()
