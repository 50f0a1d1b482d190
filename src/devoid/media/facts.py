"""When, where and with what a file was taken, from EXIF, video tags or Google Takeout's sidecar."""

import io
import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, NamedTuple

from devoid.media.files import MediaError, is_video
from devoid.media.places import names_of
from devoid.media.video import read_tags

_LONGEST_SIDECAR_STEM = 46  # Takeout cuts longer names
_MOST_SIDECAR_BYTES = 1_000_000
_UNSET_YEARS = (1904, 1970)  # where a video container's clock starts


class Tags(NamedTuple):
    taken: str | None = None
    position: tuple[float, float] | None = None  # latitude and longitude
    camera: str | None = None


def read_facts(source: Path | bytes) -> dict[str, Any]:
    """The keys `taken`, `camera`, `places` and `southern`, as far as they are known. No coordinates are kept.

    The file's own tags come before its sidecar. Broken tags count as none.
    """
    own = sidecar = Tags()
    with suppress(MediaError, OSError):
        if isinstance(source, bytes):
            own = _of_exif(io.BytesIO(source))
        elif is_video(source):
            own = _of_video(read_tags(source))
        elif source.is_file():
            with source.open("rb") as file:
                own = _of_exif(file)
    if isinstance(source, Path) and not (own.taken and own.position):
        sidecar = next(_of_sidecars(source), Tags())
    facts: dict[str, Any] = {"taken": own.taken or sidecar.taken, "camera": own.camera}
    if position := own.position or sidecar.position:
        facts |= {"places": names_of(*position), "southern": position[0] < 0}
    return {name: value for name, value in facts.items() if value}


def _of_exif(file: IO[bytes]) -> Tags:
    import exifread
    from PIL import Image

    logging.getLogger("exifread").setLevel(logging.CRITICAL)  # it warns of every file without EXIF data
    try:
        if file.read(12).endswith(b"WEBP"):  # exifread expects a prefix that most WebP files do not have
            file = io.BytesIO(Image.open(file).info.get("exif", b"").removeprefix(b"Exif\0\0"))
        tags: Any = exifread.process_file(file, details=False, extract_thumbnail=False, builtin_types=True)  # type: ignore[arg-type]
    except Exception:  # a parser of other people's bytes fails in many ways
        return Tags()
    position = None
    with suppress(KeyError, TypeError, ValueError):
        latitude, longitude = (
            sum(part / 60**rank for rank, part in enumerate(tags[f"GPS GPS{axis}"]))
            * (-1 if tags.get(f"GPS GPS{axis}Ref") in ("S", "W") else 1)
            for axis in ("Latitude", "Longitude")
        )
        position = _position(latitude, longitude)
    # "Image DateTime" is when the file was last saved, so it is no date of taking.
    taken = _moment(tags.get("EXIF DateTimeOriginal")) or _moment(tags.get("EXIF DateTimeDigitized"))
    return Tags(taken, position, _camera(tags.get("Image Make"), tags.get("Image Model")))


def _of_video(tags: dict[str, str]) -> Tags:
    def tag(*endings: str) -> str | None:
        return next(
            (value for end in endings for key, value in tags.items() if key.lower().endswith(end)), None
        )

    taken = _moment(tag("quicktime.creationdate", "creation_time", "date"))
    iso_6709 = re.match(r"([+-]\d+\.?\d*)([+-]\d+\.?\d*)", tag("location.iso6709", "location") or "")
    position = _position(float(iso_6709[1]), float(iso_6709[2])) if iso_6709 else None
    is_set = taken and int(taken[:4]) not in _UNSET_YEARS
    return Tags(taken if is_set else None, position, _camera(tag("make", "manufacturer"), tag("model")))


def _of_sidecars(path: Path) -> Iterator[Tags]:
    """The sidecar of "a(1).jpg" is "a.jpg(1).json", and an edited copy shares that of its original."""
    stem, number = re.fullmatch(r"(?s)(.*?)(?:-edited)?(\(\d+\))?", path.stem).groups("")  # type: ignore[union-attr]
    for name in dict.fromkeys([(path.name, ""), (stem + path.suffix, number)]):
        for ending in (".supplemental-metadata", ""):
            sidecar = path.with_name(f"{(name[0] + ending)[:_LONGEST_SIDECAR_STEM]}{name[1]}.json")
            with suppress(
                OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError
            ):
                if sidecar.is_file() and sidecar.stat().st_size < _MOST_SIDECAR_BYTES:
                    data = json.loads(sidecar.read_bytes())
                    seconds, place = int(data["photoTakenTime"]["timestamp"]), data.get("geoData", {})
                    taken = datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None
                    yield Tags(_moment(taken), _position(place.get("latitude", 0), place.get("longitude", 0)))


def _moment(text: object) -> str | None:
    """As the clock showed it, without a time zone."""
    with suppress(ValueError):
        spelled = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", str(text).strip())
        return datetime.fromisoformat(spelled).replace(tzinfo=None).isoformat(timespec="seconds")
    return None


def _position(latitude: float, longitude: float) -> tuple[float, float] | None:
    """A receiver without a fix writes zeros."""
    return (
        (latitude, longitude)
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
        else None
    )


def _camera(make: object, model: object) -> str | None:
    maker, name = (" ".join(text.split()) if isinstance(text, str) else "" for text in (make, model))
    repeats = set(maker.lower().split()) & set(name.lower().split())
    return (name if repeats else f"{maker} {name}".strip()) or None
