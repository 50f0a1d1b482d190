"""Boxes for descriptions with negation."""

from devoid.detection.detections import Detections
from devoid.detection.detector import Detector, boxable
from devoid.detection.labels import coco
from devoid.detection.marking import label
from devoid.detection.outputs import FORMATS, Outputs
from devoid.detection.report import Entry, Report
from devoid.detection.tracking import FRAMES_APART, Subject, subjects_in, tracked
from devoid.detection.verification import Verifier

__all__ = [
    "FORMATS",
    "FRAMES_APART",
    "Detections",
    "Detector",
    "Entry",
    "Outputs",
    "Report",
    "Subject",
    "Verifier",
    "boxable",
    "coco",
    "label",
    "subjects_in",
    "tracked",
]
