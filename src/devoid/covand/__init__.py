"""CoVAND: pairs of true and false negated captions for boxes, to train and test detectors on."""

from devoid.covand.auditing import audit
from devoid.covand.building import LOCAL_MODEL, NOT_REACHED, build
from devoid.covand.endpoint_labeller import estimate
from devoid.covand.exports import write_exports
from devoid.covand.pairs import SPLITS, Pair, read_pairs
from devoid.covand.planning import Plan
from devoid.covand.statistics import Statistics
from devoid.models.answerers import open_answerer
from devoid.models.answering import Answerer
from devoid.models.endpoint import Endpoint, Usage

__all__ = [
    "LOCAL_MODEL",
    "NOT_REACHED",
    "SPLITS",
    "Answerer",
    "Endpoint",
    "Pair",
    "Plan",
    "Statistics",
    "Usage",
    "audit",
    "build",
    "estimate",
    "open_answerer",
    "read_pairs",
    "write_exports",
]
