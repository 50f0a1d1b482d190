"""Kills at random moments lose nothing and double nothing. DEVOID_TEST_KILLS sets how many, for each job."""

import csv
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from devoid.index import Store

KILLS = int(os.environ.get("DEVOID_TEST_KILLS", "4"))
TESTS = Path(__file__).parents[1]

# The real command with staged models, so that a kill falls among its writes and not inside a network.
PROGRAM = """
import staged, devoid.cli, devoid.cli.filter, devoid.cli.index, devoid.index.records, devoid.library.library
from devoid.index import catalogue, first_stage, segments
devoid.library.library.ModelPair = lambda *_: staged.Models()
seen = [staged.frame(staged.Seen(name)) for name in ("kite", "dog")]
devoid.index.records.encode_photo = lambda _, photo, regions: seen[photo.pixels[0, 0, 0] % 2]
first_stage.USED_FROM = catalogue.KEPT_FROM = first_stage._SAMPLE = segments._SAVED_EVERY = 8
print(flush=True)
devoid.cli.main()
"""


def run(*args, kill_after=None):
    """Returns the seconds that it ran for, once it was loaded."""
    command, environment = (
        [sys.executable, "-c", PROGRAM, *map(str, args)],
        os.environ | {"PYTHONPATH": str(TESTS)},
    )
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
    ) as process:
        process.stdout.readline()
        start = time.monotonic()
        try:
            errors = process.communicate(timeout=kill_after)[1]
            assert process.returncode == 0, errors
        except subprocess.TimeoutExpired:
            process.kill()
    return time.monotonic() - start


def add_photos(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(start := len(list(folder.iterdir())), start + count):
        Image.new("RGB", (8, 8), (number % 256, number // 256, 0)).save(folder / f"{number:05}.png")


def query(index_dir, sql):
    with closing(sqlite3.connect(index_dir / "index.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute(sql).fetchall()


def rows(path):
    return [(Path(row["path"]).name, row["verdict"]) for row in csv.DictReader(path.read_text().splitlines())]


@pytest.mark.parametrize("job", ["index", "filter"])
def test_killed_work_is_finished_by_the_next_run(job, tmp_path, index_dir):
    chance, folder, out = random.Random(0), tmp_path / "photos", tmp_path / "rows.csv"
    filtering = "filter", "no dogs", folder, "--out", out
    command = filtering if job == "filter" else ("index", folder)
    add_photos(folder, 10)
    run(*filtering)
    out.write_text(out.read_text().replace("keep", "unsure", 1))
    add_photos(folder, 10)
    whole, held = run(*command), 20
    for _ in range(KILLS):
        add_photos(folder, 10 if held == len(list(folder.iterdir())) else 2)
        # Half of the kills fall at the start, where photos are stored, and the rest anywhere.
        run(*command, kill_after=chance.uniform(0, whole) * chance.choice([0.15, 1]))
        ((files, contents),) = query(index_dir, "SELECT count(*), (SELECT count(*) FROM regions) FROM files")
        assert held <= files == contents
        assert len(dict(rows(out))) == len(rows(out)) and rows(out)[0] == ("00000.png", "unsure")
        held = files
    run(*filtering)
    expected = [(path.name, ["keep", "drop"][int(path.stem) % 2]) for path in sorted(folder.iterdir())]
    assert rows(out) == [("00000.png", "unsure"), *expected[1:]]


def test_a_killed_migration_leaves_one_whole_format(index_dir, tmp_path):
    with closing(sqlite3.connect(released := tmp_path / "released.sqlite")) as db:
        db.executescript(Path(__file__).with_name("index-v1.sql").read_text())
        for number in range(2000):
            db.execute("INSERT INTO files VALUES (?, 1, 1, NULL, 'damaged', 0)", [b"/format-1/%d" % number])
        db.commit()
    contents = "SELECT path, digest FROM files UNION ALL SELECT vectors, records FROM photos, regions"
    program = "import filelock, psutil; from devoid.index import Store; print(flush=True)\n"
    program += "with Store().open(): print(flush=True)"
    chance, whole, expected = random.Random(0), None, None
    for _ in range(KILLS + 1):
        for path in index_dir.iterdir():
            path.unlink()
        shutil.copy(released, index_dir / "index.sqlite")
        expected = expected or sorted(query(index_dir, contents))
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            start = time.monotonic()
            time.sleep(chance.uniform(0, whole)) if whole else process.stdout.readline()
            whole = whole or time.monotonic() - start
            process.kill()
        with Store().open():
            assert (sorted(query(index_dir, contents)), query(index_dir, "PRAGMA user_version")) == (
                expected,
                [(2,)],
            )
