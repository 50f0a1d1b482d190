"""Evidence as the bytes that the index holds. docs/index-format.md describes them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from devoid.scoring import RegionEvidence

FULL_SCALE = 32767
_BLOCK = 4
_FEW = 4  # columns, which are quicker one at a time


def whole_codes(vectors: np.ndarray) -> np.ndarray:
    return np.round(vectors * FULL_SCALE).astype("<i2")


def pack_whole(vectors: np.ndarray) -> bytes:
    return whole_codes(vectors).tobytes()


def unpack_whole(codes: np.ndarray) -> np.ndarray:
    return np.multiply(codes, np.float32(1 / FULL_SCALE), dtype=np.float32)


@dataclass(frozen=True)
class PackedWholes:
    """Multiplies like the whole-photo embeddings, a block at a time, so that no float copy is ever made."""

    codes: np.ndarray

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        product = np.empty((len(self.codes), columns.shape[1]), np.float32)
        scaled = np.ascontiguousarray(columns.T / np.float32(FULL_SCALE), np.float32)
        groups = [slice(None)] if len(scaled) > _FEW else list(range(len(scaled)))
        for start in range(0, len(product), 128):
            block = self.codes[start : start + 128].astype(np.float32)
            for group in groups:
                product[start : start + 128, group] = block @ scaled[group].T
        return product


def _layout(count: int, vector_width: int, roi_width: int, rivals: bool) -> np.dtype:
    def nibbles(width: int) -> np.dtype:
        return np.dtype(
            [("low", "i1", width), ("high", "i1", width), ("codes", "u1", ((count + 1) // 2, width))]
        )

    return np.dtype(
        [
            ("shape", "<u2", 3),
            ("boxes", "<u2", (count, 4)),
            ("shift", "<f2", count),
            ("scale", "<f2", count),
            ("objectness", "<f2", count),
            ("vectors", nibbles(vector_width)),
            ("rois", nibbles(roi_width)),
            *([("rival_logits", "<f2", (count, 2)), ("rival_cosines", "<f2", 2)] if rivals else []),
        ]
    )


def pack_regions(regions: RegionEvidence) -> bytes:
    """One record for each photo or frame. A vector's numbers take 16 levels between that photo's extremes."""
    vectors, rois = np.asarray(regions.embeddings), np.asarray(regions.roi_embeddings)
    shape = vectors.shape[1], vectors.shape[2], rois.shape[2]
    records = np.zeros(len(vectors), _layout(*shape, rivals=regions.rival_logits is not None))
    if regions.rival_logits is not None:
        records["rival_logits"], records["rival_cosines"] = regions.rival_logits, regions.rival_cosines
    records["shape"], records["boxes"] = shape, np.round(regions.boxes * 65535)
    records["shift"], records["scale"], records["objectness"] = (
        regions.shift,
        regions.scale,
        regions.objectness,
    )
    for field, values in ((records["vectors"], vectors * 127), (records["rois"], rois * 127)):
        low, high = values.min(1, keepdims=True).round(), values.max(1, keepdims=True).round()
        codes = np.round((values - low) * 15 / np.maximum(high - low, 1)).clip(0, 15).astype(np.uint8)
        half = field["codes"].shape[1]
        field["low"], field["high"], field["codes"] = low[:, 0], high[:, 0], codes[:, :half]
        field["codes"][:, : shape[0] - half] |= codes[:, half:] << 4
    return records.tobytes()


@dataclass(frozen=True)
class _Packed:
    """Multiplies like the array that it stands for, without building it for a few columns."""

    field: np.ndarray
    count: int

    def mean(self) -> np.ndarray:
        """Over all frames and regions."""
        low, codes = self.field["low"].astype(np.float32), self.field["codes"]
        levels = ((codes & 15).sum(1) + (codes >> 4).sum(1)) / self.count
        return (low + levels * (self.field["high"] - low) / 15).mean(0) / 127

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        codes, low = self.field["codes"], self.field["low"].astype(np.float32)[:, None]
        levels = np.concatenate([codes & 15, codes >> 4], 1)[:, : self.count].astype(np.float32)
        levels *= (self.field["high"][:, None] - low) / (15 * 127)
        levels += low / 127
        return levels

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        if other.shape[1] >= self.count:
            return (np.asarray(self).reshape(-1, len(other)) @ other).reshape(-1, self.count, other.shape[1])
        codes, low = self.field["codes"], self.field["low"].astype(np.float32)
        step = (self.field["high"] - low) / 15
        half = codes.shape[1]
        product = np.empty((len(codes), 2 * half, other.shape[1]), np.float32)
        columns = np.ascontiguousarray(other.T)
        # Two small buffers, used again and again, stay in the processor's cache.
        nibbles = np.empty((2, _BLOCK, *codes.shape[1:]), np.uint8)
        floats = np.empty(nibbles.shape, np.float32)
        for start in range(0, len(codes), _BLOCK):
            rows = slice(start, start + _BLOCK)
            count = len(codes[rows])
            np.bitwise_and(codes[rows], 15, out=nibbles[0, :count])
            np.bitwise_and(codes[rows], 240, out=nibbles[1, :count])
            levels = floats[:, :count]
            np.copyto(levels, nibbles[:, :count])
            lower, upper = levels @ (step[rows, None] * columns).swapaxes(1, 2)
            product[rows, :half], product[rows, half:] = lower, upper / 16
        return (product[:, : self.count] + (low @ other)[:, None]) / 127


def records_of(blobs: Sequence[bytes], recipe: int) -> np.ndarray:
    shape: tuple[int, int, int] = struct.unpack_from("<3H", blobs[0])
    return np.frombuffer(b"".join(blobs), _layout(*shape, rivals=recipe >= 2))


def unpack_regions(blobs: Sequence[bytes], recipe: int) -> RegionEvidence:
    records = records_of(blobs, recipe)
    count = records["boxes"].shape[1]
    return RegionEvidence(
        _Packed(records["vectors"], count),
        _Packed(records["rois"], count),
        records["shift"].astype(np.float32),
        records["scale"].astype(np.float32),
        records["objectness"].astype(np.float32),
        records["boxes"] / np.float32(65535),
        *(records[name].astype(np.float32) for name in ("rival_logits", "rival_cosines") if recipe >= 2),
    )
