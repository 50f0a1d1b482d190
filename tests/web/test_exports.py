import csv
import io
import os
import shutil
import sys

import pytest


def export(client, format, **params):
    response = client.get("/api/export", params={"format": format, **params})
    assert response.headers["content-disposition"].startswith("attachment"), response.text
    return response


def test_each_format_holds_the_listed_photos(client, library):
    text = "a person and no cat"
    matches = library.search(text, 100)
    paths = [str(match.path) for match in matches]
    assert len(paths) > 1 and export(client, "paths", q=text).text.splitlines() == paths
    rows = list(csv.DictReader(io.StringIO(export(client, "csv", q=text).text)))
    assert [row["path"] for row in rows] == paths
    assert float(rows[0]["p(cat)"]) == pytest.approx(matches[0].reasons["cat"], abs=1e-4)
    coco = export(client, "coco", q=text).json()
    assert [image["file_name"] for image in coco["images"]] == [match.path.name for match in matches]
    assert coco["annotations"] and [category["name"] for category in coco["categories"]] == [text]


def test_objects_are_exported_with_their_boxes(client):
    asked = {"q": "a person", "top": 1}
    x0, y0, x1, y1 = client.ask("objects", **asked)["items"][0]["boxes"][0]["xyxy"]
    (row,) = csv.DictReader(io.StringIO(export(client, "csv", view="objects", **asked).text))
    assert [float(row[name]) for name in ("x0", "y0", "x1", "y1")] == pytest.approx([x0, y0, x1, y1], abs=0.1)
    (box,) = export(client, "coco", view="objects", **asked).json()["annotations"]
    assert box["bbox"] == pytest.approx([x0, y0, x1 - x0, y1 - y0], abs=0.1)


def test_coco_without_a_subject_or_without_results_has_no_boxes(client):
    coco = export(client, "coco", q="not blurry", all=True, top=2).json()
    assert (len(coco["images"]), coco["annotations"]) == (2, [])
    assert export(client, "coco", q="a giraffe", view="objects").json()["images"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse these names")
def test_odd_names_stay_one_line_each(serve, open_library, samples, tmp_path):
    for name in (b"caf\xe9.png", b"two\nlines.png"):
        shutil.copyfile(samples / "coffee.png", tmp_path / os.fsdecode(name))
    client = serve(open_library(tmp_path))
    assert [item["name"] for item in client.ask("search")["items"]] == ["caf\\xe9.png", "two\\nlines.png"]
    lines = export(client, "paths").content.splitlines()
    assert lines == [bytes(tmp_path) + name for name in (b"/caf\xe9.png", b"/two\\nlines.png")]
    assert len(export(client, "coco", q="a cup").json()["images"]) == 2
