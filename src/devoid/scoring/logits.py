"""Arithmetic on logits and log-probabilities that stays exact far out in the tails."""

from collections.abc import Iterable
from functools import reduce

import numpy as np


def log_sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_sigmoid(logits))


def complement(log_p: np.ndarray) -> np.ndarray:
    """log(1 − p)"""
    return np.log(-np.expm1(np.minimum(log_p, -1e-30)))


def logit(log_p: np.ndarray) -> np.ndarray:
    """log(p / (1 − p)), from log p."""
    return log_p - complement(log_p)


def at_least(number: int, chances: np.ndarray) -> np.ndarray:
    """P(`number` or more of some independent events happen), given their `chances` along the last axis."""
    exactly = np.zeros((number + 1, *chances.shape[:-1]))  # the last row also holds all greater numbers
    exactly[0] = 1
    for chance in np.moveaxis(chances, -1, 0):
        moved = exactly[:-1] * chance
        exactly[:-1] -= moved
        exactly[1:] += moved
    return exactly[-1]


def either(log_ps: Iterable[np.ndarray]) -> np.ndarray:
    """P(a or b) = P(a) + P(b)·(1 − P(a))"""
    return np.minimum(reduce(lambda a, b: np.logaddexp(a, b + complement(a)), log_ps), 0)
