import pytest

from devoid.vocabulary import entries, meaning


@pytest.mark.parametrize(
    "names",
    [
        ("sofa", "couches", "Settee"),
        ("person", "people", "human beings"),
        ("shelf", "shelves"),
        ("policewoman", "policemen", "cops"),
        ("hi-vis vest", "hi vis vests", "safety vest"),
        ("stairs", "staircases"),
    ],
)
def test_names_of_one_thing_have_one_meaning(names):
    assert len({meaning(name) for name in names}) == 1
    assert meaning(names[0]).known


def test_a_name_with_two_senses_means_either_but_a_category_takes_only_its_own():
    assert set(meaning("mice").kinds) == {"field mouse", "computer mouse"}
    assert "computer mouse" not in meaning("animals").kinds


def test_kinds_and_the_basic_level():
    assert meaning("bus").is_kind_of(meaning("vehicles"))
    assert meaning("chef").is_kind_of(meaning("people"))
    assert not meaning("vehicle").is_kind_of(meaning("bus"))
    assert {meaning(name).basic for name in ("builder", "staff", "girl", "person")} == {"person"}
    assert not {"bus", "school bus", "vehicle"} & set(meaning("vehicle").without(meaning("bus")).kinds)


def test_a_phrase_outside_the_vocabulary_borrows_traits():
    assert (meaning("yellow hard hat").worn, meaning("sandy beach").is_countable) == ("head", False)
    assert meaning("cup of tea").is_countable
    assert meaning("sombrero", lambda _: "straw hat").worn == "head"
    assert meaning("sombrero").kinds == ("sombrero",)


def test_the_table_is_whole():
    table = entries()
    assert len(table) >= 1500
    assert all(kind in table for entry in table.values() for kind in entry.kinds)
    known = {"basic", "wearer", "anyone", "role", "place", "stuff", "overlay", "part"}
    assert {trait for entry in table.values() for trait in entry.traits if "=" not in trait} <= known
    assert {entry.worn for entry in table.values()} == {
        None,
        "head",
        "face",
        "torso",
        "legs",
        "feet",
        "hands",
        "body",
    }
