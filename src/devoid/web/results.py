"""The library's answers as the API lists them."""

import threading
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path

from devoid.detection import Detections, boxable
from devoid.library import IndexedFile, Match, Reasons
from devoid.query import Query, Role, flipped, parts
from devoid.system import cores
from devoid.web.gallery import Gallery, Unknown, display_name
from devoid.web.schema import Asked, Box, Chip, Item, Part, Pile, Reading, Reason, Results, Search


def reading(query: Query, flips: Collection[int] = ()) -> Reading:
    """Of a query as it was typed. The marks and the chips show it with `flips` applied."""
    named = parts(query)
    turned = [span for number, part in enumerate(named) if number in flips for span in part.spans]
    opposite: dict[Role, Role] = {"wanted": "unwanted", "unwanted": "wanted", "cue": "cue"}
    roles = {
        mark.span.start: opposite[mark.role]
        if any(a <= mark.span.start and mark.span.end <= b for a, b in turned)
        else mark.role
        for mark in query.marks
    }
    edges = sorted({0, len(query.text), *(edge for mark in query.marks for edge in mark.span)})
    meant = flipped(query, flips)
    return Reading(
        text=query.text,
        description=meant.describe(),
        notes=list(query.notes),
        wanted=list(meant.wanted),
        unwanted=list(meant.unwanted),
        parts=[Part(text=query.text[a:b], role=roles.get(a), start=a, end=b) for a, b in pairwise(edges)],
        chips=[
            Chip(
                text=part.text,
                wanted=part.wanted != (number in flips),
                kind=part.kind,
                added=part.spans[0].start == len(query.text),
            )
            for number, part in enumerate(named)
        ],
    )


class Finder:
    """Nothing indexed yet gives no results and no error: the page asks again as indexing goes on."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.library = gallery, gallery.library
        # A search uses every core already, so more at once would only take memory.
        self._turn = threading.Semaphore(min(cores(), 2))

    def photos(self, search: Search, top: int | None, copies: bool = False) -> Results:
        query = None if search.is_empty else search.query()
        like = self.gallery.example(search.like, search.like_time) if search.like else None
        with self._turn:
            count = top + 1 if top else len(self.library)
            cutoff = bool(query) and search.method == "logic" and not search.all and self.library.calibrated
            if not (query or like) or not len(self.library):
                files = zip(range(count), self.library.files(), strict=False)
                return self._results([self.gallery.item(file) for _, file in files], top, cutoff)
            matches = self.library.search(
                query or "", count, search.method, like=like, cutoff=cutoff, copies=copies
            )
            files_by_path = {file.path: file for file in self.library.files(match.path for match in matches)}
            matches = judged = [match for match in matches if match.path in files_by_path]
            if query and search.method != "logic" and matches:  # both sides show what `logic` makes of them
                judged = self.library.judge(query, [match.path for match in matches], boxes=False)
        items = [self._item(files_by_path[each.path], each) for each in judged]
        for item, match in zip(items, matches, strict=True):
            item.score, item.time, item.away = match.score, match.time, match.away
            item.changed, item.copies = (
                match.changed,
                [display_name(self.library, path) for path in match.copies],
            )
        lacking = self.library.lacking(query) if query and search.method == "logic" else {}
        return self._results(items, top, cutoff).model_copy(update={"lacking": lacking})

    def objects(self, query: Query, top: int | None, refine: int = 0) -> Results:
        detections, items = self.detections(boxable(query), top and top + 1, refine=refine), []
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
        status = self.library.status()
        items.sort(key=lambda item: (not item.closer, -(item.score or 0)))
        results, without = self._results(items, top, cutoff=True), status.indexed - status.with_regions
        return results.model_copy(update={"searched": status.with_regions, "without_regions": without})

    def pile(self, asked: Pile, top: int | None) -> Results:
        """Each photo has the one box that it is in doubt for."""
        with self._turn:
            if not len(self.library):
                return self._results([], top, cutoff=True)
            counts, doubts, _ = self.library.piles(asked.query(), asked.pile, top or len(self.library))
        items = []
        for file, (match, reason, box) in zip(
            self.library.files(d.match.path for d in doubts), doubts, strict=True
        ):
            item = self._item(file, match)
            item.doubt = reason
            if box and not item.changed:
                shown = match.reasons.get(reason or "") if box.name == reason else None
                item.boxes = [
                    Box(name=box.name, wanted=box.wanted, xyxy=box.xyxy, probability=shown, time=box.time)
                ]
                item.time = box.time
            items.append(item)
        more = counts[asked.pile] > len(items)
        return Results(items=items, more=more, searched=len(self.library), cutoff=True, piles=counts)

    def suggestions(self, asked: Asked) -> list[str]:
        with self._turn:
            if asked.is_empty or not self.library.calibrated:
                return []
            return self.library.common_things(
                query := asked.query(), [m.path for m in self.library.search(query, 40)]
            )

    def detections(
        self, query: Query, top: int | None = None, paths: list[Path] | None = None, refine: int = 0
    ) -> dict[Path, Detections]:
        """Boxes from the files that have regions so far."""
        with self._turn:
            status = self.library.status()
            if not status.with_regions:
                return {}
            if status.with_regions < status.indexed:
                paths = [file.path for file in self.library.files(paths) if file.has_regions]
            found = self.library.detect(query, top=top, paths=paths, refine=refine)
            # Old boxes do not belong on new pixels.
            return {path: boxes for path, boxes in found.items() if not self.library.has_changed(path)}

    def photo(self, id: str, asked: Asked, refine: bool = False) -> Item:
        """One photo with all that there is to say about it for a query."""
        with self._turn:
            if not (file := next(self.library.files([self.gallery.entry(id).path]), None)):
                raise Unknown("this photo has left the index; search again")
            if asked.is_empty:
                return self.gallery.item(file)
            (match,) = self.library.judge(asked.query(), [file.path], boxes=0, refine=refine)
        item = self._item(file, match)
        if match.changed:
            return item
        seen = [box for box in match.objects if box.matches or next(iter(box.reasons.values()), 0) > 0.5]
        item.subjects = len(seen)
        for box in (box for box in (*match.objects, *match.sightings) if box.matches):
            shown = None if match.matches is None else box.reasons.get(box.name, box.confidence)
            item.boxes.append(
                Box(name=box.name, wanted=box.wanted, xyxy=box.xyxy, probability=shown, time=box.time)
            )
        return item

    def _item(self, file: IndexedFile, match: Match) -> Item:
        answer = {"score": match.score, "time": match.time, "fits": match.matches, "verdict": match.verdict}
        answer |= {"answered": match.answered, "changed": match.changed, "away": match.away}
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
