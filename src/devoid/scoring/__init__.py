"""A `Query` and evidence to `Answers`, as pure functions on arrays."""

from devoid.scoring.answers import Answer, Answers, Box, Boxes, Reason, Reasons
from devoid.scoring.claims import Claims
from devoid.scoring.evidence import CloserLook, Evidence, Prompt, PromptEmbeddings, RegionEvidence
from devoid.scoring.resolving import resolve
from devoid.scoring.scorer import Scorer
from devoid.scoring.weights import Calibration, Network

METHODS = ("logic", "correct", "plain")

__all__ = [
    "METHODS",
    "Answer",
    "Answers",
    "Box",
    "Boxes",
    "Calibration",
    "Claims",
    "CloserLook",
    "Evidence",
    "Network",
    "Prompt",
    "PromptEmbeddings",
    "Reason",
    "Reasons",
    "RegionEvidence",
    "Scorer",
    "resolve",
]
