import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter

import devoid
from devoid.query import QueryError

PEOPLE = {"astronaut.png", "camera.png"}


def names(matches):
    return [match.path.name for match in matches]


@pytest.fixture
def folder(samples, tmp_path):
    return shutil.copytree(samples, tmp_path / "photos")


@pytest.fixture
def copy(open_library, folder):
    library = open_library(folder)
    library.update()
    return library


def test_only_plausible_photos_are_listed(library):
    (match,) = library.search("a cat")
    assert match.path.name == "chelsea.png"
    assert match.reasons["cat"] > 0.9
    assert library.search("a giraffe") == []
    assert len(library.search("a giraffe", cutoff=False)) == len(library.paths)


def test_a_query_that_is_only_a_negation(library):
    assert set(names(library.search("no people"))) == {path.name for path in library.paths} - PEOPLE


def test_logic_leaves_out_what_plain_puts_first(library):
    assert names(library.search("a person without a camera", 1, "plain")) == ["camera.png"]
    assert names(library.search("a person without a camera")) == ["astronaut.png"]


def test_styles_are_excluded(copy, folder):
    cat = Image.open(folder / "chelsea.png")
    cat.filter(ImageFilter.GaussianBlur(5)).save(folder / "soft.png")
    cat.convert("L").save(folder / "grey.png")
    copy.update()
    assert set(names(copy.search("a cat, not blurry"))) == {"chelsea.png", "grey.png"}
    assert set(names(copy.search("a cat, not black and white"))) == {"chelsea.png", "soft.png"}


def test_correct_changes_only_negated_texts(library):
    plain, correct = (library.score(["a cat", "a cat and no dog"], method) for method in ("plain", "correct"))
    assert (plain[0] == correct[0]).all()
    assert not np.allclose(plain[1], correct[1])


def test_a_negation_past_the_token_limit_still_counts(library):
    text = "a person in " + "a very very plain and " * 30 + "quiet place, no camera"
    camera = library.paths.index(library.path / "camera.png")
    for method in ("logic", "plain"):
        with_it, without = library.score([text, text.removesuffix(", no camera")], method)[:, camera]
        assert with_it != without
    assert library.score([text])[0, camera] < library.score([text.removesuffix(", no camera")])[0, camera] - 1


def test_a_score_depends_on_that_photo_and_text_alone(library, open_library, samples, tmp_path):
    shutil.copy(samples / "astronaut.png", tmp_path)
    alone = open_library(tmp_path)
    alone.update()
    together = library.score(["a cup", "a woman not wearing a hat", "no cat"])[1, 0]
    assert alone.score(["a woman not wearing a hat"])[0, 0] == pytest.approx(together, abs=1e-4)


def test_an_example_photo_with_an_exclusion(library, samples):
    assert names(library.search(like=samples / "camera.png", top=1)) == ["camera.png"]
    assert not PEOPLE & set(names(library.search("without people", like=samples / "camera.png")))


def test_a_closer_look_keeps_the_best(library):
    text = "a man not wearing a hat"
    (stored,), (closer,) = (library.search(text, 1, refine=refine) for refine in (False, True))
    found = devoid.Detector().detect(closer.path, text)
    assert closer.reasons == pytest.approx(found.reasons[0], abs=1e-5)
    assert closer.reasons["wearing hat"] != stored.reasons["wearing hat"]
    assert library.detect(text, top=1, refine=True)[closer.path].confidence == pytest.approx(found.confidence)


def test_boxes_from_the_index(library):
    ((path, found),) = library.detect("cat").items()
    assert path.name == "chelsea.png"
    assert (found.xyxy[0, 2:] - found.xyxy[0, :2] > 200).all()


def test_a_clip_has_a_best_moment_and_no_x_holds_throughout(open_library, clip, tmp_path):
    clip("coffee.png", "coffee.png", "coffee.png", "chelsea.png")
    library = open_library(tmp_path)
    library.update()
    assert library.search("a cat")[0].time == library.search("a cat", method="plain")[0].time == 3
    assert library.detect("cat")[tmp_path / "clip.mp4"].time == 3
    assert names(library.search("a cup, no dog")) == ["clip.mp4"]
    assert library.search("a cup, no cat") == []


