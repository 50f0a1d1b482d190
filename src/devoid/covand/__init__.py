"""CoVAND: pairs of true and false negated captions for boxes, to train and test detectors on."""

from devoid.covand.pairs import SPLITS, Pair, read_pairs

__all__ = ["SPLITS", "Pair", "read_pairs"]
