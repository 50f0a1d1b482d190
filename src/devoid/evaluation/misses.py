"""How often `filter` keeps a photo that does hold the unwanted thing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from devoid.datasets.annotations import BoxedPhoto
from devoid.encoding import encode_photo
from devoid.library import Library
from devoid.media import Photo, jpeg_bytes, read_photo
from devoid.query import parse
from devoid.system import Progress, in_parallel

SIZES = {"small": 0.01, "medium": 0.1, "large": np.inf}  # the largest instance, as a share of the photo
LETTERS = {"small": 0.03, "medium": 0.06, "large": 0.12}  # height, as a share of the photo's shorter side
ABSENT, POOLED = "absent", "any class"
_DRAWN = {
    "text": (
        "Summer sale",
        "Chapter 7",
        "WAIT FOR IT",
        "Good morning!",
        "Top 10 ideas",
        "Open 9 to 5",
        "hello",
    ),
    "watermark": ("© Example Studio", "example.com", "SAMPLE", "stock photo", "© 2019 Example", "PREVIEW"),
}


@dataclass(frozen=True)
class Tally:
    """The verdicts of "no THING" on photos where it has one size, or is absent."""

    thing: str
    size: str
    keep: int
    unsure: int
    drop: int


def labelled(library: Library, photos: Sequence[BoxedPhoto], apart: Sequence[str] = ()) -> list[Tally]:
    """Every labelled class on every photo. Classes are pooled, and those in `apart` also counted alone."""
    names = sorted({label for photo in photos for label in photo.labels})
    if not names or set(apart) - set(names):
        raise ValueError(f"the labels hold no box of {min(set(apart) - set(names), default='any class')}")
    paths, seen = [library.resolve(photo.file) for photo in photos], []
    for name in names:
        for photo, match in zip(photos, library.judge(parse("", [name]), paths, boxes=False), strict=True):
            groups = [POOLED, name] if name in apart else [POOLED]
            seen += [(group, _size(photo, name), match.verdict) for group in groups]
    return _tallies(seen)


def drawn(library: Library, paths: Sequence[Path], progress: Progress | None = None) -> list[Tally]:
    """Text, and a watermark, drawn on a copy in memory of each photo. `absent` is the photo as it is."""
    indexed = [library.resolve(path) for path in paths]
    seen: list[tuple[str, str, str]] = [
        (t, ABSENT, match.verdict) for t in _DRAWN for match in library.judge(f"no {t}", indexed, boxes=False)
    ]

    def look(copy: tuple[str, str, Photo]) -> tuple[str, str, str]:
        thing, size, photo = copy
        (answers,) = library.models.scorer([parse(f"no {thing}")])(encode_photo(library.models, photo))
        return thing, size, answers.at(0).verdict

    for done, result in enumerate(in_parallel(look, copies(paths, library.models.side())), 1):
        seen.append(result)
        if progress:
            progress(done, len(_DRAWN) * len(paths))
    return _tallies(seen)


def copies(paths: Sequence[Path], side: int | None = None) -> Iterator[tuple[str, str, Photo]]:
    """(thing, size, photo) for each thing on each photo. Sizes take turns, and the seed is fixed."""
    random = np.random.default_rng(0)
    for number, path in enumerate(paths):
        photo, size = read_photo(path, side), list(LETTERS)[number % len(LETTERS)]
        for thing in _DRAWN:
            yield thing, size, _written_on(photo, thing, LETTERS[size], random)


def _written_on(photo: Photo, thing: str, height: float, random: np.random.Generator) -> Photo:
    """Text is solid, outlined and anywhere. A watermark is translucent, and in a corner or the centre."""
    from PIL import Image, ImageDraw, ImageFont

    image = photo.image().convert("RGBA")
    layer, words = Image.new("RGBA", image.size, (255, 255, 255, 0)), str(random.choice(_DRAWN[thing]))
    size = max(1, round(height * min(image.size)))
    draw, font = ImageDraw.Draw(layer), ImageFont.load_default(size)
    room = np.subtract(image.size, draw.textbbox((0, 0), words, font)[2:]).clip(0)
    if thing == "text":
        colour = str(random.choice(["white", "yellow", "red"]))
        place = tuple(room * random.uniform(0.03, 0.97, 2))
        draw.text(place, words, colour, font, stroke_width=size / 16, stroke_fill="black")
    else:
        place = tuple(room * random.choice([(0.97, 0.97), (0.03, 0.97), (0.5, 0.5)]))
        behind = np.array(image.convert("L").crop(draw.textbbox(place, words, font)))
        ink = 0 if behind.mean() > 170 else 255
        draw.text(place, words, (ink, ink, ink, round(255 * random.uniform(0.4, 0.8))), font)
    return read_photo(jpeg_bytes(Image.alpha_composite(image, layer).convert("RGB")))


def _size(photo: BoxedPhoto, name: str) -> str:
    boxes = photo.xyxy[[label == name for label in photo.labels]]
    if not len(boxes):
        return ABSENT
    share = (boxes[:, 2:] - boxes[:, :2]).prod(1).max() / (photo.width * photo.height)
    return next(size for size, limit in SIZES.items() if share < limit)


def _tallies(seen: Sequence[tuple[str, str, str]]) -> list[Tally]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for thing, size, verdict in seen:
        counts[thing, size][verdict] += 1
    return [
        Tally(thing, size, each["yes"], each["unsure"], each["no"])
        for thing in dict.fromkeys(thing for thing, _ in counts)
        for size in (ABSENT, *SIZES)
        if (each := counts.get((thing, size)))
    ]
