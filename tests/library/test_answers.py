"""A person's answers outrank the models in every interface, and teach them."""

import json
import shutil

import pytest
import staged
from click.testing import CliRunner
from staged import Seen, frame

import devoid
from devoid.cli import devoid as command
from devoid.library import answers, reset, taught, withdraw


def verdicts(library, text):
    return {each.path.stem: each.verdict for each in library.filter(text)}


@pytest.fixture
def doubtful(tmp_path):
    """The models take statues and people alike for a possible person."""
    files = {f"statue{n}.png": [frame(Seen("person", p=0.3, looks=f"stone statue n{n}"))] for n in range(12)}
    files |= {
        f"walker{n}.png": [frame(Seen("person", p=0.3, looks=f"distant walker n{n}"))] for n in range(12)
    }
    files["sign.png"] = [frame(Seen("dog", p=0.3))]
    return staged.library(tmp_path, files)


def test_an_answer_holds_in_any_words_and_can_be_withdrawn(doubtful):
    before = verdicts(doubtful, "no people")
    (given,) = doubtful.answer("no people", [doubtful.path / "walker0.png"], holds=False)
    reset()
    assert verdicts(doubtful, "without humans") == before | {"walker0": "drop"}
    assert verdicts(doubtful, "a person")["walker0"] == "keep"
    assert verdicts(doubtful, "no dogs and no people")["walker0"] == "drop"
    assert doubtful.search("people")[0].answered
    assert [review.id for review in doubtful.answers("nobody")] == [given.id]
    assert not doubtful.answers("no dogs")
    assert withdraw([given.id]) == 1
    assert (verdicts(doubtful, "no people"), answers()) == (before, [])


def test_a_drop_is_about_the_one_thing_in_doubt_and_the_last_answer_stands(doubtful):
    sign = [doubtful.path / "sign.png"]
    doubtful.answer("no people, no dogs", sign, holds=False)
    assert (verdicts(doubtful, "no dogs")["sign"], verdicts(doubtful, "no people")["sign"]) == (
        "drop",
        "keep",
    )
    doubtful.answer("no dogs, no people", sign, holds=True)
    assert verdicts(doubtful, "no people, no dogs")["sign"] == verdicts(doubtful, "no dogs")["sign"] == "keep"


def test_answers_teach_until_they_are_reset(doubtful):
    def listed():
        return {match.path.stem for match in doubtful.search("people", 30)}

    assert not listed()
    for name, holds in (("statue", True), ("walker", False)):
        doubtful.answer("no people", [doubtful.path / f"{name}{n}.png" for n in range(6)], holds)
    assert listed() == {f"walker{n}" for n in range(12)}
    assert taught() == [("person", 6, 6)]
    assert reset(["person"]) == 1
    assert (listed(), taught()) == ({f"walker{n}" for n in range(6)}, [])


def test_the_most_doubtful_come_first_with_their_box(doubtful):
    counts, doubts, _ = doubtful.piles("no people, no dogs", top=30)
    assert counts == {"keep": 0, "unsure": 25, "drop": 0}
    assert {(doubt.reason, doubt.box.name) for doubt in doubts} == {("people", "people"), ("dogs", "dogs")}
    assert doubts[0].box.xyxy == pytest.approx((30, 30, 70, 70), abs=0.1)


def test_an_answer_follows_the_content_into_every_interface(open_library, samples, tmp_path):
    folder = shutil.copytree(samples, tmp_path / "photos")
    open_library(folder).update()

    def run(*args):
        return CliRunner().invoke(command, ["answers", *map(str, args)], catch_exceptions=False)

    run("give", "a cat", "drop", folder / "chelsea.png")
    moved = (folder / "chelsea.png").rename(folder / "moved.png")
    library = open_library(folder)
    assert verdicts(library, "no cats")["moved"] == "keep"
    assert not library.search("cats") and not library.detect("cat")
    assert [answer.verdict for answer in devoid.judge([moved, moved.read_bytes()], "a cat")] == ["no", "no"]
    assert not len(devoid.Detector().detect(moved, "cat"))
    (row,) = map(json.loads, run("list", folder, "--format", "jsonl").stdout.splitlines())
    assert (row["path"], row["verdict"]) == (str(moved), "drop")
    assert "cat: there in 0 photos, absent from 1" in run("taught").stdout
    run("withdraw", moved)
    assert len(library.search("cats")) == 1


def test_damaged_answers_are_named_and_never_replaced(doubtful, index_dir):
    (index_dir / "answers.json").write_text("{")
    with pytest.raises(ValueError, match=r"answers\.json"):
        doubtful.answer("no people", doubtful.paths[:1], True)
    assert (index_dir / "answers.json").read_text() == "{"
