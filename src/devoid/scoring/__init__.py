"""A `Query` and evidence to scores and boxes: pure functions on arrays."""

from devoid.scoring.calibration import Calibration
from devoid.scoring.evidence import Evidence, Probes, Prompt, RegionEvidence, Responses

METHODS = ("logic", "correct", "plain")

__all__ = ["METHODS", "Calibration", "Evidence", "Probes", "Prompt", "RegionEvidence", "Responses"]
