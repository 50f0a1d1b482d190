"""Boxes for descriptions with negation."""

from devoid.detection.detections import Detections
from devoid.detection.detector import Detector

__all__ = ["Detections", "Detector"]
