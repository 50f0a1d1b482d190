import base64
import errno
import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image, ImageCms, ImageOps

from devoid.media import MediaError, Photo, files, read_photo

# `quadrants()` stored on its side with a rotation. pi-heif cannot encode, so the file is kept here.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaJtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAA"
    "ADRpbG9jAAAAAERAAAIAAQAAAAABxgABAAAAAAAAAHwAAgAAAAACQgABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAA"
    "AAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4WlwcnAAAADBaXBjbwAAAHlodmNDAQNwAAAA"
    "kAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAsQgEBA3AAAAMAkAAAAwAAAwAeoCCBh8mW"
    "6kkprm4CGgwIAAADAMgAAAMACEBiAAEAB0QBwXKwIkAAAAATY29scm5jbHgAAQANAAaAAAAAFGlzcGUAAAAAAAAAQAAAAFoAAAAQ"
    "cGl4aQAAAAADCAgIAAAACWlyb3QDAAAAGGlwbWEAAAAAAAAAAQABBYECAwSFAAAAGmlyZWYAAAAAAAAADmNkc2MAAgABAAEAAACo"
    "bWRhdAAAAHgoAa9Yn7Tk7IZipkl8Wf3/+m8//3WwiS36p1IvtyPX8HXzX/gZvgxW9fz0TrKHsHWBI1VyuutLUZ98i9/Cej/0Tz9O"
    "rEd3fH+22aYubvorfSzfmLcU6jPeS0xfV4BvcaMhYkuoZ+m8IPGc8uj7OV5gd/JjPK9al5wAAAAGRXhpZgAATU0AKgAAAAgAAQES"
    "AAMAAAABAAYAAAAAAAA="
)
COLOURS = np.array([[(220, 30, 30), (30, 200, 30)], [(30, 30, 220), (240, 240, 240)]], np.uint8)
FORMATS = ["JPEG", "PNG", "TIFF", "GIF", "WEBP", "AVIF", "BMP"]


def quadrants(width=90, height=64):
    return Image.fromarray(COLOURS).resize((width, height), Image.Resampling.NEAREST)


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def assert_quadrants(photo, size=(90, 64), tolerance=10):
    assert (photo.width, photo.height) == size
    assert photo.pixels.dtype == np.uint8
    height, width, _ = photo.pixels.shape
    centres = photo.pixels[np.ix_([height // 4, 3 * height // 4], [width // 4, 3 * width // 4])]
    np.testing.assert_allclose(centres.astype(int), COLOURS, atol=tolerance)


@pytest.mark.parametrize(
    "profile",
    [None, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"junk"],
    ids=["none", "srgb", "broken"],
)
@pytest.mark.parametrize("side", [None, 224])
def test_a_small_jpeg_has_pillows_pixels(profile, side):
    data = encoded(noise(640, 480), "JPEG", icc_profile=profile)
    np.testing.assert_array_equal(read_photo(data, side).pixels, Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("format", FORMATS)
def test_content_decides_the_format_and_side_the_size(tmp_path, format):
    path = tmp_path / "photo.JPG"
    path.write_bytes(encoded(quadrants(1400, 1000), format, speed=10))
    photo = read_photo(path, side=224)
    assert_quadrants(photo, (1400, 1000))
    assert photo.pixels.shape == (250, 350, 3)


def test_heic():
    assert_quadrants(read_photo(HEIC))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_orientation(format, orientation):
    stored, exif = quadrants(), Image.Exif()
    stored.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)  # the inverse turn
    exif[0x0112] = orientation
    data = encoded(ImageOps.exif_transpose(stored), format, exif=exif, speed=10)
    assert_quadrants(read_photo(data))
    assert_quadrants(read_photo(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_sixteen_bits(format):
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    image = Image.fromarray(grey * np.uint16(257))
    for source in (encoded(image, format), image, image.convert("I")):
        np.testing.assert_array_equal(read_photo(source).pixels, np.dstack([grey] * 3))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_without_a_profile(format):
    assert_quadrants(read_photo(encoded(quadrants().convert("CMYK"), format)))


@pytest.mark.parametrize(
    ("profile", "suffix"), [("p3", ".jpg"), ("p3", ".png"), ("cmyk", ".jpg"), ("cmyk", ".tif")]
)
def test_colour_profiles(profile, suffix):
    twin = np.full((32, 32, 3), (190, 70, 60), np.uint8)  # inside the gamut of print
    image = pyvips.Image.new_from_array(twin, interpretation="srgb")
    image = image.icc_transform(profile, input_profile="srgb", black_point_compensation=True)
    np.testing.assert_allclose(read_photo(image.write_to_buffer(suffix)).pixels.astype(int), twin, atol=5)


@pytest.mark.parametrize(
    ("mode", "format"),
    [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "WEBP"), ("RGBA", "GIF"), ("RGBA", "TIFF"), ("RGBA", "AVIF")],
)
def test_transparency_lies_on_white(mode, format):
    image = Image.new("RGBA", (32, 32))
    image.paste((0, 0, 0, 255), (0, 0, 16, 32))
    data = encoded(image.convert(mode), format)
    for source in (data, Image.open(io.BytesIO(data)), np.asarray(image)):
        np.testing.assert_allclose(read_photo(source).pixels[0, [0, -1]], [[0] * 3, [255] * 3], atol=2)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
def test_an_animation_gives_its_first_frame(format):
    data = encoded(quadrants(), format, save_all=True, append_images=[Image.new("RGB", (90, 64))])
    assert_quadrants(read_photo(data))


@pytest.mark.parametrize(
    "options", [{"bigtiff": True}, {"byteorder": ">"}, {"tile": (32, 32)}, {"compression": "zlib"}]
)
def test_kinds_of_tiff(tmp_path, options):
    for values in (np.asarray(quadrants()) * np.uint16(257), np.asarray(quadrants(), np.float32) / 255):
        tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb", **options)
        assert_quadrants(read_photo(tmp_path / "a.tif"))


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), np.int64(1), 1 / 255, 1.0])
def test_arrays(scale):
    assert_quadrants(read_photo(np.asarray(quadrants()) * scale), tolerance=0)


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((7, 8, 8)), np.zeros((0, 8)), np.full((8, 8, 3), -2.0)]
)
def test_arrays_that_are_no_picture(array):
    with pytest.raises(MediaError, match="not a picture"):
        read_photo(array)


