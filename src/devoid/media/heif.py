"""HEIC photos, of which one file may hold several."""

from __future__ import annotations

from typing import Any

import numpy as np

from devoid.media.colour import develop, exif_tags
from devoid.media.files import Stream
from devoid.media.hdr import Signal
from devoid.media.limits import DEVELOPING, MAX_HEIC_MEMORY, admit, admit_file, fitting, reduction
from devoid.media.photo import Photo
from devoid.media.streaming import shrunk_array


def is_heic(head: bytes) -> bool:
    brands = head[8 : int.from_bytes(head[:4])] if head[4:8] == b"ftyp" else b""
    return not is_avif(head) and any(brand in brands for brand in (b"heic", b"heix", b"mif1", b"msf1"))


def is_avif(head: bytes) -> bool:
    brands = head[8 : int.from_bytes(head[:4])] if head[4:8] == b"ftyp" else b""
    return b"avif" in brands or b"avis" in brands


def _opened(stream: Stream) -> tuple[Any, bool]:
    """The file, and whether libheif turns it by its own boxes. EXIF then only repeats those."""
    import pi_heif

    stream.seek(0)
    with admit_file(stream.size):
        content = stream.read()
        start = content.find(b"ipco")
        properties = content[start : start + int.from_bytes(content[start - 4 : start])]
        return pi_heif.open_heif(content), b"irot" in properties or b"imir" in properties


def heic_pages(stream: Stream) -> int:
    return len(_opened(stream)[0])


def _primary_first(file: Any) -> list[int]:
    return sorted(range(len(file)), key=lambda number: number != file.primary_index)


def read_heic(stream: Stream, side: int | None, page: int = 0) -> Photo:
    """Page 0 is the primary picture."""
    file, is_turned = _opened(stream)
    heif = file[_primary_first(file)[page]]
    (width, height), info = heif.size, heif.info
    depth = 2 if info["bit_depth"] > 8 else 1
    samples = (4.5 if info.get("chroma") == 420 else 9) + 3 * heif.has_alpha
    memory, kept = stream.size + samples * depth * width * height, DEVELOPING * width * height
    factor = fitting(reduction(width, height, side), memory, kept)
    coding = info.get("nclx_profile")
    signal = coding and Signal(coding["color_primaries"], coding["transfer_characteristics"])
    orientation = 1 if is_turned else exif_tags(info.get("exif") or b"")[0]
    with admit(width, height, memory + kept / factor**2, MAX_HEIC_MEMORY):
        image, size = (
            shrunk_array(np.asarray(heif), heif.size[0], factor, heif.premultiplied_alpha),
            heif.size,
        )
        del file, heif  # frees the decoder before the next reader's turn
        return develop(image, size, 1, info.get("icc_profile"), orientation, signal=signal)
