import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest

from devoid import parse
from devoid.library import indexing
from devoid.library.filtering import concepts, decide, verdicts
from devoid.scoring import Calibration, Prompt, logic

FITTED = Calibration(fitted=True, shown=1.0)


def odds_of(text, chances, meets=0.5):
    def logit(p):
        return np.log(np.atleast_1d(p)) - np.log1p(-np.atleast_1d(p))

    return {
        key: logit(chances[key.text]) - FITTED.shown if isinstance(key, Prompt) else logit(meets)
        for key in logic.needs(parse(text).tree)
    }


@pytest.mark.parametrize(
    ("text", "chances", "meets", "verdict"),
    [
        ("no cars", {"cars": 0.01}, 0.5, "keep"),
        ("no cars", {"cars": 0.3}, 0.5, "unsure"),
        ("no cars", {"cars": 0.51}, 0.5, "drop"),
        ("cars", {"cars": 0.51}, 0.5, "keep"),
        ("cars", {"cars": 0.3}, 0.5, "unsure"),
        ("cars", {"cars": 0.01}, 0.5, "drop"),
        ("no cars, no dogs", {"cars": 0.01, "dogs": 0.3}, 0.5, "unsure"),
        ("no cars, no dogs", {"cars": 0.9, "dogs": 0.3}, 0.5, "drop"),
        ("cars or dogs", {"cars": 0.9, "dogs": 0.3}, 0.5, "keep"),
        ("cars or dogs", {"cars": 0.01, "dogs": 0.3}, 0.5, "unsure"),
        ("a street with no cars", {"street": 0.9, "cars": 0.01}, 0.5, "keep"),
        ("a street with no cars", {"street": 0.9, "cars": 0.6}, 0.99, "drop"),
        ("a street with no cars", {"street": 0.3, "cars": 0.01}, 0.99, "unsure"),
        ("a man not wearing a hat", {"man": 0.9, "hat": 0.9}, 0.9, "keep"),
        ("a man not wearing a hat", {"man": 0.9, "hat": 0.01}, 0.6, "unsure"),
        ("a man not wearing a hat", {"man": 0.9, "hat": 0.9}, 0.01, "drop"),
        ("no workers without helmets", {"workers": 0.9, "helmets": 0.9}, 0.9, "drop"),
        ("no workers without helmets", {"workers": 0.9, "helmets": 0.9}, 0.3, "unsure"),
        ("no workers without helmets", {"workers": 0.9, "helmets": 0.9}, 0.01, "keep"),
    ],
)
def test_decide(text, chances, meets, verdict):
    tree, odds = parse(text).tree, odds_of(text, chances, meets)
    assert decide(tree, odds, FITTED).tolist() == [verdict]
    assert decide(tree, odds, replace(FITTED, fitted=False)).tolist() == ["unsure"]
    assert decide(tree, odds, FITTED, regions=False).item() in {verdict, "unsure"} - {"keep"}
    assert concepts(tree) == list(logic.reasons(tree, odds, FITTED))


def test_a_fitted_threshold_is_in_the_scale_of_the_reasons():
    odds = odds_of("no cars", {"cars": [0.29, 0.31, 0.6]})
    for limit, expected in [(0.3, ["keep", "unsure", "drop"]), (0.9, ["keep", "keep", "drop"])]:
        numbers = replace(FITTED, thresholds={"cars": limit})
        assert decide(parse("no cars").tree, odds, numbers).tolist() == expected


def test_every_file_gets_one_verdict(open_library, samples, tmp_path):
    folder = shutil.copytree(samples, tmp_path / "photos")
    (folder / "broken.jpg").write_text("no photo")
    (folder / "link.jpg").symlink_to("nowhere")
    for _ in range(2):  # an update names a broken file only once
        found = list(open_library(folder).filter("no cats"))
        assert sorted(each.path for each in found) == sorted(folder.iterdir())
    by_name = {each.path.stem: each for each in found}
    assert [by_name[n].verdict for n in ("chelsea", "rocket", "broken", "link")] == [
        "drop",
        "keep",
        "error",
        "error",
    ]
    assert by_name["chelsea"].reasons["cats"] > 0.5
    assert by_name["chelsea"].score < by_name["rocket"].score
    assert "broken.jpg" not in [
        each.path.name for each in open_library(folder, exclude="b*").filter("no cats")
    ]


def test_an_edited_photo_is_judged_anew(open_library, samples, tmp_path):
    for name, verdict in [("rocket.jpg", "keep"), ("chelsea.png", "drop")]:
        shutil.copy(samples / name, tmp_path / "a.jpg")
        assert [each.verdict for each in open_library(tmp_path).filter("no cats")] == [verdict]


def test_verdicts_come_during_indexing_and_closing_stops_it(open_library, samples, tmp_path, monkeypatch):
    for number in range(200):
        shutil.copy(samples / "rocket.jpg", tmp_path / f"{number:03}.jpg")
    examine, go = indexing.examine, threading.Event()

    def slowly(path, *args):
        assert path.stem == "000" or go.wait(30)
        return examine(path, *args)

    monkeypatch.setattr(indexing, "examine", slowly)
    library = open_library(tmp_path)
    stream = verdicts(library, parse("no cats"))
    assert next(stream).path.name == "000.jpg"
    threading.Timer(0.2, go.set).start()
    stream.close()
    assert len(library.paths) == 2


def test_a_fast_index_keeps_nothing(open_library, samples, tmp_path):
    (tmp_path / "a.jpg").write_bytes((samples / "rocket.jpg").read_bytes() + b"new")
    library = open_library(tmp_path)
    assert [each.verdict for each in verdicts(library, parse("no cats"), fast=True)] == ["unsure"]
    assert [each.verdict for each in library.filter("no cats")] == ["keep"]
