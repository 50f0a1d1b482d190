import json

import pytest
from click.testing import CliRunner

from devoid.cli.covand import command


def invoke(*args):
    return CliRunner().invoke(command, list(map(str, args)))


def test_a_dry_run_sends_and_writes_nothing(men, capable, tmp_path):
    options = ["--url", capable.url, "--model", "big", "--prices", 2, 8, "--dry-run", "--json"]
    row = json.loads(invoke("build", men[0], "--images", men[1], "--out", tmp_path / "out", *options).stdout)
    assert (row["regions"], row["requests"]) == (8, 18)
    assert row["cost"] == pytest.approx((2 * row["input_tokens"] + 8 * row["output_tokens"]) / 1e6)
    assert not capable.requests and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-cost", 1], "needs --prices"),
        (["--max-cost", "nan", "--prices", 1, 1], "cap was reached"),
        (["--max-tokens", 10], "cap was reached"),
    ],
)
def test_a_cap_is_never_ignored(men, capable, tmp_path, options, message):
    options = [*options, "--url", capable.url, "--model", "big"]
    result = invoke("build", men[0], "--images", men[1], "--out", tmp_path / "out", *options)
    assert result.exit_code and message in result.stderr
    assert not capable.requests


def test_stats_and_export_follow_an_edit(built):
    (built / "pairs.jsonl").write_text((built / "pairs.jsonl").read_text().partition("\n")[2])
    assert invoke("export", built).exit_code == 0
    assert (built / "odvg" / "large.jsonl").read_text().count("\n") == 13
    card = (built / "README.md").read_text()
    assert "| large | 7 | 13 |" in card
    (built / "README.md").write_text(mine := "Licence: CC0\n" + card)
    invoke("export", built)
    assert (built / "README.md").read_text() == mine
    assert json.loads(invoke("stats", built, "--json").stdout)["pairs"] == 13
    assert "Flexible cues: 50.0%" in invoke("stats", built).stdout


def test_subjects_are_for_photos_without_labels(men, tmp_path):
    result = invoke("build", men[0], "--images", men[1], "--out", tmp_path / "out", "--subject", "man")
    assert result.exit_code == 2 and "give one of the two" in result.stderr
