"""Scan, store, search and filter a photo folder."""

from devoid.library.indexing import Report
from devoid.library.library import Library, Match, Status

__all__ = ["Library", "Match", "Report", "Status"]
