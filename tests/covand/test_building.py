import json
import shutil
import subprocess
import sys
import threading

import pytest
from PIL import Image

from devoid import covand
from devoid.covand.building import NOT_REACHED
from devoid.covand.endpoint_labeller import ATTEMPTS, estimate
from devoid.datasets.annotations import read_annotations
from devoid.models.endpoint import Endpoint, Usage
from tests.covand.conftest import DRAFT, labeller
from tests.mock_endpoint import Raw, completion


def build(files, server, out, **options):
    return covand.build(covand.Plan.of(*files), out, Endpoint(server.url, "big", workers=1, **options))


def test_pairs_are_verified_and_aligned(built):
    pairs = covand.read_pairs(built)
    assert len(pairs) == 6 * 2 + 2
    assert pairs[0].photo.is_file()
    assert (pairs[0].positive_caption, pairs[0].negative_caption) == (
        "a beardless man",
        "A man without a hat",
    )
    assert (pairs[0].box, pairs[0].phrase, pairs[0].model) == ((20, 40, 110, 160), "man", "big")
    for pair in pairs[-2:]:  # the scarf's caption fits both men, so it goes
        assert pair.positive_attribute == "beard"
        assert pair.negative_boxes == pair.other_boxes != ()
        assert pair.box not in pair.other_boxes


def test_the_estimate_counts_the_requests(men, capable, tmp_path):
    build(men, capable, tmp_path / "out")
    assert len(capable.requests) == estimate(covand.Plan.of(*men).regions, 3)["requests"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(None, refusal="I cannot."), "refusal"),
        (completion({"present": "hat"}), "bad JSON"),
    ],
)
def test_a_bad_reply_costs_one_region_and_is_not_bought_twice(men, capable, tmp_path, reply, cause):
    capable.script = [reply]
    for _ in range(2):
        report = build(men, capable, tmp_path / "out")
        assert (report.pairs, report.dropped) == (12, {cause: 1})
        assert len(capable.requests) == 17


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(Raw(400, "try later"), "failed request"), (completion('{"present": [', "length"), "cut off")],
)
def test_a_failed_or_cut_off_request_is_tried_by_the_next_run(men, capable, tmp_path, reply, cause):
    capable.script = [reply]
    assert build(men, capable, tmp_path / "out").dropped == {cause: 1}
    assert build(men, capable, tmp_path / "out").pairs == 14


def test_faults_are_fed_back_a_bounded_number_of_times(men, capable, tmp_path):
    affirmative = DRAFT | {"pairs": [DRAFT["pairs"][0] | {"negative_caption": "a man in a hat"}]}
    unverified = [DRAFT, dict.fromkeys("1234", True)]
    capable.script = [affirmative, DRAFT | {"absent": ["beard"]}, *unverified, affirmative]
    report = build(men, capable, tmp_path / "out")
    assert ATTEMPTS == 3
    assert (report.pairs, report.dropped) == (12, {"not verified": 1})
    assert "'a man in a hat' has no negation" in capable.requests[1].prompt


def test_the_cap_keeps_what_is_done(men, capable, tmp_path):
    report = build(men, capable, tmp_path / "out", usage=Usage(max_tokens=7000))
    assert report.dropped[NOT_REACHED] and 0 < len(covand.read_pairs(tmp_path / "out")) < 14
    assert 1010 * len(capable.requests) <= 7000
    assert build(men, capable, tmp_path / "out").pairs == 14
    assert len(capable.requests) == 18


def test_a_killed_run_repeats_nothing_and_never_writes_the_key(men, capable, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-test-secret")
    command = [
        sys.executable,
        "-m",
        "devoid",
        "covand",
        "build",
        men[0],
        "--images",
        men[1],
        "--workers",
        "1",
    ]
    command += ["--out", tmp_path / "out", "--url", capable.url, "--model", "big", "--key-env", "MY_KEY"]
    reached, killed = threading.Event(), threading.Event()

    def stall(request):
        if len(capable.requests) == 6:
            reached.set()
            killed.wait(30)
        return labeller(request)

    capable.answer = stall
    with subprocess.Popen(command) as first:
        assert reached.wait(30)
        first.kill()
    killed.set()
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert len(capable.requests) == 18 + 1  # the one that was in flight
    assert json.loads(done.stdout)["input_tokens"] == 13_000
    assert (tmp_path / "out" / "pairs.jsonl").read_text().count("\n") == 14
    assert f"Photos will be sent to big at {capable.url}" in done.stderr
    written = b"".join(file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file())
    assert b"sk-test" not in written + (done.stdout + done.stderr).encode()


def test_nothing_of_the_user_s_is_overwritten(men, capable, built, tmp_path):
    with pytest.raises(FileExistsError, match="holds other files"):
        build(men, capable, tmp_path)
    with pytest.raises(ValueError, match="inside the photo folder"):
        build(men, capable, men[1] / "out")
    with pytest.raises(FileExistsError, match="holds the pairs of"):
        build((men[0], shutil.copytree(men[1], tmp_path / "more")), capable, built)
    edited = (built / "pairs.jsonl").read_text().partition("\n")[2]
    (built / "pairs.jsonl").write_text(edited)
    with pytest.raises(FileExistsError, match="was edited"):
        build(men, capable, built)
    assert (built / "pairs.jsonl").read_text() == edited
    assert not capable.requests


def test_broken_and_turned_photos_are_counted(men, capable, tmp_path):
    (men[1] / "0.png").write_bytes(b"not a photo")
    Image.new("RGB", (200, 300)).save(men[1] / "1.png")
    report = build(men, capable, tmp_path / "out")
    assert (report.pairs, list(report.dropped.values())) == (10, [2])


def test_splits_nest_by_photo_and_exports_agree(men, built):
    small, medium, large = ({p.id for p in covand.read_pairs(built, split)} for split in covand.SPLITS)
    assert small <= medium <= large and small != large
    pairs = covand.read_pairs(built)
    assert len({(pair.photo, pair.split) for pair in pairs}) == 7
    rows = [json.loads(line) for line in (built / "odvg" / "large.jsonl").read_text().splitlines()]
    for pair, photo, row in zip(
        pairs, read_annotations(built / "ovdeval" / "large.json", men[1]), rows, strict=True
    ):
        expected = {pair.positive_caption: [pair.box], pair.negative_caption: list(pair.negative_boxes)}
        assert {p.text: [tuple(photo.xyxy[i]) for i in p.boxes] for p in photo.phrases} == expected
        text, regions = row["grounding"].values()
        found = {(text[slice(*region["tokens_positive"][0])], tuple(region["bbox"])) for region in regions}
        assert found == {(caption, box) for caption, boxes in expected.items() for box in boxes}
    assert "model-labelled" in (built / "README.md").read_text()
