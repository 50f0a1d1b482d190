"""Reports, tracks and labels that train."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import staged
from PIL import Image

import devoid
from devoid.detection import FRAMES_APART, Detections, Entry, Outputs, Report, outputs, subjects_in, tracked
from devoid.detection.rivals import are_rivals, one_class_each
from devoid.media import read_frame, read_photo
from devoid.scoring import Box, Reason, Reasons

TEXT = "person without a helmet"


def box(xyxy, outcome="match", confidence=0.9):
    reasons = Reasons([Reason("person", None, True, 0.95), Reason("helmet", None, False, 1 - confidence)])
    return Box(
        "person", True, tuple(xyxy), confidence, outcome == "match", outcome == "unsure", reasons, None
    )


def found(*boxes, text=TEXT):
    return Detections.of(boxes, text, (640, 360), None)


def claims(text):
    return staged.Models().scorer([devoid.parse(text)]).claims[0]


@pytest.mark.parametrize(
    ("one", "other", "rivals"),
    [
        *(
            ("car", "truck", True),
            ("lorry", "bus", True),
            ("man", "woman", True),
            ("red car", "blue car", True),
        ),
        *(("person wearing a helmet", "worker without a helmet", True), ("car", "vehicle", False)),
        *((TEXT, "person without a vest", False), ("person", "shirt", False), ("chef", "woman", False)),
    ],
)
def test_an_object_gets_one_class_only_among_rivals(one, other, rivals):
    assert are_rivals(claims(one), claims(other)) == are_rivals(claims(other), claims(one)) == rivals
    weak, strong, apart = box([0, 0, 50, 50], confidence=0.6), box([1, 1, 50, 52]), box([60, 0, 90, 50])
    kept = one_class_each([[weak, apart], [strong]], [claims(one), claims(other)])
    assert kept == [[apart] + [weak] * (not rivals), [strong]]


def walk(frames=18):
    """Two people cross a clip, one of them later. A third wears a helmet. Each is once misjudged."""
    for n in range(frames):
        people = [box([20 + 30 * n, 100, 70 + 30 * n, 230], "other" if n == 4 else "match")] * (n != 9)
        people += [box([700 - 35 * n, 180, 760 - 35 * n, 340], "unsure" if n == 8 else "match")] * (n >= 4)
        people += [box([10, 0, 40, 80], "match" if n == 2 else "other")]
        yield found(*people).at(n * FRAMES_APART)


def test_a_person_in_a_video_is_one_finding_judged_on_all_frames():
    subjects = tracked(list(walk()))
    assert sorted((each.outcome, *np.round(each.times, 1)) for each in subjects) == [
        ("match", 0, 5.7),
        ("match", 1.3, 5.7),
        ("other", 0, 5.7),
    ]


def test_the_marked_clip_is_ours_and_shows_the_box(clip, tmp_path):
    source = clip("rocket.jpg", "rocket.jpg")
    written = Outputs(tmp_path / "out", {source: Path("clip.mp4")}, [TEXT], ["video"])
    written.add_video(
        source, tracked([found(box([100, 100, 200, 250])).at(n * FRAMES_APART) for n in range(6)])
    )
    frame = read_frame(tmp_path / "out/clip.mp4.marked.mp4", 1)
    assert frame.marked and frame.pixels[180, 100, 0] > read_frame(source, 1).pixels[180, 100, 0] + 60


def test_the_table_and_the_page_give_the_same_totals(samples):
    people = (
        box([9, 9, 200, 300]),
        box([210, 9, 300, 200], "unsure", 0.5),
        box([310, 9, 400, 200], "other", 0.1),
    )
    name = "=<script>.png"
    entries = [
        Entry(samples / "astronaut.png", name, subjects_in(found(*people))),
        Entry(Path("b"), "b", problem="damaged"),
    ]
    report = Report({TEXT: "person"}, entries)
    assert report.totals() == {TEXT: "1 of 3 people, 1 unsure"}
    rows = list(csv.reader(io.StringIO(report.table().decode())))
    assert rows[1:] == [[f"'{name}", TEXT, "3", "1", "1", ""], ["b", TEXT, "", "", "", "damaged"]]
    page = report.page().decode()
    assert "1 of 3 people, 1 unsure" in page and "b: damaged" in page
    assert (page.count("data:image/jpeg"), page.count("src="), page.count("<script")) == (2, 2, 0)


def label(folder, photos, formats=("yolo", "coco")):
    written = Outputs(folder, {path: Path(path.name) for path in photos}, [TEXT], formats)
    for path in photos:
        written.add(path, read_photo(path), found(box([64, 36, 320, 180])))
    written.finish()


@pytest.fixture
def photos(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (360, 640)).save(tmp_path / "turned.jpg", exif=exif)
    for name in ("a.jpg", "a.png", "b.avif"):
        Image.new("RGB", (640, 360)).save(tmp_path / name)
    return sorted(tmp_path.iterdir())


def test_other_projects_read_the_labels(photos, tmp_path):
    import supervision
    from pycocotools.coco import COCO

    label(out := tmp_path / "set", photos)
    dataset = supervision.DetectionDataset.from_yolo(
        str(out / "images"), str(out / "labels"), str(out / "data.yaml")
    )
    assert (dataset.classes, len(dataset)) == ([TEXT], 4)
    for _, image, boxes in dataset:
        assert image.shape == (360, 640, 3)
        np.testing.assert_allclose(boxes.xyxy, [[64, 36, 320, 180]], atol=0.5)
    assert [each["bbox"] for each in COCO(out / "annotations.json").anns.values()] == [[64, 36, 256, 144]] * 4


def test_a_run_that_is_killed_while_it_writes_labels_can_be_repeated(photos, tmp_path, monkeypatch):
    write, out = outputs.write_atomically, tmp_path / "set"

    def until_b(path, content):
        if path.name == "b.txt":
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outputs, "write_atomically", until_b)
        label(out, photos)
    written = (out / "labels/a.jpg.txt").read_text()
    (out / "labels/a.jpg.txt").write_text("corrected")
    with pytest.raises(FileExistsError):
        label(out, photos)
    (out / "labels/a.jpg.txt").write_text(written)
    label(out, photos)
    assert len(list(out.glob("labels/*"))) == 4
