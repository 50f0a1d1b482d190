import json

import pytest
from click.testing import CliRunner

from devoid.cli import devoid
from devoid.query import QueryError


def run(*arguments):
    return CliRunner().invoke(devoid, ["parse", *arguments], catch_exceptions=False).output


def test_shows_the_reading_and_its_spans():
    output = run("cat -dog")
    assert output.startswith("wanted: cat; unwanted: dog\n")
    assert "cue '-' [4:5], scope 'dog' [5:8]" in output


def test_text_may_start_with_a_minus():
    assert run("-horse").startswith("unwanted: horse\n")


def test_json():
    record = json.loads(run("a street with no cars", "--not", "雨", "--json"))
    assert (record["wanted"], record["unwanted"]) == (["street"], ["cars", "雨"])
    assert record["tree"]["operands"][0]["conditions"]["cue"] == [14, 16]


def test_empty_query():
    with pytest.raises(QueryError, match="empty"):
        run()
