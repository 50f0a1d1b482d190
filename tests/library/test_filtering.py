import shutil
import threading

from devoid.index import updating


def test_every_file_gets_one_verdict(open_library, samples, tmp_path):
    folder = shutil.copytree(samples, tmp_path / "photos")
    (folder / "broken.jpg").write_text("no photo")
    (folder / "link.jpg").symlink_to("nowhere")
    for _ in range(2):  # an update names a broken file only once
        found = list(open_library(folder).filter("no cats"))
        assert sorted(each.path for each in found) == sorted(folder.iterdir())
    by_name = {each.path.stem: each for each in found}
    assert [by_name[n].verdict for n in ("chelsea", "rocket", "broken", "link")] == [
        "drop",
        "keep",
        "error",
        "error",
    ]
    assert by_name["chelsea"].reasons["cats"] > 0.5
    assert by_name["chelsea"].score < by_name["rocket"].score
    assert "broken.jpg" not in [
        each.path.name for each in open_library(folder, exclude="b*").filter("no cats")
    ]


def test_an_edited_photo_is_judged_anew(open_library, samples, tmp_path):
    for name, verdict in [("rocket.jpg", "keep"), ("chelsea.png", "drop")]:
        shutil.copy(samples / name, tmp_path / "a.jpg")
        assert [each.verdict for each in open_library(tmp_path).filter("no cats")] == [verdict]


def test_verdicts_come_during_indexing_and_closing_stops_it(open_library, samples, tmp_path, monkeypatch):
    for number in range(200):
        shutil.copy(samples / "rocket.jpg", tmp_path / f"{number:03}.jpg")
    examine, go = updating.examine, threading.Event()

    def slowly(path, *args):
        assert path.stem == "000" or go.wait(30)
        return examine(path, *args)

    monkeypatch.setattr(updating, "examine", slowly)
    library = open_library(tmp_path)
    stream = library.filter("no cats")
    assert next(stream).path.name == "000.jpg"
    threading.Timer(0.2, go.set).start()
    stream.close()
    assert len(library.paths) == 2


def test_a_fast_index_keeps_nothing(open_library, samples, tmp_path):
    (tmp_path / "a.jpg").write_bytes((samples / "rocket.jpg").read_bytes() + b"new")
    library = open_library(tmp_path)
    assert [each.verdict for each in library.filter("no cats", fast=True)] == ["unsure"]
    assert [each.verdict for each in library.filter("no cats")] == ["keep"]
