"""Decoded pixels of any depth, colour space and orientation to upright 8-bit sRGB."""

from __future__ import annotations

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from devoid.media.files import MediaError
from devoid.media.hdr import Signal, signal_in, table_to_srgb
from devoid.media.photo import MARK, SOFTWARE_TAG, Photo

if TYPE_CHECKING:
    from PIL import Image, ImageCms

_ORIENTATION_TAG = 0x0112
# EXIF orientation -> Pillow's Transpose code
_TRANSPOSE = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}


def eight_bits(values: np.ndarray) -> np.ndarray:
    """Rescale to 0-255. Floats and wide integers run to the first of 1, 255 and 65535 that fits them."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.itemsize == 2:
        return (values >> 8).astype(np.uint8)
    scaled = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = scaled.max()
    # The margins allow for highlights and for overshoot from resampling.
    white = 1 if values.dtype.kind in "fb" and peak <= 4 else 255 if peak <= 320 else max(65535, peak)
    scaled *= 255 / white
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def array_image(values: np.ndarray) -> Image.Image:
    """A Pillow image of grey, grey and alpha, RGB or RGBA values."""
    from PIL import Image

    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if not values.size or values.dtype.kind not in "buif" or values.shape[2:] not in [(), (2,), (3,), (4,)]:
        raise MediaError(
            f"an array of {values.dtype} shaped {values.shape} is not a picture; "
            "give numbers shaped (height, width) or (height, width, 1 to 4 channels)"
        )
    return Image.fromarray(eight_bits(values))


def develop(
    image: Image.Image,
    size: tuple[int, int],
    factor: int = 1,
    profile: bytes | None = None,
    orientation: int = 1,
    marked: bool = False,
    signal: Signal | None = None,
) -> Photo:
    """Finish a decoded image, stored at `size` in full, and shrink it by `factor`. It is left unchanged."""
    from PIL import Image

    if image.mode[0] in "IF":  # a bare conversion would clip at 255
        image = array_image(np.asarray(image))
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA", "La") else "RGBA"
        image = image if image.mode == mode else image.convert(mode)
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if factor > 1:
        image = image.reduce(factor)
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    signal = signal_in(profile or b"") or signal
    if signal and signal.needs_mapping and (not profile or signal.is_hdr):
        image = image.convert("RGB").filter(table_to_srgb(signal))
    elif profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    if orientation in _TRANSPOSE:
        image = image.transpose(Image.Transpose(_TRANSPOSE[orientation]))
    width, height = size[::-1] if orientation in (5, 6, 7, 8) else size
    return Photo(np.asarray(image), width, height, marked)


def exif_tags(source: Image.Image | bytes) -> tuple[int, bool]:
    """The orientation and devoid's mark, of an image or of EXIF data. Broken tags count as none."""
    from PIL import Image

    try:
        if isinstance(source, bytes):
            (exif := Image.Exif()).load(source)
        else:
            exif = source.getexif()
        return int(exif.get(_ORIENTATION_TAG, 1)), exif.get(SOFTWARE_TAG) == MARK
    except Exception:
        return 1, False


def from_pillow(
    image: Image.Image, size: tuple[int, int], factor: int, signal: Signal | None = None
) -> Photo:
    return develop(image, size, factor, image.info.get("icc_profile"), *exif_tags(image), signal)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is sRGB already, and for a broken one, which viewers ignore too."""
    from PIL import Image, ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.NOCACHE | ImageCms.Flags.BLACKPOINTCOMPENSATION,  # its cache is not thread-safe
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        grid = np.indices((6, 6, 6)).T.reshape(1, -1, 3) * 51
        if abs(np.asarray(transform.apply(Image.fromarray(grid.astype(np.uint8)))) - grid).max() <= 3:
            return None
    return transform
