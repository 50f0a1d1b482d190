import pytest
import staged
from staged import Seen, frame

CAT, EDITED = (
    frame(Seen("cat", looks=f"a ginger cat on a sofa by the window {more}")) for more in ("", "bright")
)
OTHER = frame(Seen("cat", looks="black cat outdoors"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("a.jpg", f"a{mark}.jpg") for mark in ("-edited", "-bearbeitet", "-編集済み", " copy 2", ".MP")),
        ("Kopie von a.jpg", "a.jpg"),
        ("IMG_0001.HEIC", "IMG_E0001.JPG"),
        ("IMG_0001.HEIC", "IMG_0001.JPG"),
        ("PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"),
    ],
)
def test_an_edit_is_the_same_shot_in_any_language(tmp_path, one, other):
    library = staged.library(tmp_path, {one: [CAT], other: [EDITED]})
    (match,) = library.search("a cat")
    assert {match.path.name, *(path.name for path in match.copies)} == {one, other}
    assert len(library.search("a cat", copies=True)) == len(list(library.filter("a cat"))) == 2


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": [CAT], "a-edited.jpg": [OTHER]},
        {"IMG_1.jpg": [CAT], "IMG_12.jpg": [CAT]},
        {"a.jpg": [CAT], "a.mov": [CAT] * 9},
    ],
)
def test_a_name_or_a_likeness_alone_makes_no_shot(tmp_path, files):
    assert len(staged.library(tmp_path, files).search("a cat")) == 2


def test_a_live_photo_is_its_still(tmp_path):
    (match,) = staged.library(tmp_path, {"a.HEIC": [EDITED], "a.MOV": [CAT, CAT]}).search("a cat")
    assert (match.path.name, [path.name for path in match.copies]) == ("a.HEIC", ["a.MOV"])


def test_the_same_bytes_in_two_albums(open_library, samples, tmp_path):
    for name in ("2019/cat.png", "best/first.png"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes((samples / "chelsea.png").read_bytes())
    library = open_library(tmp_path)
    library.update()
    assert [(m.path.name, m.copies) for m in library.search("a cat")] == [
        ("cat.png", (tmp_path / "best/first.png",))
    ]
    (tmp_path / "2019/cat.png").unlink()
    assert [(m.path.name, m.copies) for m in library.search("a cat")] == [("first.png", ())]
