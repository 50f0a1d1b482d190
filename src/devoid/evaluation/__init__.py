"""Benchmarks and their figures. Each module holds a reader, and a function that returns `Result`s."""

__all__ = [
    "ablations",
    "box_metrics",
    "boxes",
    "captions",
    "choice",
    "classification",
    "detection",
    "embeddings",
    "everyday",
    "exclusion",
    "methods",
    "misses",
    "negex",
    "pairs",
    "parsing",
    "plots",
    "results",
    "retrieval",
]
