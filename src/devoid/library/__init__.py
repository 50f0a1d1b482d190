"""Search, filter and detect in a photo folder, or in images at hand."""

from devoid.index import Report
from devoid.library.filtering import OUTCOMES, Verdict
from devoid.library.images import judge
from devoid.library.library import Library
from devoid.library.listing import IndexedFile, Status
from devoid.library.searching import Match
from devoid.library.verdict_rows import write_verdicts
from devoid.scoring import Reasons

__all__ = [
    "OUTCOMES",
    "IndexedFile",
    "Library",
    "Match",
    "Reasons",
    "Report",
    "Status",
    "Verdict",
    "judge",
    "write_verdicts",
]
