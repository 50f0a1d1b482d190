import json

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from devoid.media.facts import read_facts
from devoid.media.video import read_tags

SYDNEY = {1: "S", 2: (33.0, 52.0, 0.0), 3: "E", 4: (151.0, 12.0, 0.0)}


def save(path, taken=None, position=None, **tags):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if position:
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(position)
    Image.new("RGB", (8, 8)).save(path, exif=exif)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_exif(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", "2019:07:14 10:00:00", SYDNEY, Make="Canon", Model="Canon EOS 40D")
    facts = read_facts(path)
    assert facts == read_facts(path.read_bytes())
    assert "Australia" in facts.pop("places")
    assert facts == {"taken": "2019-07-14T10:00:00", "camera": "Canon EOS 40D", "southern": True}


def test_unset_and_misleading_tags_are_no_facts(tmp_path):
    no_fix = {1: "N", 2: (0.0, 0.0, 0.0), 3: "E", 4: (0.0, 0.0, 0.0)}
    assert (
        read_facts(save(tmp_path / "a.jpg", "0000:00:00 00:00:00", no_fix, DateTime="2021:01:01 00:00:00"))
        == {}
    )


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("x" * 36 + ".jpg", "x" * 36 + ".jpg.suppl.json"),
    ],
)
def test_takeout_sidecars(tmp_path, photo, sidecar):
    data = {"photoTakenTime": {"timestamp": "1563098400"}, "geoData": {"latitude": 43.47, "longitude": 11.88}}
    (tmp_path / sidecar).write_text(json.dumps(data))
    facts = read_facts(save(tmp_path / photo))
    assert facts["taken"].startswith("2019-07-14") and {"Arezzo", "Tuscany", "Italy"} <= set(facts["places"])


@pytest.mark.parametrize("text", ["", "[]", '{"photoTakenTime": 3}'])
def test_a_broken_sidecar_counts_as_none(tmp_path, text):
    (tmp_path / "a.jpg.json").write_text(text)
    assert read_facts(save(tmp_path / "a.jpg")) == {}


def test_video_tags(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as video:
        video.metadata.update(creation_time="2020-05-06T07:08:09Z", location="+48.8584+002.2945/")
        stream = video.add_stream("mpeg4", rate=1, width=32, height=32)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        video.mux(stream.encode())
    facts = read_facts(tmp_path / "a.mp4")
    assert facts["taken"] == "2020-05-06T07:08:09" and {"Paris", "France"} <= set(facts["places"])


def test_a_video_tag_that_is_not_utf8(tmp_path):
    with av.open(path := tmp_path / "a.mkv", "w") as video:
        video.metadata.update(creation_time="2020-05-06T07:08:09Z", title="cafX")
        stream = video.add_stream("mpeg4", rate=1, width=32, height=32)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        video.mux(stream.encode())
    path.write_bytes(path.read_bytes().replace(b"cafX", "café".encode("latin-1")))
    assert read_tags(path)["title"] == "caf?"
    assert read_facts(path)["taken"] == "2020-05-06T07:08:09"
