"""Pixels are right, or the file is refused by name."""

import io
import struct
import zlib

import av
import numpy as np
import pillow_jxl  # noqa: F401
import pytest
import tifffile
from heic import heic
from PIL import Image

from devoid.media import PHOTO_SUFFIXES, MediaError, is_clip, read_frame, read_frames, read_photo

RED = 220, 30, 30
PICTURE = np.zeros((64, 96, 3), np.uint8) + np.uint8(RED)
PICTURE[:32, :48] = 20, 40, 200


def assert_right(photo, expected=PICTURE, within=6):
    assert photo.pixels.shape == expected.shape
    assert np.abs(photo.pixels.astype(int) - expected).mean() < within


def saved(pixels, format, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "suffix", [".jxl", ".jp2", ".j2k", ".ppm", ".tga", ".qoi", ".pcx", ".dds", ".sgi", ".dib"]
)
def test_what_pillow_writes(suffix, tmp_path):
    Image.fromarray(PICTURE).save(path := tmp_path / f"a{suffix}")
    assert suffix in PHOTO_SUFFIXES
    assert_right(read_photo(path))


@pytest.mark.parametrize(
    ("codec", "format"), [("exr", "gbrpf32le"), ("hdr", "gbrpf32le"), ("dpx", "gbrp10le")]
)
def test_what_ffmpeg_writes(codec, format):
    light = PICTURE / 255 if codec == "dpx" else (PICTURE / 255) ** 2.2
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 96, 64, format
    (packet,) = encoder.encode(av.VideoFrame.from_ndarray((65535 * light).astype("u2"), "rgb48le"))
    assert_right(read_photo(bytes(packet)))


@pytest.mark.parametrize("depth", [8, 16])
def test_photoshop_with_a_saved_mask(depth):
    planes = np.dstack([PICTURE, np.zeros((64, 96), np.uint8)]).transpose(2, 0, 1)
    data = planes.tobytes() if depth == 8 else (planes * np.uint16(257)).astype(">u2").tobytes()
    assert_right(read_photo(struct.pack(">4sH6xHIIHH14x", b"8BPS", 1, 4, 64, 96, depth, 3) + data))


def test_a_huge_jpeg_xl_is_refused_from_its_header():
    header = 3 << 1 | (49_999 << 3) | 1 << 33  # a square of 50,000
    with pytest.raises(MediaError, match="50000 x 50000"):
        read_photo(b"\xff\x0a" + header.to_bytes(12, "little"))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("extra", [["unspecified"], ["unspecified"] * 2, ["unassalpha", "unspecified"]])
def test_a_tiff_channel_is_transparency_only_if_it_says_so(dtype, grey, extra):
    colours = PICTURE[..., :1] if grey else PICTURE
    channels = np.dstack([colours, *(np.full((64, 96), 255 * (kind == "unassalpha")) for kind in extra)])
    scale = {"u1": 1, "u2": 257, "f4": 1 / 255}[dtype]
    kind = "minisblack" if grey else "rgb"
    values = (channels * scale).astype(dtype)
    tifffile.imwrite(
        file := io.BytesIO(), values, photometric=kind, planarconfig="contig", extrasamples=extra
    )
    assert_right(read_photo(file.getvalue()), np.broadcast_to(colours, PICTURE.shape))


@pytest.mark.parametrize("format", ["gray", "gray10le", "gray12le", "yuv420p10le", "yuv444p12le"])
def test_heic_of_any_depth(format):
    ramp = np.broadcast_to(np.arange(0, 256, 2, dtype=np.uint8)[:, None], (64, 128, 3)).copy()
    assert_right(read_photo(heic([ramp], format)), ramp)


@pytest.mark.parametrize(("turns", "orientation"), [(None, 6), (3, 6), (3, 1)])
def test_heic_is_turned_once(turns, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    assert_right(read_photo(heic([np.rot90(PICTURE).copy()], exif=exif.tobytes(), turns=turns)))


def in_hdr(colour, transfer):
    """An sRGB colour in BT.2020, where white is 203 nits."""
    to_wide = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    light = np.dot(to_wide, (np.array(colour) / 255) ** 2.2) * 203
    if transfer == 16:
        power = (light / 10_000) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84
    else:
        scene = light / 1000 * (np.dot([0.2627, 0.678, 0.0593], light) / 1000) ** (-0.2 / 1.2)
        signal = np.where(
            scene < 1 / 12, np.sqrt(3 * scene), 0.1788 * np.log(np.abs(12 * scene - 0.2847)) + 0.5599
        )
    return np.full((64, 64, 3), np.round(255 * signal), np.uint8)


@pytest.mark.parametrize("transfer", [16, 18])
@pytest.mark.parametrize("colour", [RED, (128, 128, 128), (60, 170, 80)])
def test_hdr_is_mapped_to_srgb(transfer, colour, tmp_path):
    pixels, chunk = in_hdr(colour, transfer), b"cICP" + bytes([9, transfer, 0, 1])
    png = saved(pixels, "PNG")
    png = png[:33] + struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 1, width=64, height=64, pix_fmt="gbrp10le")
        frame = av.VideoFrame.from_ndarray(pixels).reformat(format="gbrp10le")
        stream.codec_context.color_primaries, stream.codec_context.color_trc = 9, transfer
        container.mux([*stream.encode(frame), *stream.encode()])
    stills = png, heic([pixels], "yuv420p10le", signal=(9, transfer))
    for photo in (*map(read_photo, stills), read_frame(tmp_path / "a.mkv", 0)):
        assert np.abs(photo.pixels[32, 32].astype(int) - colour).max() <= 35


@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIC"])
def test_every_page_and_frame_is_read(format, tmp_path):
    pages = [np.full_like(PICTURE, 90), PICTURE]
    more = {"save_all": True, "append_images": [Image.fromarray(PICTURE)], "duration": 100}
    (path := tmp_path / f"a.{format}").write_bytes(
        heic(pages) if format == "HEIC" else saved(pages[0], format, **more)
    )
    assert is_clip(path)
    assert not is_clip(heic(pages[:1]) if format == "HEIC" else saved(PICTURE, format))
    for (time, photo), page in zip(read_frames(path), pages, strict=True):
        assert_right(photo, page)
        assert_right(read_frame(path, time), page)


def test_a_tiffs_thumbnail_is_no_page():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(PICTURE, metadata=None)
        writer.write(PICTURE[::4, ::4], subfiletype=1, metadata=None)
    assert not is_clip(file.getvalue())
