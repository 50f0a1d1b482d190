import errno
import os

import pytest

from devoid.media.scanning import excluded, scan


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"abc")


def listed(folder, exclude=()):
    return {os.fsdecode(path) for path in scan(folder, exclude).files}


def test_photos_videos_and_other_files(tmp_path):
    media = {"a.JPG", "b/c.jfif", "b/d.heic", "e.MOV", "f.jpg/g.png", '\udceb "<b>\n.webp'}
    make(tmp_path, *media, "x.txt", "b/y.TXT", "jpg", "z.xmp")
    make(tmp_path, "._a.jpg", ".git/a.jpg", "b/@eaDir/a.jpg", "#recycle/a.jpg", "$RECYCLE.BIN/a.jpg")
    found = scan(tmp_path)
    assert listed(tmp_path) == media
    assert found.files[b"a.JPG"][:2] == (3, (tmp_path / "a.JPG").stat().st_mtime_ns)
    assert (found.other, found.problems) == ({".txt": 2, "": 1, ".xmp": 1}, {})


def test_raw_is_listed_once_beside_its_twin(tmp_path):
    make(tmp_path, "a.CR2", "a.jpg", "b.nef", "c/b.jpg", "d.dng")
    (tmp_path / "d.jpg").touch()
    assert listed(tmp_path) == {"a.jpg", "b.nef", "c/b.jpg", "d.dng", "d.jpg"}


def test_links(tmp_path):
    make(tmp_path, "root/z/real.jpg", "neighbour.jpg", "far/album/b.jpg", "far/c.jpg", "far/unlinked.jpg")
    links = {
        "root/a.jpg": "z/real.jpg", "root/alias": "z", "root/up": "..", "root/z/back": "..",
        "root/album": "../far/album", "root/album2": "../far/album", "far/album/up": "..",
        "root/b.jpg": "../far/album/b.jpg", "root/c.jpg": "../far/c.jpg", "root/c2.jpg": "../far/c.jpg",
        "root/dangling.jpg": "gone", "root/loop": "loop",
    }  # fmt: skip
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    os.mkfifo(tmp_path / "root/pipe.jpg")
    assert listed(tmp_path / "root") == {"z/real.jpg", "album/b.jpg", "c.jpg"}
    assert set(scan(tmp_path / "root").problems) == {b"dangling.jpg", b"loop", b"pipe.jpg"}


def test_an_unreadable_subfolder_is_named(tmp_path, monkeypatch):
    make(tmp_path, "a.jpg", "locked/b.jpg", "z/c.jpg")
    scandir = os.scandir

    def guarded(path):  # permissions do not bind root
        if path.endswith(b"/locked/"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        found = scan(tmp_path)
    assert (set(found.files), found.problems) == ({b"a.jpg", b"z/c.jpg"}, {b"locked": "Permission denied"})


def test_a_missing_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone: cannot read"):
        scan(tmp_path / "gone")


FILES = {"a.jpg", "b.PNG", "raw/c.jpg", "x/raw/d.jpg", "x/e.png", "[old]/f.jpg"}


@pytest.mark.parametrize(
    ("glob", "left_out"),
    [
        ("*.png", {"b.PNG", "x/e.png"}),
        ("**/*.png", {"b.PNG", "x/e.png"}),
        ("d.jpg", {"x/raw/d.jpg"}),
        ("raw", {"raw/c.jpg", "x/raw/d.jpg"}),
        ("raw/", {"raw/c.jpg", "x/raw/d.jpg"}),
        ("raw/*", {"raw/c.jpg", "x/raw/d.jpg"}),
        ("**/raw/**", {"raw/c.jpg", "x/raw/d.jpg"}),
        ("*/raw/*", {"raw/c.jpg", "x/raw/d.jpg"}),
        ("./raw", {"raw/c.jpg"}),
        ("x/raw", {"x/raw/d.jpg"}),
        ("[old]", {"[old]/f.jpg"}),
        ("a.jpg/", set()),
        ("ra", set()),
        ("", set()),
    ],
)
def test_exclude(tmp_path, glob, left_out):
    make(tmp_path, *FILES)
    assert listed(tmp_path, [glob]) == FILES - left_out
    assert {name for name in FILES if excluded(name.encode(), [glob])} == left_out


def test_exclude_by_full_path_also_through_links(tmp_path):
    make(tmp_path, "a.jpg", "private/b.jpg")
    (tmp_path / "link.jpg").symlink_to("private/b.jpg")
    (tmp_path / "alias").symlink_to("private")
    assert listed(tmp_path, [str(tmp_path / "private")]) == {"a.jpg"}
