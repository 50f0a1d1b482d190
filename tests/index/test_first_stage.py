"""A default search gives what scoring every file gives, whatever has happened to the derived files."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import staged

import devoid
from devoid.index import catalogue, first_stage, segments
from devoid.library import widening

TEXTS = (
    *("a dog", "no dogs", "vehicles", "a street with no cars", "a man without a hat", "a man wearing a hat"),
    *(
        "a vehicle, not a bus",
        "two dogs",
        "a red bus",
        "a dog or a kite",
        "a gargoyle",
        "a table, not blurry",
    ),
)


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Small, but past every size at which a library takes another path."""
    monkeypatch.setattr(first_stage, "USED_FROM", 10)
    monkeypatch.setattr("devoid.library.filtering.USED_FROM", 10)
    monkeypatch.setattr(first_stage, "_SAMPLE", 16)
    monkeypatch.setattr(catalogue, "KEPT_FROM", 10)
    monkeypatch.setattr(segments, "_SAVED_EVERY", 8)
    monkeypatch.setattr(segments, "_MERGED_AT_ONCE", 3)
    chance = random.Random(0)
    files = {f"{number}.png": [staged.scene(chance)] for number in range(70)}
    files |= {f"clip {number}.mp4": [staged.scene(chance) for _ in range(3)] for number in range(4)}
    files["gargoyle.png"] = [staged.frame(staged.Seen("gargoyle"))]
    return staged.library(tmp_path, files)


def listed(library, text, **options):
    return [
        (match.path.name, round(match.score, 2)) for match in library.search(text, 5, copies=True, **options)
    ]


def test_search_detect_and_filter_agree_with_scoring_everything(large, monkeypatch):
    def everything(text):
        boxes = {} if text.startswith("no ") else large.detect(text, top=5)
        verdicts = sorted((each.path.name, each.verdict, round(each.score, 2)) for each in large.filter(text))
        return listed(large, text), listed(large, text, cutoff=False), list(boxes), verdicts

    staged_answers = [everything(text) for text in TEXTS]
    assert large.first_stage(large.snapshot()).segments.parts
    monkeypatch.setattr(first_stage, "USED_FROM", 1000)
    for text, found in zip(TEXTS, staged_answers, strict=True):
        assert found == everything(text), text
    assert listed(large, "a gargoyle")[0][0] == "gargoyle.png"


def test_derived_files_mend_themselves_and_forget_what_is_pruned(large):
    def reopened():
        library = devoid.Library(large.path)
        library.models = large.models
        return library

    expected, derived = listed(large, "a dog"), large.store.derived
    for path in [*derived.glob("catalogues/*"), next(derived.glob("regions*/*.segment"))]:
        start = path.read_bytes()[:300]
        path.unlink()  # this process has it mapped
        path.write_bytes(start)
    assert listed(reopened(), "a dog") == expected
    shutil.rmtree(derived)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: listed(reopened(), "a dog"), "ab")) == [expected] * 2

    def rows():
        return len(segments.Segments(next(derived.glob("regions*"))).joined(lambda part: part["photo"]))

    assert rows() == large.snapshot().counts.sum()
    (large.path / "clip 0.mp4").unlink()
    large.prune()
    assert rows() == large.snapshot().counts.sum() == 80
    assert listed(reopened(), "no dogs") == listed(large, "no dogs", shortlist=False)


@pytest.mark.parametrize("seed", range(5))
def test_the_second_stage_widens_until_the_leaders_stand(seed):
    random, scored = np.random.default_rng(seed), []
    truth = random.standard_normal(50_000)
    promise = truth + 0.3 * random.standard_normal(len(truth))

    def score(files):
        scored.extend(files)
        return [widening.Scored(files, None, truth[files] > 0, truth[files])]

    leaders = widening.leaders(np.arange(len(truth)), promise, score, 20)
    assert [next(leaders).file for _ in range(50)] == np.argsort(-truth)[:50].tolist()
    assert len(set(scored)) == len(scored) < 10_000
