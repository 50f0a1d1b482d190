"""Round a linear layer to 8 bits, on a grid for its inputs that was fitted beforehand."""

from typing import NamedTuple

import numpy as np


class Rounded(NamedTuple):
    """y = (codes × scale) · round(x × gain + offset) + bias, where the rounding gives 0 to 255."""

    gain: np.ndarray
    offset: np.ndarray
    codes: np.ndarray
    scale: np.ndarray
    bias: np.ndarray


def rounded(weight: np.ndarray, bias: np.ndarray, grid: np.ndarray, levels: int) -> Rounded:
    """`grid` holds each input channel's step, and its value at level 0. Weights get ±`levels` values.

    Both fold into the weights and bias, which leaves an integer product.
    """
    step, zero = grid.astype(np.float32)
    folded = weight * step
    scale = np.abs(folded).max(1, keepdims=True).clip(min=1e-12) / levels
    codes = np.round(folded / scale)
    # Rounded weights multiply only the distance from the middle of the range, or from 0 if it is near.
    middle = np.where(np.abs(zero) < 32 * step, -zero / step, 127.5).astype(np.float64)
    at_the_middle = weight @ (zero + middle * step) + bias
    corrected = (at_the_middle - (codes * scale) @ middle).astype(np.float32)
    return Rounded(1 / step, -zero / step, codes.astype(np.int8), scale, corrected)


def grid_name(layer: str) -> str:
    """Empty for a layer outside the image encoder. Query, key and value have one input, and so one grid."""
    name = layer.partition("vision_model.encoder.layers.")[2]
    return name.replace("k_proj", "q_proj").replace("v_proj", "q_proj")
