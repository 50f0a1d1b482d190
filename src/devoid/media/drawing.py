"""Boxes, letters and contact sheets."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.media.photo import Photo

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL import Image

Colour = str | tuple[int, int, int]
PALETTE = ("#ffd60a", "#00c2ff", "#ff4d8d", "#3ddc84", "#ff8c1a", "#b388ff", "#00e5c9", "#ff5a4d")
_SMALLEST_CANVAS = 480  # pixels along the longer side, for labels to be legible
_CELL, _GAP, _CAPTION = (320, 240), 8, 14


def draw_boxes(
    photo: Photo,
    xyxy: ArrayLike,
    labels: Sequence[str] | None = None,
    colours: Sequence[Colour] | None = None,
) -> Image.Image:
    """A picture with boxes, given in full-size coordinates. Earlier boxes get the best places for labels."""
    from PIL import ImageDraw

    image, boxes, unit = _canvas(photo, xyxy, labels, colours)
    draw, font = ImageDraw.Draw(image), _font(max(12, 11 * unit))
    colours = [PALETTE[0]] * len(boxes) if colours is None else colours
    for box, colour in reversed(list(zip(boxes.tolist(), colours, strict=True))):
        draw.rectangle(box, outline=colour, width=max(2, round(1.5 * unit)))
    tags: list[tuple[list[float], str, Colour]] = []
    for box, label, colour in zip(boxes.tolist(), () if labels is None else labels, colours, strict=False):
        if text := _fitted(label, font, image.width - font.size):
            place = _free_place(box, _tag_size(text, font), image.size, [tag[0] for tag in tags])
            tags.append((place, text, colour))
    for tag in reversed(tags):
        _draw_tag(draw, font, *tag)
    return image


def draw_letters(photo: Photo, xyxy: ArrayLike, letters: Sequence[str]) -> Image.Image:
    """Red boxes, each with its letter outside the top-left corner, or inside it at the photo's edge."""
    from PIL import ImageDraw

    image, boxes, unit = _canvas(photo, xyxy, letters)
    draw, font = ImageDraw.Draw(image), _font(max(16, 18 * unit))
    for box in boxes.tolist():
        draw.rectangle(box, outline="red", width=max(2, round(1.5 * unit)))
    taken: list[list[float]] = []
    for box, letter in zip(boxes.tolist(), letters, strict=True):
        taken.append(_free_place(box, _tag_size(letter, font), image.size, taken))
        _draw_tag(draw, font, taken[-1], letter, "red")
    return image


def contact_sheet(photos: Sequence[Photo | Image.Image], captions: Sequence[str]) -> Image.Image:
    """A grid of photos, each above its caption of up to two lines."""
    from PIL import Image, ImageDraw, ImageOps

    if len(photos) != len(captions):
        raise ValueError(f"{len(photos)} photos have {len(captions)} captions; give one each")
    columns = max(1, min(len(photos), math.ceil(math.sqrt(1.3 * len(photos)))))
    rows = max(1, math.ceil(len(photos) / columns))
    across, down = _CELL[0] + _GAP, _CELL[1] + 3 * _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * across + _GAP, rows * down + _GAP), "#16181d")
    draw, font = ImageDraw.Draw(sheet), _font(_CAPTION)
    for index, (photo, caption) in enumerate(zip(photos, captions, strict=True)):
        x, y = _GAP + index % columns * across, _GAP + index // columns * down
        image = photo.image() if isinstance(photo, Photo) else photo
        scale = min(_CELL[0] / image.width, _CELL[1] / image.height)
        image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        sheet.paste(ImageOps.pad(image, _CELL, color="#22252c"), (x, y))
        lines = [_fitted(line, font, _CELL[0]) for line in _two_lines(caption, font, _CELL[0])]
        draw.multiline_text((x, y + _CELL[1] + 4), "\n".join(lines), "#e8eaed", font)
    return sheet


def _canvas(
    photo: Photo, xyxy: ArrayLike, *aligned: Sequence | None
) -> tuple[Image.Image, np.ndarray, float]:
    """A copy to draw on, the boxes in its pixels, and a length that grows with it."""
    image = photo.image()
    if (zoom := math.ceil(_SMALLEST_CANVAS / max(image.size))) > 2:
        image = image.resize((image.width * zoom, image.height * zoom))
    corners = np.nan_to_num(np.asarray(xyxy, float)).reshape(-1, 2, 2)
    if any(each is not None and len(each) != len(corners) for each in aligned):
        raise ValueError(f"there are {len(corners)} boxes; give one label and one colour for each")
    corners = np.sort(corners, axis=1) * image.size / (photo.width, photo.height)
    boxes = corners.round().clip(0, np.subtract(image.size, 1)).reshape(-1, 4)
    return image, boxes, min(math.sqrt(image.width * image.height), 2 * min(image.size)) / 400


def _font(size: float) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(round(size))


def _fitted(text: str, font: Any, width: float) -> str:
    """One printable line, cut to a width."""
    text = unicodedata.normalize("NFKD", " ".join(text[:300].split()))  # Pillow's font has no accents
    text = "".join(each if each.isprintable() else "?" for each in text if not unicodedata.combining(each))
    if font.getlength(text) <= width:
        return text
    while text and font.getlength(text + "...") > width:
        text = text[:-1]
    return text + "..."


def _two_lines(text: str, font: Any, width: float) -> tuple[str, str]:
    first, _, rest = text.partition("\n")
    first = _fitted(first, font, math.inf)
    if rest or (fitted := _fitted(first, font, width)) == first:
        return first, rest
    cut = fitted.rfind(" ") if " " in fitted else len(fitted) - 3
    return fitted[:cut], first[cut:]


def _tag_size(text: str, font: Any) -> tuple[int, int]:
    return math.ceil(font.getlength(text) + 0.6 * font.size), math.ceil(1.35 * font.size)


def _free_place(
    box: list[float], size: tuple[int, int], canvas: tuple[int, int], taken: list[list[float]]
) -> list[float]:
    """The first place along the box's edge that is inside the picture and covers other labels least."""
    x0, y0, x1, y1 = box
    width, height = size
    tops = [y0 - height] * (y0 >= height) + [y0, y1 + 1, y1 + 1 - height, y0 + height, y0 - 2 * height]
    starts = np.array([(left, top) for left in (x0, x1 + 1 - width) for top in tops])
    starts = starts.clip(0, np.maximum(np.subtract(canvas, size), 0))
    others = np.reshape(taken, (1, -1, 4))
    shared = np.minimum(starts[:, None] + size, others[..., 2:]) - np.maximum(
        starts[:, None], others[..., :2]
    )
    left, top = starts[shared.clip(0).prod(2).sum(1).argmin()].tolist()
    return [left, top, left + width, top + height]


def _draw_tag(draw: Any, font: Any, place: list[float], text: str, colour: Colour) -> None:
    from PIL import ImageColor

    left, top, right, bottom = place
    rgb = ImageColor.getrgb(colour) if isinstance(colour, str) else colour
    ink = "black" if np.dot(rgb[:3], (0.299, 0.587, 0.114)) > 125 else "white"
    draw.rectangle((left, top, right - 1, bottom - 1), colour)
    draw.text(((left + right) / 2, (top + bottom) / 2), text, ink, font, "mm", stroke_width=font.size / 60)