def test_copies_moves_and_subfolders_cost_nothing(open_library, folder):
    library = open_library(folder)
    report = library.update()
    assert (report.added, report.reused) == (0, 6)
    (folder / "pets").mkdir()
    (folder / "chelsea.png").rename(folder / "pets" / "cat.png")
    report = library.update()
    assert (report.added, report.reused, report.unchanged, report.removed) == (0, 1, 5, 1)
    assert names(open_library(folder / "pets").search("a cat")) == ["cat.png"]
    assert library.update().unchanged == library.update().unchanged == 6


def test_edited_and_deleted_photos(copy, folder):
    Image.open(folder / "chelsea.png").rotate(5).save(folder / "coffee.png")
    (folder / "chelsea.png").unlink()
    assert copy.search("a cat") == []  # even before an update
    assert copy.waiting() == 1
    report = copy.update()
    assert (report.added, report.removed) == (1, 1)
    assert names(copy.search("a cat")) == ["coffee.png"]
    assert (copy.status().gone, copy.prune(), copy.status().gone) == (1, 1, 0)


def test_a_bad_file_is_named_once_and_tried_again_when_it_changes(copy, folder, samples):
    (folder / "b.jpg").write_text("words")
    (folder / "c.jpg").touch()
    (folder / "notes.txt").touch()
    report = copy.update()
    assert ({path.name for path in report.skipped}, report.other) == ({"b.jpg", "c.jpg"}, {".txt": 1})
    assert not copy.update().skipped
    assert len(copy.status().skipped) == 2
    assert names(copy.search("a cat")) == ["chelsea.png"]
    shutil.copy(samples / "rocket.jpg", folder / "b.jpg")
    assert copy.update().reused == 1


def test_a_failed_read_is_tried_again(copy, folder, monkeypatch):
    Image.new("RGB", (32, 32)).save(folder / "new.png")
    with monkeypatch.context() as patch:

        def time_out(*_):
            raise TimeoutError(110, "Connection timed out")

        patch.setattr("devoid.index.records.read_photo", time_out)
        assert list(copy.update().skipped.values()) == ["Connection timed out"]
    assert copy.update().added == 1


@pytest.mark.parametrize("leaves_a_folder", [True, False])
def test_nothing_is_forgotten_while_the_drive_is_away(copy, open_library, folder, leaves_a_folder):
    away = folder.rename(folder.with_name("away"))
    if leaves_a_folder:
        folder.mkdir()
    library = open_library(folder)
    assert library.update().away
    assert [match.away for match in library.search("a cat")] == [True]
    with pytest.raises(ValueError, match="--force"):
        library.prune()
    away.replace(folder)
    assert library.update().unchanged == 6
    shutil.rmtree(folder)
    assert library.prune(force=True) == 6


def test_exclusions_are_remembered_and_reach_enclosing_folders(copy, open_library, folder):
    open_library(folder, exclude=["chel*"]).remember_exclusions()
    parent = open_library(folder.parent)
    parent.update()
    assert len(copy.paths) == len(parent.paths) == 5
    assert open_library(folder, exclude=[]).update().unchanged == 6


def test_a_name_that_is_not_utf_8(copy, folder):
    odd = folder / os.fsdecode(b"zo\xeb <b>\n'.png")
    (folder / "chelsea.png").rename(odd)
    copy.update()
    assert copy.search("a cat")[0].path == odd


def test_fast_first_and_regions_later(open_library, samples, tmp_path):
    Image.open(samples / "chelsea.png").rotate(3).save(tmp_path / "cat.png")
    library = open_library(tmp_path)
    assert library.update(fast=True).added == 1
    assert names(library.search("a cat that is not black, no dog")) == ["cat.png"]
    with pytest.raises(ValueError, match="without regions"):
        library.detect("cat")
    assert library.update().added == library.status().with_regions == 1


def test_mistakes_are_named(library, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such folder"):
        devoid.Library(tmp_path / "missing")
    with pytest.raises(ValueError, match="no photos are indexed"):
        devoid.Library(tmp_path).search("a cat")
    with pytest.raises(QueryError):
        library.search(" ")
    with pytest.raises(ValueError, match="method"):
        library.search("a cat", method="magic")
    with pytest.raises(ValueError, match="prior"):
        library.score(["a cat"], prior=1)
