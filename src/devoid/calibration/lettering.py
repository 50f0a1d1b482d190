"""Fit the direction of laid-over text, from ordinary photos and copies with words drawn on them.

The typefaces and words here are not those that `devoid eval filter` measures with.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from devoid.calibration.fitting import fit_direction
from devoid.calibration.labelled import Labelled
from devoid.media import read_photo
from devoid.models import PhotoEncoder
from devoid.scoring import Calibration
from devoid.system import in_parallel, require

_RIDGE, _ROUGH_RIDGE = 0.015, 0.2
_PRIOR = 0.2  # the share of photos that have an overlay
_FONTS = re.compile(r"(DejaVu(?!.*Display).*|STIXGeneral.*|cm(r|b|ss|tt)10)\.ttf")


@cache
def _materials() -> tuple[list[Path], list[str]]:
    """The typefaces that matplotlib ships, and the words of Python's own help."""
    folder = Path(require("matplotlib", "eval").get_data_path()) / "fonts" / "ttf"
    fonts = sorted(file for file in folder.iterdir() if _FONTS.fullmatch(file.name))
    return fonts, sorted(set(re.findall(r"\b[a-z]{3,9}\b", " ".join(topics.values()))))


def _overlaid(image: Image.Image, watermark: bool, random: np.random.Generator) -> Image.Image:
    fonts, vocabulary = _materials()
    words = [
        vocabulary[i]
        for i in random.integers(len(vocabulary), size=random.integers(1, 3 if watermark else 6))
    ]
    text = (str.lower, str.upper, str.title)[random.integers(3)](" ".join(words))
    font = ImageFont.truetype(
        fonts[random.integers(len(fonts))], max(8, min(image.size) * np.exp(random.uniform(-3.5, -2)))
    )
    style: dict = {"font": font}
    if watermark:
        forms = ["{}", "{}", "© {}", "© 2014 {}", "{} Photography", "www.{}.org", "@{}"]
        text = str(
            random.choice(forms[:2] + forms[4:] if "cm" in Path(str(font.path)).name else forms)
        ).format(text)
        style["fill"] = (*[int(random.choice([255, 255, 255, 128, 0]))] * 3, int(random.integers(90, 256)))
    else:
        text = text.replace(" ", "\n", int(random.integers(2)))
        style["fill"] = tuple(random.choice([0, 255, 255], 3).tolist()) if random.random() < 0.6 else "white"
        style |= {"stroke_width": font.size / 14 * (random.random() < 0.5), "stroke_fill": "#222"}
    *_, right, bottom = ImageDraw.Draw(image).textbbox((0, 0), text, font)
    banner = (0, 0, 0, 200 * (not watermark and random.random() < 0.15))
    stamp = Image.new("RGBA", (int(right) + 4, int(bottom) + 4), banner)
    ImageDraw.Draw(stamp).text((2, 0), text, **style)
    if tiled := watermark and random.random() < 0.2:
        stamp = stamp.rotate(random.uniform(0, 40), Image.Resampling.BICUBIC, expand=True)
    where = random.choice([0.02, 0.5, 0.98], 2, p=[0.3, 0.25, 0.45]) if watermark else random.random(2)
    places = [np.subtract(image.size, stamp.size).clip(0) * where]
    if tiled:
        places = [np.array([x, y]) * image.size / 3 for x in range(3) for y in range(3)]
    result = image.copy()
    for place in places:
        result.paste(stamp, tuple(place.astype(int).tolist()), stamp)
    return result


def _examples(number: int, path: Path) -> list[Image.Image]:
    """A photo as it is, with text and with a watermark, then a small part of it without and with either."""
    image, random = read_photo(path, 768).image(), np.random.default_rng(number)
    whole = [image, _overlaid(image, False, random), _overlaid(image, True, random)]
    # Parts stand in for skies, textures and close-ups, which a set of snapshots lacks.
    size = np.array(image.size) * random.uniform(0.15, 0.45)
    corner = (image.size - size) * random.random(2)
    part = image.resize(image.size, box=(*corner, *(corner + size)))
    if random.random() < 0.25:
        part = part.convert("L").convert("RGB")
    return [*whole, part, _overlaid(part, number % 2 == 0, random)]


def vectors(encoder: PhotoEncoder, paths: Sequence[Path]) -> np.ndarray:
    """(photos, 5, width), in the order of `_examples`."""

    def look(numbered: tuple[int, Path]) -> list[np.ndarray]:
        return [encoder.features(read_photo(image)).embedding for image in _examples(*numbered)]

    return np.array(list(in_parallel(look, enumerate(paths))))


def fit(examples: np.ndarray) -> list[float]:
    """The direction that tells `vectors` with an overlay from those without, and its intercept."""
    bare, written = (examples[:, kinds].reshape(-1, examples.shape[-1]) for kinds in ([0, 3], [1, 2, 4]))
    # Some photos came with a watermark of their own. A rough first fit finds them, and they are left out.
    suspicion = bare @ fit_direction(bare, written, _ROUGH_RIDGE)[:-1]
    *weights, bias = fit_direction(bare[suspicion < np.quantile(suspicion, 0.95)], written, _RIDGE)
    return np.append(weights, bias + np.log(_PRIOR / (1 - _PRIOR))).round(2).tolist()


def with_lettering(calibration: Calibration, encoder: PhotoEncoder, paths: Sequence[Path]) -> Calibration:
    return replace(
        calibration, directions={**calibration.directions, "lettering": fit(vectors(encoder, paths))}
    )


def fit_lettering(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    return with_lettering(calibration, sets[0].library.models.photos, sorted(sets[0].shares.files))
