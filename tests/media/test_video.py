import errno
import io
from fractions import Fraction

import av
import numpy as np
import pytest

from devoid.media import MediaError, files, is_video, read_frame, read_frames, video


def write_clip(path, frames=100, rate=5, codec="libx264", gop=12, rotation=0, aspect=None, options=None):
    """Frame number n has grey level 2n on its left half, and is white on its right."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, width=64, height=48, pix_fmt="yuv420p")
        stream.codec_context.gop_size = gop
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for number in range(frames):
            pixels = np.full((48, 64, 3), 255, np.uint8)
            pixels[:, :32] = 2 * number % 256
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("one-key-frame.mov", {"gop": 1000}),
        ("a.mkv", {}),
        ("a.mts", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("no-length.webm", {"codec": "libvpx-vp9", "options": {"live": "1"}}),
    ],
)
@pytest.mark.parametrize(("count", "expected"), [(10, 10), (4, 4)])
def test_frames_span_the_clip(tmp_path, name, settings, count, expected):
    path = write_clip(tmp_path / name, **settings)
    frames = list(read_frames(path, count=count))
    np.testing.assert_allclose(
        [time for time, _ in frames], (np.arange(expected) + 0.5) * 20 / expected, atol=0.41
    )
    for time, photo in frames:
        assert photo.pixels[20, 10, 0] == pytest.approx(10 * time, abs=5)
        np.testing.assert_array_equal(read_frame(path, time).pixels, photo.pixels)


@pytest.mark.parametrize(
    ("frames", "count", "expected"), [(1, None, 1), (3, None, 1), (6, None, 1), (3, 8, 8)]
)
def test_short_clips(tmp_path, frames, count, expected):
    assert len(list(read_frames(write_clip(tmp_path / "a.mp4", frames), count=count))) == expected


@pytest.mark.parametrize("name", ["a.mp4", "a.mts"])
def test_a_changing_clip_gives_each_second(tmp_path, name):
    times = [time for time, _ in read_frames(write_clip(tmp_path / name, 50, rate=10))]
    assert times == pytest.approx([0, 1, 2, 3, 4, 4.9])


def test_a_long_clip_is_capped_and_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "_BATCH_PIXELS", 64 * 48 * 40)
    times = [time for time, _ in read_frames(write_clip(tmp_path / "a.mp4", 300, Fraction(1, 10)))]
    assert times == [10 + 20 * part for part in range(video.THIN_FRAMES)]


def test_a_clip_past_the_limit_is_refused(tmp_path):
    with pytest.raises(MediaError, match=r"a\.mkv.*12 hours"):
        next(read_frames(write_clip(tmp_path / "a.mkv", 14, Fraction(1, 3600))))


@pytest.mark.parametrize(("rotation", "dark_row"), [(90, -1), (-90, 0)])
def test_rotation(tmp_path, rotation, dark_row):
    photo = read_frame(write_clip(tmp_path / "a.mp4", 2, rotation=rotation), 0)
    assert (photo.width, photo.height) == (48, 64)
    assert photo.pixels[dark_row].max() < 20


def test_sample_aspect(tmp_path):
    photo = read_frame(write_clip(tmp_path / "a.mp4", 2, aspect=Fraction(3, 2)), 0)
    assert (photo.width, photo.height, photo.pixels.shape) == (96, 48, (48, 96, 3))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "words",
        "ffconcat version 1.0\nfile real.mts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mts\n#EXT-X-ENDLIST\n",
    ],
)
def test_text_and_playlists_are_refused(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "real.mts", 5)
    (tmp_path / "a.mp4").write_text(text)
    with pytest.raises(MediaError, match=r"a\.mp4"):
        list(read_frames(tmp_path / "a.mp4"))


def test_a_failed_read_is_never_the_end_of_the_clip(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mts", 400)

    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell() > 30_000:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    monkeypatch.setattr(files, "_open_regular", lambda _: Failing(path.read_bytes()))
    with pytest.raises(OSError, match=r"a\.mts"):
        list(read_frames(path))


def test_is_video():
    assert [is_video(name) for name in ("a.MOV", b"\xeb.mp4", "a.jpg", "mp4")] == [True, True, False, False]
