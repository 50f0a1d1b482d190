"""The pixels that every model and drawing starts from."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL import Image

SOFTWARE_TAG = 0x0131  # EXIF
MARK = "devoid"
DRAWN = "a picture that devoid drew"  # the problem with one that has the mark


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright sRGB `pixels` (uint8, H x W x 3, possibly reduced) of a photo `width` by `height` in full."""

    pixels: np.ndarray = field(repr=False)
    width: int
    height: int
    marked: bool = False  # written by `save_picture`

    def image(self) -> Image.Image:
        """A Pillow copy of the pixels."""
        from PIL import Image

        return Image.fromarray(self.pixels)

    def resized(self, width: int, height: int, resample: int) -> np.ndarray:
        """The pixels stretched to a size, by one of Pillow's filters."""
        return np.array(self.image().resize((width, height), resample))

    def in_pixels(self, boxes: np.ndarray) -> np.ndarray:
        """Boxes, from xyxy between 0 and 1 to full-size coordinates."""
        return boxes * ([self.width, self.height] * 2)

    def crop(self, xyxy: ArrayLike) -> Photo:
        """The part inside a box in full-size coordinates: clipped, and at least one pixel."""
        x0, y0, x1, y1 = np.nan_to_num(np.asarray(xyxy, float)).tolist()
        rows, height = _span(y0, y1, self.height, self.pixels.shape[0])
        columns, width = _span(x0, x1, self.width, self.pixels.shape[1])
        return Photo(self.pixels[rows, columns], width, height, self.marked)


class Frame(NamedTuple):
    time: float  # seconds from the start
    photo: Photo


def _span(start: float, stop: float, full: int, held: int) -> tuple[slice, int]:
    first = min(max(math.floor(start), 0), full - 1)
    last = min(max(math.ceil(stop), first + 1), full)
    return slice(first * held // full, -(-last * held // full)), last - first
