import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import devoid
from devoid.index.snapshot import Snapshot
from devoid.index.store import Store, StoreError


def make_photos(folder, samples, count):
    cat = Image.open(samples / "chelsea.png").resize((128, 96))
    for turn in range(count):
        cat.rotate(turn + 1).save(folder / f"{turn:03}.jpg")
    return folder


def indexer(folder, *flags, before="pass"):
    program = f"import resource, signal; {before}; from devoid.cli import main; main()"
    command = [sys.executable, "-c", program, "index", str(folder), *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_more(library, count, process):
    while len(library.paths) <= count and process.poll() is None:
        time.sleep(0.01)


def test_two_indexers_and_a_search_share_a_new_index(samples, tmp_path):
    library = devoid.Library(make_photos(tmp_path, samples, 24))
    library.store.path.unlink()
    with indexer(tmp_path, "--fast") as first, indexer(tmp_path, "--fast") as second:
        wait_for_more(library, 0, first)
        assert library.search("a cat", method="plain")
        assert (first.wait(), second.wait()) == (0, 0)
    assert len(library.paths) == 24


def test_ctrl_c_ends_with_one_line(open_library, samples, tmp_path):
    library = open_library(make_photos(tmp_path, samples, 40))
    with indexer(tmp_path, before="signal.signal(signal.SIGINT, signal.default_int_handler)") as process:
        wait_for_more(library, 0, process)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert errors.splitlines()[-1].startswith("devoid: interrupted")
    assert "Traceback" not in errors


def test_a_full_disk_ends_with_one_line_and_loses_nothing(open_library, samples, tmp_path):
    library = open_library(make_photos(tmp_path, samples, 8))
    with indexer(tmp_path, before="resource.setrlimit(resource.RLIMIT_FSIZE, (250_000,) * 2)") as process:
        errors = process.communicate()[1]
    assert "free some disk space" in errors.splitlines()[-1]
    report = library.update()
    assert report.unchanged > 0
    assert report.added + report.unchanged == 8


def test_the_index_is_small_and_private(open_library, samples, tmp_path, index_dir):
    library = open_library(make_photos(tmp_path, samples, 10))
    before = library.store.path.stat().st_size
    library.update()
    assert library.store.path.stat().st_size - before <= 10 * 48 * 1024
    with library.store.open():
        assert {path.stat().st_mode & 0o077 for path in index_dir.iterdir()} == {0}


def test_a_newer_or_damaged_index_is_named_and_left_untouched(samples, index_dir):
    path = devoid.Library(samples).store.path
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    newer = path.read_bytes()
    for content, cause in ((newer, "newer devoid"), (b"junk" * 2000, "damaged"), (newer[:6000], "damaged")):
        path.write_bytes(content)
        with pytest.raises(StoreError, match=cause):
            devoid.Library(samples)
        assert path.read_bytes() == content


def test_vectors_of_another_model_never_answer(library, monkeypatch):
    monkeypatch.setattr(library.models.photos, "key", "retrained")
    with library.store.open() as tables:
        assert not len(Snapshot(library.store, tables, library.folders, library.models))


def test_format_1_opens_whole():
    with closing(sqlite3.connect(Store().path)) as db:
        db.executescript(Path(__file__).with_name("index-v1.sql").read_text())
    library = devoid.Library("/format-1")
    assert [match.path.name for match in library.search("a cat, no dog")] == ["chelsea.png"]
    ((_, found),) = library.detect("cat").items()
    assert found.size == (451, 300)
    assert np.prod(found.xyxy[0, 2:] - found.xyxy[0, :2]) > 451 * 300 / 2
    assert list(library.status().skipped) == [Path("/format-1/empty.jpg")]
    assert library.status().outdated == 1
    assert library.search("no dog")[0].verdict == "unsure"


def test_an_update_renews_outdated_evidence(library):
    current = library.score(["a cat, no dog"])
    with library.store.open() as tables, tables.changing():  # the first recipe's records have no rivals
        tables.db.execute(
            "UPDATE regions SET recipe = 1, records = substr(records, 1, 44422) WHERE photo > 4"
        )
    assert library.status().outdated == 2
    assert sorted(match.verdict for match in library.search("no giraffe")) == ["unsure"] * 2 + ["yes"] * 4
    assert {each.verdict for each in library.filter("no giraffe")} == {"keep"}
    assert library.status().outdated == 0
    assert library.score(["a cat, no dog"]) == pytest.approx(current)
