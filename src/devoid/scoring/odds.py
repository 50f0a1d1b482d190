"""Arithmetic on log-odds and log-probabilities that stays exact far out in the tails."""

from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from devoid.query import And, Concept, Condition, Node, Not, Or, Subject

Leaf = Callable[[Concept | Condition | Subject, bool], np.ndarray]


def log_sigmoid(z: np.ndarray) -> np.ndarray:
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def sigmoid(z: np.ndarray) -> np.ndarray:
    return np.exp(log_sigmoid(z))


def complement(log_p: np.ndarray) -> np.ndarray:
    """log(1 − p)"""
    return np.log(-np.expm1(np.minimum(log_p, -1e-30)))


def either(log_ps: Iterable[np.ndarray]) -> np.ndarray:
    """P(a or b) = P(a) + P(b)·(1 − P(a))"""
    return np.minimum(reduce(lambda a, b: np.logaddexp(a, b + complement(a)), log_ps), 0)


def holds(node: Node, leaf: Leaf, truth: bool = True, weakest: bool = False) -> np.ndarray:
    """log P(node is `truth`), with leaves taken as independent. `weakest` takes the weakest link instead."""
    if isinstance(node, Not):
        return holds(node.operand, leaf, not truth, weakest)
    if not isinstance(node, And | Or):
        return leaf(node, truth)
    parts = [holds(operand, leaf, truth, weakest) for operand in node.operands]
    if isinstance(node, And) == truth:
        return reduce(np.minimum if weakest else np.add, parts, np.zeros((), np.float32))
    return reduce(np.maximum, parts) if weakest else either(parts)
