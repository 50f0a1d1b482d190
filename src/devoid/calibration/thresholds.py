"""A concept's own threshold of absence, for a miss rate that the user chooses."""

from dataclasses import replace

import numpy as np

from devoid.calibration.labelled import Labelled
from devoid.scoring import Calibration
from devoid.scoring.logits import sigmoid


def with_threshold(
    labelled: Labelled, concept: str, label: str, rate: float, calibration: Calibration | None = None
) -> tuple[Calibration, float]:
    """The calibration under which `rate` of the photos with `label` are kept, and the share of the rest."""
    calibration = calibration or labelled.library.models.calibration()
    positive = labelled.shares.by_label.get(label, np.zeros(0)) > 0
    if positive.sum() * rate < 1:
        raise ValueError(
            f"{positive.sum()} photos are labelled {label!r}; "
            f"a miss rate of {rate:g} needs {np.ceil(1 / rate):.0f}"
        )
    if not calibration.fitted:
        raise ValueError("these models are uncalibrated; run `devoid calibrate` without --concept first")
    presence, (thing,) = labelled.measured([concept], calibration)
    p = sigmoid(presence.logits(thing))
    threshold = min(float(np.quantile(p[positive], rate, method="lower")), 0.5)
    kept = float((p[~positive] < threshold).sum() / max((~positive).sum(), 1))
    return replace(calibration, thresholds={**calibration.thresholds, concept: threshold}), kept
