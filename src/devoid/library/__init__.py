"""Search, filter and detect in a photo folder, or in images at hand."""

from devoid.encoding import Review
from devoid.index import Report
from devoid.library.filtering import OUTCOMES, Verdict
from devoid.library.gathering import Gathered, check_destination, gather
from devoid.library.images import judge
from devoid.library.library import Library
from devoid.library.listing import IndexedFile, Status
from devoid.library.piles import PILES
from devoid.library.reviewing import Taught, answers, reset, taught, withdraw
from devoid.library.searching import Match
from devoid.library.verdict_rows import set_aside, write_verdicts
from devoid.scoring import Reasons

__all__ = [
    "OUTCOMES",
    "PILES",
    "Gathered",
    "IndexedFile",
    "Library",
    "Match",
    "Reasons",
    "Report",
    "Review",
    "Status",
    "Taught",
    "Verdict",
    "answers",
    "check_destination",
    "gather",
    "judge",
    "reset",
    "set_aside",
    "taught",
    "withdraw",
    "write_verdicts",
]
