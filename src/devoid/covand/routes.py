"""What a route gives the pipeline for one region."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from devoid.covand.regions import Region

MIN_ATTRIBUTES = 3  # present, and absent


class Dropped(Exception):
    """A region that gives no pair. The message is the cause under which it is counted."""


class Captions(NamedTuple):
    positive_caption: str
    positive_attribute: str
    negative_caption: str
    negative_attribute: str
    negative_boxes: tuple[int, ...] = ()  # the other boxes that the false caption fits
    unjudged: tuple[int, ...] = ()  # the other boxes that are no rivals: the true caption may fit them too


class Labels(NamedTuple):
    present: list[str]
    absent: list[str]
    captions: list[Captions]


class Route(Protocol):
    name: str
    workers: int

    def label(self, region: Region, count: int) -> Labels:
        """One to `count` verified and aligned pairs. Raises `Dropped` or `UnusableReply`."""
