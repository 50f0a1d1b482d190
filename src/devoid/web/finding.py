"""A request's photos or objects, as the API lists them."""

import threading
from contextlib import suppress
from pathlib import Path

from devoid.detection import Detections
from devoid.detection.judging import subject_of
from devoid.library.ranking import Scorer
from devoid.library.snapshot import Snapshot
from devoid.models.runtime import cores
from devoid.query import Query, parse
from devoid.web import explaining
from devoid.web.gallery import Gallery, Unknown
from devoid.web.schema import Item, Results, Search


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
            held = self.library.snapshot()
            count = top + 1 if top else len(held)
            by_logic = bool(query) and search.method == "logic"
            cutoff = by_logic and not search.all and explaining.calibrated(self.library, held)
            items = {}
            if not (query or like):
                items = {file: self.gallery.item(held, file) for file in range(min(count, len(held)))}
            elif len(held):
                matches = self.library.search(query or "", count, search.method, like=like, cutoff=cutoff)
                held = self.library.snapshot()  # indexing may have gone on
                for match in matches:
                    if (file := _find(held, match.path)) is not None:
                        items[file] = item = self.gallery.item(held, file)
                        item.score, item.time, item.away = match.score, match.time, match.away
                        if query and cutoff:
                            item.reasons, item.fits = explaining.reasons(query, match.reasons), True
                if query and not cutoff:
                    explaining.judge(self.library, held, query, items)
        return _results(list(items.values()), top, held, cutoff)

    def objects(self, text: str, top: int | None) -> Results:
        query = parse(text)
        noun, items = subject_of(query).noun, []
        detections = self.detections(query, top and top + 1)
        held = self.library.snapshot()
        calibrated = explaining.calibrated(self.library, held)
        for path, found in detections.items():
            if (file := _find(held, path)) is None:
                continue
            for row, box in enumerate(explaining.boxes(found, noun, True, calibrated)):
                item = self.gallery.item(held, file)
                item.score, item.time, item.boxes = float(found.confidence[row]), found.time, [box]
                item.reasons = explaining.reasons(query, found.reasons[row]) if calibrated else []
                items.append(item)
        items.sort(key=lambda item: -(item.score or 0))
        return _results(items, top, held, cutoff=True)

    def detections(
        self, query: Query, top: int | None = None, paths: list[Path] | None = None
    ) -> dict[Path, Detections]:
        """Boxes from the files that have regions so far and have not been deleted."""
        with self._turn:
            held = self.library.snapshot()
            if not len(held):
                return {}
            if held.has_regions.any() and not held.has_regions.all():
                paths = [path for path in paths or held.paths if held.has_regions[held.find(path)]]
            found = self.library.detect(query, top=top, paths=paths)
        away = self.library.folder.is_away()
        return {path: boxes for path, boxes in found.items() if away or path.exists()}

    def photo(self, id: str, text: str) -> Item:
        """One photo with all that there is to say about it for a query."""
        path = self.gallery.entry(id).path
        with self._turn:
            held = self.library.snapshot()
            if (file := _find(held, path)) is None:
                raise Unknown("this photo has left the index; search again")
            item = self.gallery.item(held, file)
            if text.strip():
                query = parse(text)
                explaining.judge(self.library, held, query, {file: item})
                item.boxes = explaining.sightings(self.library, held, query, file)
                if file in held.times:
                    item.time = Scorer(held, self.library.observer, [query.tree]).moment(query.tree, file)
        return item


def _find(held: Snapshot, path: Path) -> int | None:
    with suppress(ValueError):
        return held.find(path)
    return None


def _results(items: list[Item], top: int | None, held: Snapshot, cutoff: bool) -> Results:
    return Results(
        items=items[:top], more=len(items) > (top or len(items)), searched=len(held), cutoff=cutoff
    )
