import json

import numpy as np
import pytest
from PIL import Image

from devoid.datasets.annotations import Phrase, read_annotations

COCO = json.dumps(
    {
        "images": [
            {
                "id": 0,
                "file_name": "C:\\set\\a.jpg",
                "width": 100,
                "height": 50,
                "text": ["hot dog"],
                "neg_text": ["cat"],
            },
            {"id": 1, "file_name": "b.png"},
        ],
        "annotations": [{"image_id": "0", "category_id": 7, "bbox": [10, 5, 40, 20], "iscrowd": 1}],
        "categories": [{"id": 7, "name": "hot dog"}],
    }
)
BOX = "<bndbox><xmin>11</xmin><ymin>6</ymin><xmax>50</xmax><ymax>25.0</ymax></bndbox>"
VOC = f"""<annotation><filename>stale.jpg</filename><size><width>0</width><height>0</height></size>
<object><name> hot dog </name><difficult>1</difficult><part><name>bun</name>{BOX.replace("11", "20")}</part>
{BOX}</object></annotation>"""
YOLO = "1 0.3 0.3 0.4 0.4\r\n\r\n"


def read(folder, target, files):
    (folder / "images").mkdir()
    for name in ("a.jpg", "b.png"):
        Image.new("RGB", (100, 50)).save(folder / "images" / name)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8-sig")
    return read_annotations(folder / target, folder / "images")


@pytest.mark.parametrize(
    ("target", "files", "photos", "crowd"),
    [
        ("a.json", {"a.json": COCO}, 2, True),
        ("xml", {"xml/a.xml": VOC}, 1, True),
        ("7.xml", {"7.xml": VOC.replace("stale", "a")}, 1, True),
        ("labels", {"labels/a.txt": YOLO, "labels/classes.txt": "cat\r\nhot dog\r\n"}, 2, False),
        (
            "data.yaml",
            {"labels/a.txt": YOLO, "notes.txt": "x", "data.yaml": "names: [no, hot dog]"},
            2,
            False,
        ),
        ("labels", {"labels/a.txt": "1 .1 .1 .5 .1 .3 .5", "data.yaml": "names:\n  1: hot dog"}, 2, False),
    ],
)
def test_every_format_gives_the_same_box(tmp_path, target, files, photos, crowd):
    first, *others = read(tmp_path, target, files)
    assert (first.file, first.width, first.height) == (tmp_path / "images/a.jpg", 100, 50)
    np.testing.assert_allclose(first.xyxy, [[10, 5, 50, 25]])
    assert (first.labels, first.crowd.tolist()) == (("hot dog",), [crowd])
    assert [(other.width, other.xyxy.shape) for other in others] == [(100, (0, 4))] * (photos - 1)


def test_coco_descriptions(tmp_path):
    assert read(tmp_path, "a.json", {"a.json": COCO})[0].phrases == (
        Phrase("hot dog", (0,)),
        Phrase("cat", ()),
    )


def test_flickr_entities(tmp_path):
    objects = f"<object><name>1</name><name>6</name>{BOX}</object>"
    objects += "<object><name>9</name><nobndbox>1</nobndbox></object>"
    files = {
        "Annotations/a.xml": f"<annotation>{objects}</annotation>",
        "Sentences/a.txt": "[/EN#1/people A cook] in [/EN#9/scene a shed] .\n"
        "[/EN#6/people/other Someone] waits .\n",
    }
    (photo,) = read(tmp_path, "", files)
    assert (photo.xyxy.tolist(), photo.labels) == ([[10, 5, 49, 24]], ("A cook",))
    assert photo.captions == ("A cook in a shed .", "Someone waits .")
    assert photo.phrases == (
        ("A cook", (0,), "people", 0),
        ("a shed", (), "scene", 0),
        ("Someone", (0,), "people/other", 1),
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": "[]"}, "no list of 'images'"),
        ({"a.json": COCO.replace("b.png", "c.png")}, "1 of 2 named files"),
        ({"a.json": COCO.replace('"id": 1', '"id": 0')}, r"images\[1\]: the id 0 is used twice"),
        (
            {"a.json": COCO.replace('"category_id": 7', '"category_id": 8')},
            r"annotations\[0\]: its category_id",
        ),
        ({"a.json": COCO.replace("40, 20", "-40, 20")}, r"annotations\[0\]: the box"),
        ({"a.json": COCO.replace("bbox", "box")}, "'bbox' is missing"),
        ({"a.xml": VOC[:-5]}, r"a\.xml: .*line 3"),
        ({"a.xml": VOC.replace("25.0", "25,0")}, r"a\.xml, object 1: bndbox/ymax is 25,0"),
        ({"a.txt": YOLO}, "need their class names"),
        ({"a.txt": YOLO, "classes.txt": "cat"}, r"a\.txt, line 1: class 1 has no name"),
        ({"a.txt": "\n0 30 15 40 20", "classes.txt": "cat"}, r"a\.txt, line 2: .*is no box"),
        ({"c.txt": YOLO, "classes.txt": "cat"}, "1 of 1 named files"),
    ],
)
def test_faults_are_named(tmp_path, files, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        read(tmp_path, next(iter(files)), files)
