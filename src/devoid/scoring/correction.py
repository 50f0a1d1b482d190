"""Embedding correction: one query vector from which the negated concepts are taken out."""

import numpy as np


def subtract(caption: np.ndarray, negated: np.ndarray, anchor: np.ndarray, strength: float) -> np.ndarray:
    """Equation 1, e* = e − λ·(e_neg − a), with the mean of the `negated` rows as e_neg."""
    return caption - strength * (negated.mean(0) - anchor)


def project_out(caption: np.ndarray, negated: np.ndarray, anchor: np.ndarray, strength: float) -> np.ndarray:
    """Equation 2, e* = e − λ·(⟨e, e_neg⟩ / ⟨e_neg, e_neg⟩ · e_neg − a).

    With several `negated` rows the projection is onto their span, so what they share is removed once.
    """
    shares = np.linalg.lstsq(negated.T, caption, rcond=1e-3)[0]
    return caption - strength * (shares @ negated - anchor)
