import csv
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from devoid.cli import devoid


@pytest.fixture
def sift(open_library, samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path / "photos")
    (tmp_path / "photos/broken.jpg").write_text("no photo")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("devoid.cli.filter.Library", lambda folder, *_: open_library(folder))
    return lambda *args: CliRunner().invoke(devoid, ["filter", *args], catch_exceptions=False)


def read(name):
    if name.endswith(".parquet"):
        return pytest.importorskip("pyarrow.parquet").read_table(name).to_pylist()
    lines = Path(name).read_text().splitlines()
    return list(csv.DictReader(lines) if name.endswith(".csv") else map(json.loads, lines))


def verdicts(name):
    return sorted((Path(row["path"]).name, row["verdict"]) for row in read(name))


def test_rows_on_standard_output(sift):
    Path("photos/notes.txt").touch()
    result = sift("no cats, no path", "photos", "--json")
    rows = {Path(row["path"]).name: row for row in map(json.loads, result.stdout.splitlines())}
    assert (result.exit_code, len(rows)) == (0, 7)
    assert list(rows["chelsea.png"])[:6] == ["path", "verdict", "score", "p_cats", "p_path", "problem"]
    assert (rows["chelsea.png"]["verdict"], rows["broken.jpg"]["verdict"]) == ("drop", "error")
    assert "1 error" in result.stderr
    assert "1 .txt" in result.stderr
    assert sift("-cats", "photos").stdout.startswith("path,verdict,score,p_cats,")


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_run_that_was_cut_short_is_finished(sift, name):
    sift("no cats", "photos", "--out", name)
    whole, expected = Path(name).read_bytes(), verdicts(name)
    Path(name).write_bytes(whole[: len(whole) // 2])
    sift("no cats", str(Path("photos").absolute()), "--out", name)
    assert verdicts(name) == expected
    assert Path(name).read_bytes().startswith(whole[: whole.rindex(b"\n", 0, len(whole) // 2)])


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.parquet"])
def test_changed_files_are_judged_again_and_queries_never_mix(sift, name):
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow")
    sift("no cats", "photos", "--out", name)
    expected = dict(verdicts(name))
    assert expected["rocket.jpg"] == "keep"
    for file in ("rocket.jpg", "broken.jpg"):
        shutil.copy("photos/chelsea.png", f"photos/{file}")
        expected[file] = "drop"
    assert "3 drop" in sift("no cats", "photos", "--out", name).stderr
    assert verdicts(name) == sorted(expected.items())
    before = Path(name).read_bytes()
    for other in ("cats", "no dogs"):
        with pytest.raises(ValueError, match="choose another file"):
            sift(other, "photos", "--out", name)
    assert Path(name).read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["photos", name]


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_correction_stands_until_the_photo_changes(sift, name):
    def correct():
        lines = Path(name).read_text().splitlines()
        edited = [line.replace("keep", "drop", 1) if "rocket" in line else line for line in lines]
        Path(name).write_text("\n".join(edited))

    sift("no cats", "photos", "--out", name)
    correct()
    for _ in range(2):
        sift("no cats", "photos", "--out", name)
        assert dict(verdicts(name))["rocket.jpg"] == "drop"
    Path("photos/coffee.png").replace("photos/rocket.jpg")
    sift("no cats", "photos", "--out", name)
    assert dict(verdicts(name))["rocket.jpg"] == "keep"
    assert "coffee.png" not in dict(verdicts(name))


def test_rows_of_version_1_are_read_and_kept_beside_the_new_ones(sift):
    rows = [f"{Path('photos/rocket.jpg').absolute()},drop", "/elsewhere/a.jpg,keep"]
    header = "path,verdict,score,p_cats,problem,query,stamp\n"
    Path("rows.csv").write_text(old := header + "".join(f"{row},-1,0.1,,no cats,v1-0a\n" for row in rows))
    for _ in range(2):
        sift("no cats", "photos", "--out", "rows.csv")
    assert {("rocket.jpg", "keep"), ("a.jpg", "keep")} <= set(verdicts("rows.csv"))
    assert [path.read_text() for path in Path().glob("rows.v1*")] == [old]


@pytest.mark.parametrize("content", ['{"path": "a", "note": 1}', "my notes"])
def test_another_file_is_left_alone(sift, content):
    Path("rows.jsonl").write_text(content)
    with pytest.raises(ValueError, match="choose another file"):
        sift("no cats", "photos", "--out", "rows.jsonl")
    assert Path("rows.jsonl").read_text() == content


def test_a_folder_without_photos(sift):
    Path("empty").mkdir()
    Path("empty/notes.txt").touch()
    with pytest.raises(ValueError, match="no photos"):
        sift("no cats", "empty")
