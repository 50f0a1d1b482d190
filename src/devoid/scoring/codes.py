"""A compact code of each region, from which a frame's best region for any word can be estimated.

A region's score for a word is an offset plus one inner product: of the region's two embeddings, joined and
weighted, with the word's two. The code keeps the directions along which the vocabulary's scores vary most.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from devoid.scoring.evidence import PromptEmbeddings, RegionEvidence
from devoid.scoring.features import FrameFeatures
from devoid.scoring.geometry import area
from devoid.scoring.logits import sigmoid
from devoid.scoring.weights import Calibration

WIDTH = 128  # numbers of four bits
_SPREAD = 2.6  # standard deviations on each side that the sixteen levels cover
_SHRINKAGE = 0.1  # towards regions that vary in every direction, since later photos will be others
_BLOCK = 32  # frames, whose codes then stay in the processor's cache


def _joined(regions: RegionEvidence, calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """Each region's vector and offset."""
    score = calibration.networks["region"]
    weight = {name: score.linear.get(name, 0) for name in ("logit", "cosine", "roi")}
    gain = weight["logit"] * regions.scale + weight["cosine"]
    parts = (
        np.asarray(regions.embeddings) * gain[..., None],
        np.asarray(regions.roi_embeddings) * weight["roi"],
    )
    rest = {"objectness": regions.objectness, "area": np.log(area(regions.boxes) + 1e-5)}
    offset = score(rest | {"logit": regions.shift * regions.scale, "cosine": 0 * gain, "roi": 0 * gain})
    return np.concatenate(parts, -1), offset


def joined_words(prompts: PromptEmbeddings) -> np.ndarray:
    assert prompts.region is not None
    return np.hstack([prompts.region, prompts.photo[: len(prompts.region)]])


class Basis(NamedTuple):
    """What codes are made and read with."""

    encoder: np.ndarray  # (joined width, WIDTH)
    decoder: np.ndarray
    mean_word: np.ndarray
    mean_region: np.ndarray
    to_logits: np.ndarray  # from `_inputs` to being shown, and to prominence

    @classmethod
    def fit(cls, sample: FrameFeatures) -> "Basis":
        """From the vocabulary's things without kinds, in some frames. It affects speed, and no answer."""
        assert sample.regions
        prompts = sample.similarities.prompts
        words = joined_words(prompts)[prompts.of_things([meaning.kinds[0] for meaning in sample.meanings])]
        regions = _joined(sample.regions, sample.calibration)[0].reshape(-1, words.shape[1])
        mean_word, mean_region = words.mean(0), regions.mean(0)
        spread = np.cov(regions, rowvar=False, dtype=np.float32)
        spread += _SHRINKAGE * (spread.diagonal().mean() + 1e-9) * np.eye(len(spread), dtype=np.float32)
        centred = words - mean_word
        variances, directions = np.linalg.eigh(centred @ spread @ centred.T)
        leading = centred.T @ directions[:, -WIDTH:]
        # A random rotation gives every number the same spread, so that the same levels suit them all.
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32))[0]
        decoder = spread @ leading / np.maximum(variances[-WIDTH:], 1e-4 * variances[-1] + 1e-12)

        table = sample.table
        inputs = _inputs(table["best region"], table["whole"], table["usual whole"], words @ mean_region)
        rows = np.stack(np.broadcast_arrays(*inputs), -1).reshape(-1, len(inputs))
        logits = np.stack([sample.shown.ravel(), sample.prominence.ravel()], 1)
        weights = np.sqrt(sigmoid(logits[:, :1]) + 0.02)  # the few that are there matter most
        to_logits = np.linalg.lstsq(rows * weights, logits * weights)[0].astype(np.float32)
        return cls(leading @ turn, decoder @ turn, mean_word, mean_region, to_logits)

    def encode(self, regions: RegionEvidence, calibration: Calibration) -> dict[str, np.ndarray]:
        """Arrays with a row for each frame."""
        vectors, offsets = _joined(regions, calibration)
        flat = (vectors - self.mean_region).reshape(-1, vectors.shape[-1])
        numbers = (flat @ self.encoder).reshape(*offsets.shape, WIDTH)
        centres = numbers.mean(1, keepdims=True)
        steps = (numbers - centres).std((1, 2), keepdims=True) * (_SPREAD / 7.5) + 1e-6
        levels = np.round((numbers - centres) / steps + 7.5).clip(0, 15).astype(np.uint8)
        return {
            "steps": steps[:, 0],
            "centres": (centres - 7.5 * steps)[:, 0].astype(np.float32),
            "offsets": (offsets + vectors @ self.mean_word).astype(np.float16),
            "codes": levels[..., : WIDTH // 2] << 4 | levels[..., WIDTH // 2 :],
        }

    def best_regions(self, encoded: Mapping[str, np.ndarray], words: np.ndarray) -> np.ndarray:
        """(frames, words): the estimated score of the best region, for some joined words."""
        asked, codes = (words - self.mean_word) @ self.decoder, encoded["codes"]
        # A byte is 16 × high + low, so the high bits need no unpacking.
        of_bytes = np.ascontiguousarray(asked[:, : WIDTH // 2] / 16)
        of_low = asked[:, WIDTH // 2 :] - of_bytes
        products = np.empty((len(words), codes.shape[0] * codes.shape[1]), np.float32)
        flat, block = codes.reshape(-1, WIDTH // 2), _BLOCK * codes.shape[1]
        for start in range(0, len(flat), block):
            part = flat[start : start + block]
            whole, low = part.astype(np.float32), (part & 15).astype(np.float32)
            for word, product in enumerate(products):  # for so few columns, one at a time is quickest
                np.add(whole @ of_bytes[word], low @ of_low[word], out=product[start : start + block])
        scores = products.reshape(len(words), *codes.shape[:2]) * encoded["steps"] + encoded["offsets"]
        return scores.max(2).T + encoded["centres"] @ asked.T + (words - self.mean_word) @ self.mean_region

    def logits(self, best: np.ndarray, whole: np.ndarray, usual_whole: float, word: np.ndarray) -> np.ndarray:
        """(2, frames): estimates of a thing's being shown, and of its prominence."""
        inputs = _inputs(best, whole, np.float32(usual_whole), word @ self.mean_region)
        return np.array([sum(map(np.multiply, weights, inputs)) for weights in self.to_logits.T])


def _inputs(
    best: np.ndarray, whole: np.ndarray, usual_whole: np.ndarray | np.float32, usual: np.ndarray
) -> list:
    return [best, whole, usual_whole, usual, np.float32(1)]
