import numpy as np
import pytest

from devoid.media import sampling


def chosen(seconds, change, rate=10):
    def frames():
        for number in range(seconds * rate):
            change(pixels := np.full((72, 128, 3), 100, np.uint8), number / rate)
            yield number / rate, pixels

    return sampling.choose(frames())


def test_what_does_not_change_is_looked_at_once():
    assert chosen(60, lambda *_: None) == ([0], False)


@pytest.mark.parametrize("start", np.random.default_rng(0).uniform(0, 7, 8))
@pytest.mark.parametrize(("size", "length"), [(2, 1.01), (128, 0.11)])
def test_anything_that_lasts_a_second_is_seen_and_so_is_every_cut(start, size, length):
    def change(pixels, time):
        pixels[:size, :size] += np.uint8(80 * (start <= time < start + length))

    times = chosen(8, change).times
    assert any(start <= time < start + length for time in times)
    assert len(times) <= 3


def test_a_clip_that_needs_too_many_frames_is_thin(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_FRAMES", 5)
    assert chosen(8, lambda pixels, time: pixels.fill(int(30 * time))).thin
