"""Languages, slips and facts, with the real models."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import devoid

AREZZO = {"photoTakenTime": {"timestamp": "1563098400"}, "geoData": {"latitude": 43.47, "longitude": 11.88}}


def names(matches):
    return [match.path.name for match in matches]


@pytest.mark.parametrize(
    "text",
    ["Person ohne Stativ", "personne sans trépied", "没有三脚架的人", "a person withuot a trpiod"],
)
def test_other_words_get_the_english_answer(library, text):
    assert (
        names(library.search(text)) == names(library.search("a person without a tripod")) == ["astronaut.png"]
    )


def test_the_reading_shows_what_a_word_was_taken_for(library):
    assert "(gato: cat, perros: dog)" in library.read("un gato sin perros").describe()


def test_an_unwanted_word_may_be_foreign(library):
    foreign, english = (library.filter(devoid.parse("", [word])) for word in ("personas", "people"))
    assert [each.verdict for each in foreign] == [each.verdict for each in english]


@pytest.mark.parametrize(
    "text", ["???", "a surfer without a wetsuit", "someone riding a horse without a hat"]
)
def test_what_is_not_there_is_not_listed(library, text):
    assert not library.search(text)


def test_a_head_is_shown_with_its_person(library):
    assert set(names(library.search("a head"))) >= {"astronaut.png", "camera.png"}


def test_counts(library):
    assert names(library.search("exactly one cat")) == ["chelsea.png"]
    assert not library.search("at least two cats")


@pytest.fixture
def dated(samples, tmp_path):
    shutil.copytree(samples, folder := tmp_path / "dated")
    (folder / "chelsea.png.json").write_text(json.dumps(AREZZO))
    return folder


def test_facts_narrow_a_search_and_files_without_them_are_counted(open_library, dated):
    library = open_library(dated)
    library.update()
    (match,) = library.search("a cat in Italy, taken in 2019")
    assert (match.taken[:10], match.place) == ("2019-07-14", "Arezzo, Italy")
    assert not library.search("a cat, not from 2019")
    assert library.lacking("photos from Italy in 2019") == {"date": 5, "place": 5}
    verdicts = {each.path.name: each.verdict for each in library.filter("not from 2018")}
    assert verdicts.pop("chelsea.png") == "keep" and set(verdicts.values()) == {"unsure"}


def test_an_older_index_gains_facts_without_embedding(open_library, dated):
    library = open_library(dated)
    library.update()
    with closing(sqlite3.connect(library.store.path)) as db:
        db.executescript("UPDATE files SET facts = NULL; UPDATE folders SET settled = NULL")
    assert library.update().added == 0
    assert names(library.search("photos from 2019")) == ["chelsea.png"]


def test_several_folders_are_one_library(open_library, samples, dated):
    (dated / "coffee.png").unlink()
    library = open_library([samples, dated, dated])
    library.update()
    assert {match.path.parent for match in library.search("a cat", copies=True)} == {samples, dated}
    assert len(list(library.filter("no cats"))) == 11


def test_the_command_takes_folders_and_options(library, run, samples, dated):
    done = run("search", "a cat", samples, dated, "--since", "2019-07", "--place", "Tuscany", "--json")
    (row,) = map(json.loads, done.stdout.splitlines())
    assert row["path"] == str(dated / "chelsea.png") and row["place"] == "Arezzo, Italy"
    assert "11 files with no date" in done.stderr
    assert "Arezzo" not in run("search", "a cat", dated, "--json").stdout
