"""A verdict is about the file as it is now, in all its frames."""

import os
import random
import shutil
import tempfile
from pathlib import Path

import av
import numpy as np
import pytest
import staged
from PIL import Image

import devoid
from devoid.library import write_verdicts
from devoid.media import video

QUERY = devoid.parse("no dogs")
RED, BLUE = (200, 0, 0), (0, 0, 200)


@pytest.fixture(autouse=True)
def _red_is_a_dog(monkeypatch):
    def encode(_models, photo, regions):
        return staged.frame(staged.Seen("dog" if (photo.pixels[..., 0] > 150).any() else "kite"))

    monkeypatch.setattr("devoid.index.records.encode_photo", encode)


def opened(folder, **options):
    library = devoid.Library(folder, **options)
    library.models = staged.Models()
    return library


def verdicts(folder):
    return {each.path.name: each.verdict for each in opened(folder).filter(QUERY)}


def paint(path, colour, shade=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8), (colour[0], shade, colour[2])).save(path, "BMP")
    os.utime(path, (1, 1))  # every file has one size and one time


def test_swapped_names_and_hidden_edits_are_noticed(tmp_path):
    paint(tmp_path / "a.bmp", RED), paint(tmp_path / "b.bmp", BLUE)
    assert verdicts(tmp_path) == {"a.bmp": "drop", "b.bmp": "keep"}
    for old, new in ("ac", "ba", "cb"):
        (tmp_path / f"{old}.bmp").rename(tmp_path / f"{new}.bmp")
    assert [match.changed for match in opened(tmp_path).search("a dog")] == [True]
    assert verdicts(tmp_path) == {"a.bmp": "keep", "b.bmp": "drop"}
    (tmp_path / "a.bmp").chmod(0o600)
    assert opened(tmp_path).update().unchanged == 2


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.webp", "a.png"])
def test_a_later_page_or_frame_counts(name, tmp_path):
    first, second = (Image.new("RGB", (32, 32), colour) for colour in (BLUE, RED))
    first.save(tmp_path / name, save_all=True, append_images=[second, first])
    assert verdicts(tmp_path) == {name: "drop"}


def write_clip(path, dog_from=99):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 10, width=128, height=96)
        for number in range(80):
            pixels = np.full((96, 128, 3), BLUE, np.uint8)
            pixels[40:52, 60:68] = RED if 0 <= number / 10 - dog_from < 1.2 else BLUE
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())


def test_a_brief_visit_counts_and_a_thin_clip_is_never_kept(tmp_path, monkeypatch):
    write_clip(tmp_path / "visit.mp4", dog_from=3.3), write_clip(tmp_path / "empty.mp4")
    assert verdicts(tmp_path) == {"visit.mp4": "drop", "empty.mp4": "keep"}
    monkeypatch.setattr(video, "_LONGEST_WATCHED", 5)
    monkeypatch.setattr(video, "THIN_FRAMES", 3)
    write_clip(tmp_path / "long.avi")
    assert verdicts(tmp_path)["long.avi"] == "unsure"
    assert "Sampled thinly: 1 long clip" in str(opened(tmp_path).left_out())


def test_a_file_that_changes_during_the_run_is_not_kept(tmp_path):
    for name in "ab":
        paint(tmp_path / f"{name}.bmp", BLUE)
    verdicts(tmp_path)
    stream = opened(tmp_path).filter(QUERY)
    assert next(stream).verdict == "keep"
    paint(tmp_path / "b.bmp", RED)
    assert next(stream).verdict == "error"


def test_only_a_remembered_exclusion_outlasts_its_run(tmp_path):
    paint(tmp_path / "sub/a1.bmp", BLUE), paint(tmp_path / "sub/a2.bmp", BLUE)
    opened(tmp_path / "sub", exclude="*1*").update()
    assert len(verdicts(tmp_path)) == 2
    opened(tmp_path / "sub", exclude="*1*").remember_exclusions()
    assert list(verdicts(tmp_path)) == ["a2.bmp"]
    assert "1 file excluded by *1*" in str(opened(tmp_path).left_out())
    assert not opened(tmp_path / "sub", exclude="*2*").paths  # a run's own globs add to the remembered


def test_a_folder_with_only_a_note_is_away_everywhere(tmp_path):
    paint(tmp_path / "a.bmp", BLUE)
    verdicts(tmp_path)
    (tmp_path / "a.bmp").rename(tmp_path / "README")
    library = opened(tmp_path)
    assert library.update().away and library.status().away and library.search("no dogs")[0].away
    with pytest.raises(ValueError, match="away"):
        verdicts(tmp_path)


@pytest.mark.parametrize("seed", range(6))
def test_after_any_history_the_file_equals_a_fresh_runs(seed, tmp_path, monkeypatch):
    chance, folder, drive, exclude = random.Random(seed), tmp_path / "photos", tmp_path / "drive", None
    paint(folder / "stays.bmp", BLUE), paint(drive / "0.bmp", RED)
    (folder / "linked").symlink_to(drive)

    def run(out):
        library = opened(folder, exclude=exclude)
        write_verdicts(library.filter(QUERY), QUERY, library.roots, out)
        return out.read_text()

    for step in range(25):
        files = [path for path in sorted(folder.glob("**/*.bmp")) if path.stem != "stays"]
        one, new = (
            chance.choice(files) if files else None,
            folder / chance.choice(["", "sub"]) / f"{step}.bmp",
        )
        match chance.choice(
            ["add", "add", "edit", "break", "rename", "swap", "delete", "exclude", "unplug", "move"]
        ):
            case "edit" if one:
                paint(one, chance.choice([RED, BLUE]), step)
            case "break" if one:
                one.write_text("no photo")
            case "rename" if one:
                one.rename(one.with_stem(f"r{step}"))
            case "swap" if len(files) > 1:
                other = chance.choice([path for path in files if path != one])
                for old, name in ((one, tmp_path / "held"), (other, one), (tmp_path / "held", other)):
                    old.rename(name)
            case "delete" if one:
                one.unlink()
            case "exclude":
                exclude = chance.choice([None, ["sub"], ["*1*"], ["linked"]])
            case "unplug":
                shutil.move(*([drive, tmp_path / "away"] if drive.exists() else [tmp_path / "away", drive]))
            case "move":
                folder = folder.rename(tmp_path / f"photos{step}")
            case _:
                paint(new, chance.choice([RED, BLUE]), chance.randrange(3))
        if chance.random() < 0.6:
            kept_up = run(tmp_path / "rows.csv")
            with monkeypatch.context() as patch:
                patch.setenv("DEVOID_INDEX_DIR", fresh := tempfile.mkdtemp(dir=tmp_path))
                assert kept_up == run(Path(fresh, "rows.csv")), step
