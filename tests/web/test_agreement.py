"""Search, filter, detect and the page's API give one answer, for any query and any evidence."""

import csv
import io
import random

import pytest
import staged
from staged import LEFT, NOUNS, RIGHT, TARGETS, Seen, frame, scene

import devoid

FORMS = [
    *("a {a}", "no {b}", "a {a} without a {b}", "a {a} with no {b}", "a {a} with a {b}", "{a} -{b}"),
    *("a {a} not wearing a {b}", "a {a} holding a {b}", "a {a} next to a {b}", "a {a}, not a {b}"),
    *("a {a} that is not red", "a red {a}, no {b}", "a {a} or a {b}", "a {a} and a {b}", "a {a}, not blurry"),
    *("no {a} without a {b}", "a {a} with nobody on it", "a {a} with a {b} but no {c}", "a {a} is sleeping"),
]


@pytest.mark.parametrize("seed", range(2))
def test_every_interface_gives_the_same_answer(seed, serve, tmp_path):
    chance = random.Random(seed)
    files = {f"{number}.png": [scene(chance)] for number in range(40)}
    files |= {f"clip{number}.mp4": [scene(chance) for _ in range(3)] for number in range(6)}
    library = staged.library(tmp_path, files)
    client, listed_in_all = serve(library), 0
    for form in FORMS * 2:
        text = form.format(a=chance.choice(NOUNS), **dict(zip("bc", chance.sample(TARGETS, 2), strict=True)))
        matches = {match.path.name: match for match in library.search(text, 100)}
        every = {match.path.name: match for match in library.search(text, 100, cutoff=False)}
        assert list(every)[: len(matches)] == list(matches)
        assert library.score([text])[0] == pytest.approx(
            [every[path.name].score for path in library.paths], abs=1e-4
        )
        listed_in_all += len(matches)

        for verdict in library.filter(text):
            match = every[verdict.path.name]
            assert verdict.verdict == {"yes": "keep", "no": "drop", "unsure": "unsure"}[match.verdict], text
            assert verdict.verdict in ("unsure", "keep" if verdict.path.name in matches else "drop"), text
            assert (verdict.score, verdict.reasons) == (
                pytest.approx(match.score),
                pytest.approx(match.reasons),
            )

        items = client.ask("search", q=text, top=100)["items"]
        assert [item["name"] for item in items] == list(matches), text
        for item in items[:3]:
            opened, match = client.ask(f"photos/{item['id']}", q=text), matches[item["name"]]
            for shown in (item, opened):
                assert (shown["fits"], shown["verdict"], shown["time"]) == (True, match.verdict, match.time)
                assert {each["name"]: each["probability"] for each in shown["reasons"]} == pytest.approx(
                    match.reasons, abs=1e-4
                )

        if devoid.parse(text).instance:
            boxed = {path.name for path in library.detect(text)}
            assert boxed == {item["name"] for item in client.ask("objects", q=text, top=1000)["items"]}
            # A list with "and" boxes each of its things, and something worn is said of each object.
            exact = " and " not in text and not (
                "hat" in text and any(mark in text for mark in (",", "-", "but"))
            )
            assert boxed == set(matches) if exact else boxed >= set(matches), text
    assert listed_in_all > 100


def test_a_clip_lists_every_scenes_objects_at_one_time_everywhere(serve, tmp_path):
    park, room = [Seen("dog", LEFT, 0.9), Seen("kite")], [Seen("dog", RIGHT), Seen("table")]
    library = staged.library(tmp_path, {"a.mp4": [frame(*park), frame(*park), frame(), frame(*room)]})
    client = serve(library)
    assert [item["time"] for item in client.ask("objects", q="a dog")["items"]] == [3, 0]
    (item,) = client.ask("search", q="a dog")["items"]
    assert {box["time"] for box in client.ask(f"photos/{item['id']}", q="a dog")["boxes"]} == {
        0,
        item["time"],
    }
    for view, times in (("photos", [3]), ("objects", [3, 0])):
        table, coco = (
            client.get("/api/export", params={"q": "a dog", "view": view, "format": each})
            for each in ("csv", "coco")
        )
        assert [float(row["time"]) for row in csv.DictReader(io.StringIO(table.text))] == times
        assert [image["time"] for image in coco.json()["images"]] == times
        assert len(coco.json()["annotations"]) == len(times)
