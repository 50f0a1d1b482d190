import json
from pathlib import Path

import pytest

from devoid.evaluation.captions import first_only, negated_only, read_captions

PHOTOS = {Path("a.jpg"): ["a red door", "a door with no handle"], Path("b.jpg"): ["a hill"]}
PAIRS = [(file.name, text) for file, texts in PHOTOS.items() for text in texts]
COCO = {
    "images": [{"id": name, "file_name": name} for name in ("a.jpg", "b.jpg")],
    "annotations": [{"image_id": name, "caption": text} for name, text in PAIRS],
}
KARPATHY = {
    "images": [{"filename": f.name, "sentences": [{"raw": t} for t in ts]} for f, ts in PHOTOS.items()]
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "lists.csv",
            "captions,filepath\n" + "".join(f'"{texts}",{file}\n' for file, texts in PHOTOS.items()),
        ),
        ("rows.csv", "\ufeffImage;Caption\r\n" + "".join(f"{name};{text}\r\n\r\n" for name, text in PAIRS)),
        ("bars.csv", "image_name| comment_number| comment\n" + "".join(f"{n}| 0| {t}\n" for n, t in PAIRS)),
        ("results.token", "".join(f"{name}#0\t{text}\n" for name, text in PAIRS)),
        ("coco.json", json.dumps(COCO)),
        ("karpathy.json", json.dumps(KARPATHY)),
    ],
)
def test_every_format_gives_the_same_captions(written, name, text):
    assert read_captions(written(name, text), None) == PHOTOS


def test_subsets():
    assert first_only(PHOTOS) == {Path("a.jpg"): ["a red door"], Path("b.jpg"): ["a hill"]}
    assert negated_only(PHOTOS) == {Path("a.jpg"): ["a door with no handle"]}


def test_a_missing_photo_stops_the_run(listed, written):
    with pytest.raises(FileNotFoundError, match="1 of 2 named files"):
        read_captions(written("coco.json", json.dumps(COCO)), listed("a.jpg").paths[0].parent)
