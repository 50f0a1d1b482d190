"""Nothing is left out silently."""

import os
import unicodedata
from types import SimpleNamespace

import pytest

from devoid.media import scan, scanning


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("-")
    return folder


def test_each_cause_is_counted_and_said(tmp_path):
    names = "a.jpg", "a.nef", ".b.jpg.icloud", "c.heic.nextcloud", "d.svg", "e.ts", "f.png", "old/g.jpg"
    found = scan(make(tmp_path, *names), ["*.png", "old"])
    assert list(found.files) == [b"a.jpg"]
    said = str(found.left_out)
    for part in (
        "2 files only in the cloud",
        "1 file and 1 folder excluded by *.png, old",
        "1 RAW",
        "1 .svg",
        "1 .ts",
    ):
        assert part in said
    assert not str(scan(make(tmp_path / "clean", "a.jpg")).left_out)


@pytest.mark.parametrize("marks", [{"st_flags": 0x40000000}, {"st_file_attributes": 0x400020}])
def test_a_placeholder_of_macos_or_windows_is_not_listed(marks, tmp_path, monkeypatch):
    real = scanning.is_placeholder
    monkeypatch.setattr(scanning, "_HAS_PLACEHOLDERS", True)
    monkeypatch.setattr(
        scanning, "is_placeholder", lambda s: real(SimpleNamespace(**marks) if s.st_size > 1 else s)
    )
    (make(tmp_path, "a.jpg") / "b.jpg").write_text("in the cloud")
    found = scan(tmp_path)
    assert (list(found.files), found.left_out.in_the_cloud) == ([b"a.jpg"], 1)


@pytest.mark.parametrize(
    ("library", "kept"), [("Photos.photoslibrary", "originals"), ("Old.aplibrary", "Masters")]
)
def test_a_photo_programs_previews_are_not_photos(library, kept, tmp_path):
    make(tmp_path / library, f"{kept}/0/a.jpg", "resources/derivatives/0/a_1.jpg", "Thumbnails/a.jpg")
    for folder in (tmp_path, tmp_path / library):
        assert [path.parts[-3] for path in scan(folder).paths(folder)] == [kept]


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_exclusion_holds_however_accents_are_stored(stored, typed, tmp_path):
    make(tmp_path, os.path.join(unicodedata.normalize(stored, "privé"), "a.jpg"))  # noqa: PTH118
    assert not scan(tmp_path, [unicodedata.normalize(typed, "privé")]).files