def write_dng(path, preview):
    """A grey sensor of 900 x 640 pixels, held on its side."""
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Test"), (274, "H", 1, 6), (271, "s", 0, "Test")]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(
            np.asarray(preview),
            photometric="rgb",
            subfiletype=1,
            subifds=1,
            extratags=tags,
            rowsperstrip=preview.height,
        )
        tiff.write(np.full((900, 640), 30000, np.uint16), photometric="cfa", extratags=mosaic)


@pytest.mark.parametrize("jpeg", [False, True])
def test_raw_is_read_from_its_preview(tmp_path, jpeg):
    path, preview = tmp_path / "a.DNG", quadrants(450, 320).transpose(Image.Transpose.ROTATE_90)
    write_dng(path, preview)
    if jpeg:
        data, end = encoded(preview, "JPEG"), path.stat().st_size
        path.write_bytes(path.read_bytes() + data)
        with tifffile.TiffFile(path, mode="r+b") as tiff:
            for tag, value in {
                "Compression": 7,
                "PhotometricInterpretation": 6,
                "StripOffsets": end,
                "StripByteCounts": len(data),
            }.items():
                tiff.pages[0].tags[tag].overwrite(value)
    assert_quadrants(read_photo(path), (900, 640))


def test_raw_with_a_tiny_preview_is_developed(tmp_path):
    write_dng(tmp_path / "a.dng", quadrants())
    photo = read_photo(tmp_path / "a.dng")
    assert (photo.width, photo.height, photo.pixels.shape) == (900, 640, (320, 450, 3))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_without_its_end_marker(progressive):
    data = encoded(noise(90, 64), "JPEG", progressive=progressive)
    np.testing.assert_array_equal(read_photo(data[:-2]).pixels, read_photo(data).pixels)


