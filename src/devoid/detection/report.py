"""A report on some files' subjects: a table with a row for each file, and one page with the findings."""

from __future__ import annotations

import base64
import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from devoid.datasets import write_rows
from devoid.detection.marking import UNSURE_COLOUR, label
from devoid.detection.tracking import Subject
from devoid.media import MediaError, Photo, draw_boxes, jpeg_bytes, read_frame, read_photo
from devoid.media.drawing import PALETTE
from devoid.system import clock, counted, in_parallel, printable

MOST_CROPS = 2000
_CROP_SIDE = 280  # pixels
_COLUMNS = "file", "description", "seen", "matching", "unsure", "problem"


@dataclass
class Entry:
    """What was found in one file."""

    source: Path
    name: str
    subjects: list[Subject] = field(default_factory=list)
    problem: str | None = None


def total(subjects: Iterable[Subject], noun: str) -> str:
    """Such as "7 of 64 people, 5 unsure"."""
    counts = Counter(subject.outcome for subject in subjects)
    return f"{counts['match']:,} of {counts.total():,} {noun}, {counts['unsure']:,} unsure"


def plural(noun: str) -> str:
    *first, last = noun.split() or [""]
    irregular = {"person": "people", "man": "men", "woman": "women", "child": "children"}
    if (
        last in irregular.values()
        or (last.endswith("s") and not last.endswith(("ss", "us")))
        or not last.isascii()
    ):
        return noun
    ending = "es" if last.endswith(("s", "x", "ch", "sh")) else "s"
    regular = last[:-1] + "ies" if last.endswith("y") and last[-2:-1] not in "aeou" else last + ending
    return " ".join([*first, irregular.get(last, regular)])


@dataclass
class Report:
    """`nouns` has each description with what it is about. `left_out` says which files it does not cover."""

    nouns: dict[str, str]
    entries: list[Entry] = field(default_factory=list)
    left_out: str = ""

    def _of(self, text: str) -> list[tuple[Entry, Subject]]:
        return [
            (entry, subject) for entry in self.entries for subject in entry.subjects if subject.text == text
        ]

    def totals(self) -> dict[str, str]:
        return {
            text: total((s for _, s in self._of(text)), plural(noun)) for text, noun in self.nouns.items()
        }

    def table(self) -> bytes:
        rows = []
        for entry in self.entries:
            for text in self.nouns:
                counts = Counter(subject.outcome for subject in entry.subjects if subject.text == text)
                numbers = [None] * 3 if entry.problem else [counts.total(), counts["match"], counts["unsure"]]
                rows.append(dict(zip(_COLUMNS, [entry.name, text, *numbers, entry.problem], strict=True)))
        write_rows(rows, file := io.BytesIO(), "csv", lambda _: _COLUMNS)
        return file.getvalue()

    def page(self) -> bytes:
        """It needs no other file and no network, and runs no script."""
        crops, sections = self._crops(), []
        for text, totals in self.totals().items():
            sections.append(f"<h2>{_text(text)}</h2><p class=total>{_text(totals)}</p>")
            for outcome, title in (("match", "Findings"), ("unsure", "Unsure: please look at these")):
                if own := [(entry, s) for entry, s in self._of(text) if s.outcome == outcome]:
                    figures = "".join(
                        _figure(entry, subject, crops.get(id(subject))) for entry, subject in own
                    )
                    sections.append(f"<h3>{title} ({len(own):,})</h3><div class={outcome}>{figures}</div>")
        if unread := [entry for entry in self.entries if entry.problem]:
            items = "".join(f"<li>{_text(entry.name)}: {_text(entry.problem or '')}</li>" for entry in unread)
            sections.append(f"<h2>Not checked</h2><ul>{items}</ul>")
        template = Template((files("devoid.detection") / "report.html").read_text("utf-8"))
        return template.substitute(
            checked=counted(len(self.entries) - len(unread), "file"),
            date=datetime.now().strftime("%Y-%m-%d %H:%M"),
            left_out=_text(self.left_out),
            sections="\n".join(sections),
        ).encode()

    def _crops(self) -> dict[int, bytes]:
        """By the subjects' ids. Matches come before unsure subjects, where there are too many."""
        shown = [
            (e, s)
            for outcome in ("match", "unsure")
            for e in self.entries
            for s in e.subjects
            if s.outcome == outcome
        ]
        by_frame: dict[tuple[Path, float | None], list[Subject]] = {}
        for entry, subject in shown[:MOST_CROPS]:
            by_frame.setdefault((entry.source, subject.best.time), []).append(subject)

        def of_frame(frame: tuple[Path, float | None]) -> dict[int, bytes]:
            source, time = frame
            try:
                photo = read_photo(source, 1500) if time is None else read_frame(source, time, 1500)
            except (MediaError, OSError):
                return {}
            return {id(subject): _crop(photo, subject) for subject in by_frame[frame]}

        return {key: crop for crops in in_parallel(of_frame, by_frame) for key, crop in crops.items()}


def _crop(photo: Photo, subject: Subject) -> bytes:
    box = np.reshape(subject.best.xyxy, (2, 2))
    reach = 0.6 * max(*(box[1] - box[0]), 60)
    corner, end = np.maximum(box.mean(0) - reach, 0).astype(int), box.mean(0) + reach
    colour = PALETTE[0] if subject.outcome == "match" else UNSURE_COLOUR
    crop = photo.crop([*corner, *end])
    (small := crop.image()).thumbnail((_CROP_SIDE, _CROP_SIDE))  # first, so that the box's line stays thick
    reduced = Photo(np.asarray(small), crop.width, crop.height)
    return jpeg_bytes(draw_boxes(reduced, (box - corner).ravel(), None, [colour]), _CROP_SIDE)


def _figure(entry: Entry, subject: Subject, crop: bytes | None) -> str:
    picture = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(crop).decode()}">' if crop else ""
    when = f"<br>{' to '.join(map(clock, subject.times))}" if subject.times else ""
    reasons = _text(", ".join(map(label, subject.best.reasons.details)))
    return f"<figure>{picture}<figcaption><b>{_text(entry.name)}</b>{when}<br>{reasons}</figcaption></figure>"


def _text(text: str) -> str:
    return escape(printable(text))
