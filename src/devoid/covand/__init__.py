"""CoVAND: pairs of true and false negated captions for boxes, to train and test detectors on."""

from devoid.covand.auditing import audit
from devoid.covand.building import Plan, build
from devoid.covand.exports import write_exports
from devoid.covand.pairs import SPLITS, Pair, read_pairs
from devoid.covand.statistics import Statistics

__all__ = ["SPLITS", "Pair", "Plan", "Statistics", "audit", "build", "read_pairs", "write_exports"]
