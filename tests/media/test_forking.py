import multiprocessing

import numpy as np
import pytest
import pyvips

from devoid.media import read_photo


@pytest.mark.parametrize(
    "name", ["a.png", "a.png[interlace]", "a.tif", "a.tif[tile]", "a.gif", "a.webp", "a.jpg"]
)
def test_a_forked_child_reads_what_its_parent_has_read(tmp_path, name):
    pixels = np.random.default_rng(0).integers(0, 255, (200, 300, 3), np.uint8)
    pyvips.Image.new_from_array(pixels).write_to_file(str(tmp_path / name))
    (path,) = tmp_path.iterdir()
    assert read_photo(path, 50).width == 300
    child = multiprocessing.get_context("fork").Process(target=read_photo, args=(path, 50), daemon=True)
    child.start()
    child.join(5)
    assert child.exitcode == 0
