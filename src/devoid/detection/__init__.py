"""Boxes for descriptions with negation."""

from devoid.detection.detections import Detections
from devoid.detection.detector import Detector, boxable
from devoid.detection.outputs import FORMATS, Outputs, coco, label
from devoid.detection.verification import Verifier

__all__ = ["FORMATS", "Detections", "Detector", "Outputs", "Verifier", "boxable", "coco", "label"]
