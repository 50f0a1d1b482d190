import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from devoid.cli import devoid
from devoid.cli.detecting import make_detector
from devoid.detection import Detections, Detector
from devoid.media import read_photo
from devoid.scoring import Reason, Reasons


class ByBrightness(Detector):
    """Boxes a bright photo, and is unsure of a grey one."""

    def _as_typed(self, photo, queries, threshold):
        def boxes(query, count, **more):
            arrays = np.float32([[8, 8, 40, 30]] * count).reshape(-1, 4), np.float32([0.9] * count)
            reasons, size = (Reasons([Reason("man", None, True, 0.9)]),) * count, (photo.width, photo.height)
            return Detections(*arrays, np.zeros(count, int), reasons, (query.typed,), size, **more)

        level = photo.pixels.mean()
        for query in queries:
            last = query is queries[-1]
            yield boxes(query, int(last and level > 200), unsure=boxes(query, int(last and 50 < level < 200)))


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("devoid.cli.detect.make_detector", lambda **_: ByBrightness("plain"))
    return lambda *args: CliRunner().invoke(
        devoid, ["detect", "man without a hat", *args], catch_exceptions=False
    )


def save(name, colour="white"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 48), colour).save(name)


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_exit_codes_and_bad_files(detect):
    save("in/dark.jpg", "black")
    assert (detect("in").exit_code, detect("in").stdout) == (1, "")
    save("in/light.jpg")
    assert detect("in").exit_code == 0
    assert detect("in").stdout.splitlines()[1].split() == [
        "0.90",
        "8",
        "8",
        "40",
        "30",
        "in/light.jpg",
        "man",
        "0.90",
    ]
    Path("in/broken.jpg").write_text("no photo")
    result = detect("in", "missing.jpg", "in/light.jpg", "--json")
    assert (result.exit_code, [row["path"] for row in rows(result)]) == (2, ["in/light.jpg"])
    assert "Skipped in/broken.jpg" in result.stderr
    assert "Skipped missing.jpg" in result.stderr
    with pytest.raises(ValueError, match="no such file"):
        detect("missing.jpg")


def test_two_folders_with_the_same_names(detect):
    for name in ("x/photos/a.jpg", "y/photos/a.jpg", "y/photos/a.png"):
        save(name)
    result = detect("x/photos", "y/photos", "--out=out", "--format=yolo", "--format=pictures")
    assert result.stderr.splitlines()[-1] == "man without a hat: 3 of 3 men, 0 unsure."
    assert files("out") == [
        *("classes.txt", "data.yaml"),
        *("images/x/photos/a.jpg", "images/y/photos/a.jpg.jpg", "images/y/photos/a.png.png"),
        *("labels/x/photos/a.txt", "labels/y/photos/a.jpg.txt", "labels/y/photos/a.png.txt"),
        *("x/photos/a.jpg", "y/photos/a.jpg", "y/photos/a.png"),
    ]


def test_pictures_inside_the_input_are_neither_detected_nor_indexed(detect, open_library, samples):
    Path("in").mkdir()
    shutil.copy(samples / "rocket.jpg", "in")
    for _ in range(2):
        detect("in", "--out", "in/marked")
    assert files("in") == ["marked/rocket.jpg", "rocket.jpg"]
    library = open_library("in")
    library.update()
    assert library.paths == [Path("in/rocket.jpg").resolve()]
    with pytest.raises(FileExistsError):
        detect("in", "--out", "in", "--overwrite")
    assert not read_photo("in/rocket.jpg").marked


def test_unsure_subjects_are_never_matches(detect):
    save("a.jpg", "grey")
    result = detect("a.jpg", "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "a.jpg: 1 subject unsure" in result.stderr
    result = detect("a.jpg", "--json", "--unsure", "--out=out", "--format=coco")
    assert (result.exit_code, [row["unsure"] for row in rows(result)]) == (1, [True])
    assert json.loads(Path("out/annotations.json").read_text())["annotations"] == []
    assert "UNSURE" in detect("a.jpg", "--unsure").stdout


def test_more_descriptions(detect):
    save("a.jpg")
    (row,) = rows(detect("a.jpg", "--also", "dog", "--not", "leash", "--json"))
    assert (row["text"], row["box"], row["reasons"]) == ("dog without leash", [8, 8, 40, 30], {"man": 0.9})


def test_a_video_gives_its_frames_times(detect):
    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=2, width=64, height=48)
        for level in [0] * 12 + [255] * 4:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), level, np.uint8))))
        container.mux(stream.encode())
    assert [row["time"] for row in rows(detect("clip.mp4", "--json", "--out=out"))] == [6]
    assert files("out") == [f"clip.mp4/0000{second}.000s.jpg" for second in (0, 6)]
    assert "clip.mp4 at 0:06.0" in detect("clip.mp4").stdout


def test_verifier_options_need_a_verifier():
    with pytest.raises(ValueError, match="--verify MODEL"):
        make_detector(verify_mode="crop")


def test_real_models_finish_the_files_after_the_reader_has_gone(samples, tmp_path):
    arguments = ["detect", "cat", samples / "chelsea.png", "--out", tmp_path, "--format", "yolo"]
    with subprocess.Popen([sys.executable, "-m", "devoid", *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    _, x, y, width, height = map(float, (tmp_path / "labels/chelsea.txt").read_text().split()[:5])
    assert abs(x - 0.5) < 0.2 and abs(y - 0.5) < 0.2 and width * height > 0.5