@pytest.mark.parametrize("format", FORMATS)
def test_half_a_file_is_refused(format):
    data = encoded(noise(200, 200), format, speed=10)
    with pytest.raises(MediaError):
        read_photo(data[: len(data) // 2])


@pytest.mark.parametrize("name", ["a.jpg", "a.nef"])
@pytest.mark.parametrize(
    "content", [b"", b"text", b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>', b"%PDF-1.4"]
)
def test_files_that_are_no_photo(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MediaError, match=name):
        read_photo(tmp_path / name)


def test_pipes_and_missing_files(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(MediaError, match="not a regular file"):
        read_photo(tmp_path / "pipe.jpg")
    with pytest.raises(FileNotFoundError):
        read_photo(tmp_path / "gone.jpg")


@pytest.mark.parametrize("format", [*FORMATS, "HEIC", "DNG"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
@pytest.mark.parametrize("quiet", [False, True])
def test_a_failed_read_is_never_damage(tmp_path, monkeypatch, format, share, quiet):
    path = tmp_path / f"a.{format}"
    if format == "DNG":
        write_dng(path, quadrants())
    else:
        path.write_bytes(HEIC if format == "HEIC" else encoded(noise(200, 200), format, speed=10))
    data = path.read_bytes()

    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell() + size <= share * len(data):
                return super().read(size)
            if quiet:
                return b""
            raise TimeoutError(errno.ETIMEDOUT, "Connection timed out")

    monkeypatch.setattr(files, "_open_regular", lambda _: Failing(data))
    with pytest.raises(OSError, match=path.name):
        read_photo(path)


def test_damage_is_only_ever_a_media_error():
    random, refused = np.random.default_rng(0), 0
    for data in [HEIC, *(encoded(noise(24, 24), format, speed=10) for format in FORMATS)]:
        for _ in range(25):
            damaged = np.frombuffer(data, np.uint8).copy()
            damaged[random.integers(0, min(len(data), 400), 3)] = random.integers(0, 256, 3)
            try:
                assert read_photo(damaged.tobytes(), 32).pixels.shape[2] == 3
            except MediaError:
                refused += 1
    assert refused


def test_an_edited_file_is_read_afresh(tmp_path):
    for level in (10, 200):
        Image.new("L", (8, 8), level).save(tmp_path / "a.png")
        assert read_photo(tmp_path / "a.png").pixels.max() == level


def test_crop_is_in_full_size_coordinates_and_never_empty():
    photo = Photo(np.asarray(quadrants()), 900, 640)
    crop = photo.crop([450, -20, 2000, 320])
    assert (crop.width, crop.height, crop.pixels.shape) == (450, 320, (32, 45, 3))
    assert (crop.pixels == COLOURS[0, 1]).all()
    for box in np.random.default_rng(0).uniform(-500, 1500, (200, 4)):
        assert photo.crop(box).pixels.size


def test_resized_matches_pillow():
    image = noise(90, 64)
    np.testing.assert_array_equal(read_photo(image).resized(30, 40, 3), image.resize((30, 40), 3))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("side", [None, 200])
def test_pillows_own_pixel_limit_changes_nothing(progressive, side, monkeypatch):
    exif = Image.Exif()
    exif[274] = 6
    data = encoded(noise(1500, 1000), "JPEG", progressive=progressive, exif=exif)
    expected = read_photo(data, side)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 700_000)
    found = read_photo(data, side)
    assert (found.width, found.height, Image.MAX_IMAGE_PIXELS) == (1000, 1500, 700_000)
    np.testing.assert_array_equal(found.pixels, expected.pixels)


def jpeg_claiming(width, height, **options):
    data = encoded(quadrants(), "JPEG", **options)
    return data.replace(struct.pack(">HH", 64, 90), struct.pack(">HH", height, width), 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_limits_hold_under_a_memory_and_time_cap(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 2, 0, 0, 0)
    png = encoded(quadrants(), "PNG")
    (tmp_path / "0.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    (tmp_path / "1.jpg").write_bytes(jpeg_claiming(60_000, 60_000))
    (tmp_path / "2.jpg").write_bytes(jpeg_claiming(17_000, 17_000, progressive=True, subsampling=0))
    pyvips.Image.black(16_320, 12_240).jpegsave(str(tmp_path / "3.jpg"))
    pyvips.Image.black(790, 36_861, bands=3).jpegsave(str(tmp_path / "4.jpg"))
    script = """
import pathlib, resource, sys
from concurrent.futures import ThreadPoolExecutor
from devoid.media import MediaError, read_photo
assert not {"PIL", "pyvips", "av", "rawpy"} & set(sys.modules)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
def read(path):
    try:
        photo = read_photo(path, 768)
        return photo.width, photo.height
    except MediaError as error:
        return "past the limit" in str(error) and path.name in str(error)
print(list(ThreadPoolExecutor(2).map(read, sorted(pathlib.Path().iterdir()))))
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True, env=environment)
    results, kilobytes = output.splitlines()
    assert results == "[True, True, True, (16320, 12240), (790, 36861)]"
    assert int(kilobytes) < 500_000
