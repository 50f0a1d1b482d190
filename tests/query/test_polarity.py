import pytest

from devoid.query import QueryError, flip, flip_part, parse


@pytest.mark.parametrize(
    ("text", "flipped"),
    [
        ("The heart is probably normal", "The heart is probably abnormal"),
        ("No rib fracture", "Rib fracture is present"),
        ("Fluid in the left lung", "No fluid in the left lung"),
        ("There is a kettle.", "There is no kettle."),
        ("There are no kettles.", "There are kettles."),
        ("a man without a hat", "a man with a hat"),
        ("a man with a hat", "a man without a hat"),
        ("a man rides a bike", "a man does not ride a bike"),
        ("the door isn't open", "the door is open"),
        ("an unpeeled banana", "a peeled banana"),
        ("a hatless man", "a man with a hat"),
        ("?", None),
        ("", None),
    ],
)
def test_flip(text, flipped):
    assert flip(text) == flipped


@pytest.mark.parametrize(
    "text",
    [
        "a street with no cars or buses",
        "person not wearing a helmet",
        "a dog that is not black",
        "cat, not blurry",
        "cat or dog",
        "a man rides a bike, with no car in sight",
        "no people",
    ],
)
def test_every_marked_part_flips(text):
    query = parse(text)
    for span, role in query.marks:
        if role != "cue":
            words, again = text[slice(*span)], parse(flip_part(query, span))
            assert (words in again.unwanted) == (role == "wanted")
            assert any(words in wanted for wanted in again.wanted) == (role == "unwanted")


def test_only_parts_flip():
    with pytest.raises(QueryError, match="no wanted or unwanted part"):
        flip_part(parse("a street with no cars"), (9, 13))
