"""Fit every number of a pair of models from labelled photos. Needs the `eval` extra."""

from devoid.calibration.labelled import Labelled
from devoid.calibration.steps import STEPS, calibrate, save, ship
from devoid.calibration.thresholds import with_threshold

__all__ = ["STEPS", "Labelled", "calibrate", "save", "ship", "with_threshold"]
