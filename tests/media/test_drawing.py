import io

import numpy as np
import pytest
from PIL import Image

from devoid.media import Photo, contact_sheet, draw_boxes, draw_letters, jpeg_bytes, read_photo, save_picture

RED, BLUE = (255, 0, 0), (0, 0, 255)
PHOTO = Photo(np.full((300, 400, 3), 90, np.uint8), 4000, 3000)


def where(image, colour):
    return (np.asarray(image) == colour).all(2)


def test_boxes_are_in_full_size_coordinates():
    rows, columns = where(draw_boxes(PHOTO, [[1000, 500, 2000, 2500]], colours=[RED]), RED).nonzero()
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (100, 50, 200, 250)
    assert (PHOTO.pixels == 90).all()


def test_labels_avoid_each_other():
    box = [1000, 1000, 3000, 2000]
    image = draw_boxes(PHOTO, [box, box], ["first", "second"], [RED, BLUE])
    assert where(image, RED)[:100].any()
    assert not where(image, BLUE)[:100].any()
    assert where(image, BLUE)[103:120].sum() > 300


def test_odd_boxes_and_labels_stay_in_the_picture():
    boxes = [[3990, 0, 9000, 5], [900, 900, 100, 100], [np.nan, 0, 5, 5]]
    image = draw_boxes(PHOTO, boxes, ["long " * 500, "a\nb\udceb", ""], [RED, BLUE, BLUE])
    assert image.size == (400, 300)
    assert where(image, RED).sum() > 2000
    assert (np.asarray(draw_boxes(PHOTO, [], [])) == 90).all()
    with pytest.raises(ValueError, match="one label"):
        draw_boxes(PHOTO, boxes, ["one"])


def test_a_letter_is_outside_its_box_except_at_the_edge():
    assert where(draw_letters(PHOTO, [[1000, 1000, 2000, 2000]], "A"), RED)[80:98, 100:120].mean() > 0.5
    assert where(draw_letters(PHOTO, [[0, 0, 2000, 2000]], "A"), RED)[3:20, 3:18].mean() > 0.4


def test_contact_sheet_shows_every_photo():
    photos = [read_photo(Image.new("RGB", (30, 20), RED)), Image.new("RGB", (1, 5000), BLUE)]
    sheet = contact_sheet(photos, ["a", "word " * 100])
    assert where(sheet, RED).any() and where(sheet, BLUE).any()


def test_jpeg_bytes_carry_no_metadata():
    image = Image.new("RGB", (400, 200))
    image.info["comment"] = b"private"
    image.getexif().update({0x0112: 6, 0x010F: "private"})
    data = jpeg_bytes(image, side=100)
    assert b"private" not in data
    assert Image.open(io.BytesIO(data)).size == (50, 100)


@pytest.mark.parametrize("name", ["a.jpg", "a.PNG", "a.webp"])
def test_saved_pictures_are_marked_and_replace_no_original(tmp_path, name):
    for _ in range(2):
        save_picture(PHOTO.image(), tmp_path / "out" / name)
    assert read_photo(tmp_path / "out" / name).marked
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]

    PHOTO.image().save(original := tmp_path / name)
    before = original.read_bytes()
    with pytest.raises(FileExistsError):
        save_picture(PHOTO.image(), original)
    assert original.read_bytes() == before
    assert not read_photo(original).marked
