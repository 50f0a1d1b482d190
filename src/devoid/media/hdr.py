"""HDR and wide-gamut pixels to sRGB, by a table that FFmpeg's colour management computes once."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

_PQ, _HLG, _SRGB, _VIDEO = 16, 18, 13, 1  # transfer curves
_WIDE = 9, 11, 12  # BT.2020 and the two P3s
_STEPS = 52  # of the table, each way


class Signal(NamedTuple):
    """How colours are coded, by the numbers of ITU-T H.273."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def needs_mapping(self) -> bool:
        return self.is_hdr or self.primaries in _WIDE


def signal_in(header: bytes) -> Signal | None:
    """From a PNG's cICP chunk, an ICC profile's cicp tag, or an AVIF's nclx box."""
    found = re.search(rb"\0\0\0\x04cICP(.)(.)|cicp\0\0\0\0(.)(.)|colrnclx\0(.)\0(.)", header, re.DOTALL)
    return Signal(*(code[0] for code in found.groups() if code)) if found else None


@lru_cache(maxsize=4)
def table_to_srgb(signal: Signal) -> Any:
    """A Pillow filter. HDR's reference white becomes white, and what is brighter is clipped."""
    import av.filter
    from PIL import ImageFilter

    grid = np.indices((_STEPS,) * 3)[::-1].reshape(3, _STEPS, -1).transpose(1, 2, 0)
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(grid * 65535 // (_STEPS - 1), "u2"), "rgb48le")
    transfer = signal.transfer if signal.is_hdr else _SRGB
    primaries = signal.primaries if signal.primaries in (1, *_WIDE) else _WIDE[0]
    graph, target = av.filter.Graph(), _VIDEO if signal.is_hdr else _SRGB
    graph.link_nodes(
        graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)),
        graph.add("setparams", f"color_primaries={primaries}:color_trc={transfer}"),
        graph.add(
            "scale",
            f"out_primaries=bt709:out_transfer={target}:intent=relative_colorimetric",
        ),
        graph.add("format", "rgb48le"),
        graph.add("buffersink"),
    ).configure()
    graph.push(frame)
    mapped: Any = graph.pull()
    return ImageFilter.Color3DLUT(_STEPS, (mapped.to_ndarray() / 65535).astype(np.float32).ravel())
