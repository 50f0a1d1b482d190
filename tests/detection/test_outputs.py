import json
from pathlib import Path

import numpy as np
import pytest

from devoid.datasets.annotations import read_annotations
from devoid.detection import Detections
from devoid.detection.marking import UNSURE_COLOUR, marked
from devoid.detection.outputs import FORMATS, Outputs, coco, yolo
from devoid.media import read_photo
from devoid.scoring import Reason, Reasons

TEXTS = ("man without a hat", "dog")
PHOTO = read_photo(np.zeros((400, 600, 3), np.uint8))


def boxes(xyxy, class_id, **more):
    count = len(xyxy)
    arrays = np.float32(xyxy).reshape(-1, 4), np.full(count, 0.9, np.float32), np.int64(class_id)
    return Detections(
        *arrays, (Reasons([Reason("man", None, True, 0.9)]),) * count, TEXTS, (600, 400), **more
    )


FOUND = boxes([[60, 40, 300, 240], [500, 300, 650, 400]], [0, 1], unsure=boxes([[400, 100, 450, 200]], [0]))
NONE = boxes([], [])


def test_coco_holds_every_photo_and_class_and_no_unsure_subject():
    data = json.loads(json.dumps(coco({Path("a/b.jpg"): FOUND, "c.jpg": NONE})))
    assert [(image["id"], image["file_name"]) for image in data["images"]] == [(1, "a/b.jpg"), (2, "c.jpg")]
    assert [(c["id"], c["name"]) for c in data["categories"]] == list(enumerate(TEXTS, 1))
    assert [(box["category_id"], box["bbox"], box["area"]) for box in data["annotations"]] == [
        (1, [60, 40, 240, 200], 48000),
        (2, [500, 300, 100, 100], 10000),
    ]


def test_yolo():
    assert yolo(FOUND).splitlines()[0] == "0 0.300000 0.350000 0.400000 0.500000"
    assert (len(yolo(FOUND).splitlines()), yolo(NONE)) == (2, "")


@pytest.mark.parametrize("unsure", [False, True])
def test_unsure_subjects_are_drawn_only_when_asked(unsure):
    colour = "#{:02x}{:02x}{:02x}".format(*marked(PHOTO, FOUND, unsure).getpixel((400, 150)))
    assert colour == (UNSURE_COLOUR if unsure else "#000000")


def test_to_supervision():
    pytest.importorskip("supervision")
    converted = FOUND.to_supervision()
    np.testing.assert_array_equal(converted.xyxy, FOUND.xyxy)
    assert converted[converted.class_id == 1]["class_name"].tolist() == ["dog"]
    assert converted.confidence.tolist() == FOUND.confidence.tolist()
    assert len(NONE.to_supervision()) == 0


def written(folder, names, found=FOUND, **options):
    outputs = Outputs(folder, {Path("in", name): Path(name) for name in names}, TEXTS, **options)
    for source in outputs.inputs:
        outputs.add(source, PHOTO, found)
    outputs.finish()
    return outputs


def test_names_never_collide(tmp_path):
    names = [
        "a.jpg",
        "a.png",
        "A.jpg",
        "a.heic",
        "a.heic.jpg",
        "a.jpg.png",
        "A-2.jpg",
        "b/a.jpg",
        "classes.jpg",
    ]
    outputs = written(tmp_path, names, formats=FORMATS)
    files = {str(path).lower() for path in tmp_path.rglob("*") if path.is_file()}
    assert len(files) == 3 * len(names) + 3
    assert outputs.labels[Path("in/b/a.jpg")] == Path("labels/b/a.txt")
    assert outputs.pictures[Path("in/A-2.jpg")] == Path("A-2.jpg")


@pytest.mark.parametrize(("format", "file"), [("coco", "annotations.json"), ("yolo", "labels")])
def test_labels_read_back(tmp_path, format, file):
    written(tmp_path, ["a.jpg"], formats=["yolo", format])
    (photo,) = read_annotations(tmp_path / file, tmp_path / "images")
    assert photo.labels == TEXTS
    np.testing.assert_allclose(photo.xyxy, FOUND.xyxy.clip(max=600), atol=0.01)


@pytest.mark.parametrize("file", ["annotations.json", "classes.txt", "labels/a.txt"])
def test_labels_are_replaced_only_when_asked(tmp_path, file):
    (tmp_path / "labels").mkdir()
    (tmp_path / file).write_text("mine")
    with pytest.raises(FileExistsError, match="--overwrite"):
        written(tmp_path, ["a.jpg"], formats=FORMATS)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
    written(tmp_path, ["a.jpg"], formats=FORMATS, overwrite=True)
    assert (tmp_path / file).read_text() != "mine"


def test_more_photos_join_a_set_with_the_same_classes(tmp_path):
    written(tmp_path, ["a.jpg"], formats=["yolo"])
    written(tmp_path, ["b.jpg"], NONE, formats=["yolo"])
    assert (tmp_path / "labels/b.txt").read_text() == ""


def test_only_our_own_pictures_are_replaced(tmp_path):
    written(tmp_path, ["a.jpg"])
    written(tmp_path, ["a.jpg"], NONE)
    assert not read_photo(tmp_path / "a.jpg").pixels.any()
    PHOTO.image().save(tmp_path / "b.jpg")
    with pytest.raises(FileExistsError, match="did not draw"):
        written(tmp_path, ["b.jpg"], overwrite=True)
