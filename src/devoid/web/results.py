"""The library's answers as the API lists them."""

import threading
from itertools import pairwise
from pathlib import Path

from devoid.detection import Detections, boxable
from devoid.library import IndexedFile, Match, Reasons
from devoid.query import Query, parse
from devoid.system import cores
from devoid.web.gallery import Gallery, Unknown
from devoid.web.schema import Box, Item, Part, Reading, Reason, Results, Search


def reading(query: Query) -> Reading:
    roles = {mark.span.start: mark.role for mark in query.marks}
    edges = sorted({0, len(query.text), *(edge for mark in query.marks for edge in mark.span)})
    return Reading(
        text=query.text,
        description=query.describe(),
        notes=list(query.notes),
        wanted=list(query.wanted),
        unwanted=list(query.unwanted),
        parts=[Part(text=query.text[a:b], role=roles.get(a), start=a, end=b) for a, b in pairwise(edges)],
    )


class Finder:
    """Nothing indexed yet gives no results and no error: the page asks again as indexing goes on."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.library = gallery, gallery.library
        # A search uses every core already, so more at once would only take memory.
        self._turn = threading.Semaphore(min(cores(), 2))

    def photos(self, search: Search, top: int | None) -> Results:
        query = parse(search.q) if search.q.strip() else None
        like = self.gallery.example(search.like) if search.like else None
        with self._turn:
            count = top + 1 if top else len(self.library)
            cutoff = bool(query) and search.method == "logic" and not search.all and self.library.calibrated
            if not (query or like) or not len(self.library):
                files = zip(range(count), self.library.files(), strict=False)
                return self._results([self.gallery.item(file) for _, file in files], top, cutoff)
            matches = self.library.search(query or "", count, search.method, like=like, cutoff=cutoff)
            files_by_path = {file.path: file for file in self.library.files(match.path for match in matches)}
            matches = judged = [match for match in matches if match.path in files_by_path]
            if query and search.method != "logic" and matches:  # both sides show what `logic` makes of them
                judged = self.library.judge(query, [match.path for match in matches], boxes=False)
        items = [self._item(files_by_path[each.path], each) for each in judged]
        for item, match in zip(items, matches, strict=True):
            item.score, item.time, item.away = match.score, match.time, match.away
        lacking = self.library.lacking(query) if query and search.method == "logic" else {}
        return self._results(items, top, cutoff).model_copy(update={"lacking": lacking})

    def objects(self, text: str, top: int | None, refine: int = 0) -> Results:
        detections, items = self.detections(boxable(parse(text)), top and top + 1, refine=refine), []
        calibrated = self.library.calibrated
        for place, file in enumerate(self.library.files(detections)):
            found = detections[file.path]
            for xyxy, confidence, reasons, time in zip(
                found.xyxy.tolist(), found.confidence.tolist(), found.reasons, found.seconds, strict=True
            ):
                subject, item = reasons.details[0], self.gallery.item(file)
                shown = subject.probability if calibrated else None
                item.boxes = [Box(name=subject.name, wanted=True, xyxy=xyxy, probability=shown, time=time)]
                item.score, item.time, item.reasons = (
                    confidence,
                    time,
                    _reasons(reasons) if calibrated else [],
                )
                item.closer = place < refine
                items.append(item)
        items.sort(key=lambda item: (not item.closer, -(item.score or 0)))
        return self._results(items, top, cutoff=True)

    def detections(
        self, query: Query, top: int | None = None, paths: list[Path] | None = None, refine: int = 0
    ) -> dict[Path, Detections]:
        """Boxes from the files that have regions so far."""
        with self._turn:
            status = self.library.status()
            if 0 < status.with_regions < status.indexed:
                paths = [file.path for file in self.library.files(paths) if file.has_regions]
            return self.library.detect(query, top=top, paths=paths, refine=refine) if status.indexed else {}

    def photo(self, id: str, text: str, refine: bool = False) -> Item:
        """One photo with all that there is to say about it for a query."""
        with self._turn:
            if not (file := next(self.library.files([self.gallery.entry(id).path]), None)):
                raise Unknown("this photo has left the index; search again")
            if not text.strip():
                return self.gallery.item(file)
            (match,) = self.library.judge(text, [file.path], refine=refine)
        item = self._item(file, match)
        for box in (box for box in (*match.objects, *match.sightings) if box.matches):
            shown = None if match.matches is None else box.reasons.get(box.name, box.confidence)
            item.boxes.append(
                Box(name=box.name, wanted=box.wanted, xyxy=box.xyxy, probability=shown, time=box.time)
            )
        return item

    def _item(self, file: IndexedFile, match: Match) -> Item:
        answer = {"score": match.score, "time": match.time, "fits": match.matches, "verdict": match.verdict}
        return self.gallery.item(file).model_copy(
            update=answer | {"reasons": _reasons(match.reasons), "boxes": []}
        )

    def _results(self, items: list[Item], top: int | None, cutoff: bool) -> Results:
        more = len(items) > (top or len(items))
        return Results(items=items[:top], more=more, searched=len(self.library), cutoff=cutoff)


def _reasons(reasons: Reasons) -> list[Reason]:
    """The wanted concepts first."""
    ordered = sorted(reasons.details, key=lambda reason: not reason.wanted)
    return [Reason(name=r.name, wanted=r.wanted, probability=r.probability, seen=r.seen) for r in ordered]
