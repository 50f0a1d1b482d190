import subprocess
import sys
from datetime import date

import pytest

from devoid.query import QueryError, leaves, parse
from devoid.query.dates import period

PHOTO = {
    "taken": "2019-07-14T10:00:00",
    "places": ["Arezzo", "Tuscany", "Italy"],
    "camera": "NIKON COOLPIX P6000",
    "width": 300,
    "height": 400,
    "video": False,
}


def facts_of(text, **options):
    return [
        (leaf.fact, wanted) for leaf, wanted in leaves(parse(text, **options).tree) if leaf.kind == "fact"
    ]


def matches(text, photo=PHOTO, **options):
    facts = facts_of(text, **options)
    assert facts, text
    return all(fact.holds(photo) is wanted for fact, wanted in facts)


@pytest.mark.parametrize(
    "text",
    [
        "photos from 2019",
        "dogs in July 2019",
        "taken between March and August 2019",
        "before 2020, no people",
        "after 2019-07-13",
        "photos from the 2010s",
        "photos taken in summer",
        "photos from Italy, not in winter",
        "a church in Arezzo, Italy",
        "in Tuscany or Spain",
        "not from 2018 or 2020",
        "taken with my Nikon",
        "cats in portrait orientation",
        "no videos",
    ],
)
def test_a_fact_that_holds(text):
    assert matches(text)


@pytest.mark.parametrize(
    "text",
    [
        "photos from 2018",
        "before 2019",
        "after July 2019",
        "not from 2019",
        "a beach in Turkey",
        "taken with my iPhone 11",
        "square photos of food",
        "videos of dogs",
    ],
)
def test_a_fact_that_fails(text):
    assert not matches(text)


@pytest.mark.parametrize(
    "text",
    [
        "turkey",
        "a Paris-style cafe",
        "a winter landscape",
        "a forest in winter",
        "a 1969 mustang",
        "a portrait of a man",
        "a paper clip",
        "a video game",
        'a sign that says "since 1920"',
        "a woman in bath",
    ],
)
def test_a_thing_or_a_look_stays_visual(text):
    assert not facts_of(text)


def test_seasons_follow_the_hemisphere():
    assert matches("photos taken in winter", PHOTO | {"southern": True})


def test_a_file_that_does_not_say_is_unknown():
    assert [fact.holds({}) for fact, _ in facts_of("photos from Italy in 2019")] == [None, None]


def test_the_options_include_both_ends():
    assert matches("a dog", since="2019-07-14", until="2019-07", place="italy")
    assert not matches("a dog", until="2019-07-13")


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("last summer", "2023-06-01", "2023-08-31"),
        ("last winter", "2023-12-01", "2024-02-29"),
        ("last month", "2024-06-01", "2024-06-30"),
        ("last week", "2024-07-01", "2024-07-07"),
        ("yesterday", "2024-07-09", "2024-07-09"),
        ("the past 3 days", "2024-07-07", "2024-07-10"),
    ],
)
def test_times_relative_to_today(words, first, last):
    found = period(words, date(2024, 7, 10))
    assert (found.first, found.last) == (first, last)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("before 03/04/2019", {}, "day first or month first"),
        ("on 2019-02-30", {}, "no date"),
        ("a dog", {"since": "whenever"}, "give a year"),
    ],
)
def test_a_bad_date_is_named(text, options, cause):
    with pytest.raises(QueryError, match=cause):
        parse(text, **options)


def test_a_query_without_a_place_loads_nothing_for_places():
    program = (
        "import sys; from devoid.query import parse; opened = [];"
        "sys.addaudithook(lambda event, args: event == 'open' and opened.append(str(args[0])));"
        "parse('a dog in the park with no leash');"
        "print([name for name in [*opened, *sys.modules] if 'places' in name or 'geocode' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
