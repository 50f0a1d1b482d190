"""`Library`: a photo folder that can be searched."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.detection.observer import Observer, as_query, query_vectors
from devoid.library import indexing, objects, ranking, refining, store
from devoid.library.folder import Folder
from devoid.library.indexing import Progress, Report
from devoid.library.ranking import Scorer
from devoid.library.snapshot import Snapshot
from devoid.media import read_photo
from devoid.models import unit
from devoid.query import Query
from devoid.scoring import METHODS, logic

if TYPE_CHECKING:
    from devoid.detection import Detections
    from devoid.library.filtering import Verdict


@dataclass(frozen=True)
class Match:
    path: Path
    score: float
    reasons: dict[str, float] = field(default_factory=dict)  # each concept's probability
    time: float | None = None  # of a clip's best moment, in seconds
    away: bool = False  # the file cannot be reached now


@dataclass(frozen=True)
class Status:
    """What the index holds for a folder and these models."""

    indexed: int
    with_regions: int
    clips: int
    skipped: dict[Path, str]
    gone: int  # deleted or moved files that `prune` would forget
    exclude: list[str]
    calibrated: bool
    away: bool


class Library:
    """A folder of photos and videos with its index. Only `update` and `prune` read the whole folder.

    `exclude` holds globs of files to leave out. The index remembers them until others are given.
    """

    def __init__(
        self,
        folder: str | os.PathLike,
        model: str | Path | None = None,
        detector: str | Path | None = None,
        exclude: Sequence[str] | None = None,
    ) -> None:
        self.folder, self.store, self.observer = Folder(folder), store.Store(), Observer(model, detector)
        self._snapshot: Snapshot | None = None
        self._loading = threading.Lock()
        with self.store.open() as db:
            if not self.folder.path.is_dir() and not self.folder.has_files(db):
                cause = "this is a file; name its folder" if self.folder.path.exists() else "no such folder"
                raise FileNotFoundError(f"{os.fsdecode(folder)}: {cause}")
            if exclude is not None:
                self.folder.set_exclude(db, [exclude] if isinstance(exclude, str) else exclude)

    def update(self, fast: bool = False, progress: Progress | None = None) -> Report:
        """Embed what is new or changed. `fast` leaves out the regions; `progress` gets (done, total)."""
        return indexing.update(self.store, self.folder, self.observer, fast, progress)

    def prune(self, force: bool = False) -> int:
        """Forget deleted and excluded files, and return their number."""
        return indexing.prune(self.store, self.folder, force)

    def snapshot(self) -> Snapshot:
        """The stored evidence as it is now."""
        with self._loading, self.store.open() as db:
            if self._snapshot is None or self._snapshot.change_count != store.change_count(db):
                self._snapshot = None  # frees its memory first
                self._snapshot = Snapshot(self.store, db, self.folder, self.observer)
            return self._snapshot

    @property
    def paths(self) -> list[Path]:
        """The indexed files, in the order of `score`'s columns."""
        return list(self.snapshot().paths)

    def waiting(self) -> int:
        """How many of the folder's files an update would add or replace."""
        if self.folder.is_away():
            return 0
        held, prefix = set(self.snapshot().names), self.folder.prefix
        with self.store.open() as db:
            files = self.folder.scan(db).files
            query = "SELECT path, size, mtime, problem FROM files WHERE path > ? AND path < ?"
            return len(files) - sum(
                files.get(path[len(prefix) :]) == (size, mtime) and (path in held or problem is not None)
                for path, size, mtime, problem in db.execute(query, self.folder.bounds)
            )

    def status(self) -> Status:
        held = self.snapshot()
        with self.store.open() as db:
            query = """SELECT path, problem, gone FROM files
                       WHERE path > ? AND path < ? AND (gone OR problem NOT NULL)"""
            rows = db.execute(query, self.folder.bounds).fetchall()
            exclude = self.folder.exclude(db)
        with_regions = int(held.has_regions.sum())
        return Status(
            indexed=len(held),
            with_regions=with_regions,
            clips=len(held.times),
            skipped={Path(os.fsdecode(path)): problem for path, problem, gone in rows if not gone},
            gone=sum(gone for *_, gone in rows),
            exclude=exclude,
            calibrated=bool(len(held)) and self.observer.calibration(with_regions > 0).fitted,
            away=self.folder.is_away(),
        )

    def score(
        self, texts: Sequence[str | Query], method: str = "logic", prior: float | None = None
    ) -> np.ndarray:
        """An array (texts, paths): log-probabilities for `logic`, cosines otherwise.

        `prior` is the chance that a named concept is in a photo. Give 0.5 to choose among captions.
        """
        if prior is not None and not 0 < prior < 1:
            raise ValueError(f"prior is {prior}; give a chance between 0 and 1")
        queries = [as_query(text) for text in ([texts] if isinstance(texts, str | Query) else texts)]
        held = self._held(method)
        if not queries:
            return np.empty((0, len(held)), np.float32)
        if method != "logic":
            return held.file_cosines(self._vectors(queries, method, prior)).T
        scorer = Scorer(held, self.observer, [query.tree for query in queries])
        odds = scorer.odds(np.arange(len(held)))
        if prior is None:
            return np.array([logic.rank(query.tree, odds, scorer.numbers) for query in queries], np.float32)
        return np.array(
            [logic.choose(query.tree, odds, scorer.numbers, prior) for query in queries], np.float32
        )

    def search(
        self,
        text: str | Query = "",
        top: int = 20,
        method: str = "logic",
        *,
        like: Any = None,
        cutoff: bool = True,
        refine: bool = False,
        shortlist: bool | None = None,
    ) -> list[Match]:
        """The best matches first. `logic` lists only plausible ones, unless `cutoff` is false.

        `like` is an example photo (a path, bytes, an image or an array), with which `text` may be empty.
        `refine` opens the leading photos for a closer look. `shortlist` reads the regions of the likeliest
        files only. By default a large library tries that first, then the rest if too few match.
        """
        if top < 1:
            raise ValueError(f"top is {top}; ask for at least one result")
        query = None if like is not None and isinstance(text, str) and not text.strip() else as_query(text)
        held = self._held(method)
        example = None
        if like is not None:
            example = self.observer.photos.look(read_photo(like, self.observer.side(regions=False))).vector
        if query is not None and method == "logic":
            matches = self._by_logic(held, query, example, top, cutoff, refine, shortlist)
        else:
            vectors = [
                *(self._vectors([query], method, None) if query else ()),
                *([] if example is None else [example]),
            ]
            matches = _by_vector(held, unit(np.sum(vectors, 0)), as_likeness=method == "logic")
        return self._present(matches, top)

    def detect(
        self,
        text: str | Query,
        threshold: float | None = None,
        top: int | None = None,
        paths: Sequence[Path] | None = None,
    ) -> dict[Path, Detections]:
        """The boxes that fit a description, from stored regions, by photo and best first.

        Photos without any are left out. `paths` limits the search to those indexed files.
        """
        held = self._held("logic")
        files = None if paths is None else np.array([held.find(path) for path in paths], np.int64)
        return objects.detect(held, self.observer, as_query(text), threshold, top, files)

    def filter(self, text: str | Query) -> Iterator[Verdict]:
        """A verdict for every file: keep, drop, unsure or error."""
        from devoid.library.filtering import verdicts

        return verdicts(self, as_query(text))

    def _held(self, method: str) -> Snapshot:
        if method not in METHODS:
            raise ValueError(f"method is {method!r}; choose from {', '.join(METHODS)}")
        held = self.snapshot()
        if not len(held):
            raise ValueError(
                f"{self.folder.path}: no photos are indexed here with this model; "
                "check the folder, then run `devoid index` or call update()"
            )
        return held

    def _vectors(self, queries: Sequence[Query], method: str, prior: float | None) -> np.ndarray:
        numbers = self.observer.calibration(regions=False)
        strengths = numbers.search_strength, numbers.choice_strength
        strength = float(np.interp(prior or 0, [0.05, 0.5], strengths)) if method == "correct" else 0
        return query_vectors(self.observer.photos, queries, strength)

    def _by_logic(
        self,
        held: Snapshot,
        query: Query,
        example: np.ndarray | None,
        top: int,
        cutoff: bool,
        refine: bool,
        shortlist: bool | None,
    ) -> Iterator[Match]:
        scorer, tree = Scorer(held, self.observer, [query.tree]), query.tree
        numbers = scorer.numbers
        bonus = np.zeros(len(held), np.float32)
        if example is not None:
            bonus = logic.likeness(held.file_cosines(example[None])[:, 0])
        if shortlist or (shortlist is None and len(held) > ranking.EXHAUSTIVE_UP_TO):
            files, odds = scorer.shortlist(tree, bonus, top)
            # Something rare and small shows in regions alone, so "nothing more matches" needs them all.
            if (
                not shortlist
                and cutoff
                and numbers.fitted
                and (logic.plausibility(tree, odds, numbers) > 0.5).sum() < top
            ):
                files, odds = scorer.everything()
        else:
            files, odds = scorer.everything()
        if refine:
            refining.refine(scorer, self.observer, tree, files, odds, bonus, top)
        scores = logic.rank(tree, odds, numbers) + bonus[files]
        order = np.lexsort((files, -scores))
        if cutoff and numbers.fitted:
            order = order[logic.plausibility(tree, odds, numbers)[order] > 0.5]
        reasons = logic.reasons(tree, odds, numbers) | logic.second_readings(tree, odds, numbers)
        for place in order:
            file = int(files[place])
            shown = {name: float(values[place]) for name, values in reasons.items() if numbers.fitted}
            shown = {name: p for name, p in shown.items() if not np.isnan(p)}
            time = scorer.moment(tree, file) if file in held.times else None
            yield Match(held.path(file), float(scores[place]), shown, time)

    def _present(self, matches: Iterator[Match], top: int) -> list[Match]:
        """Leave out files deleted since the last update, and mark those whose drive is away."""
        listed, away = [], self.folder.is_away()
        for match in matches:
            try:
                match.path.stat()
                listed.append(match)
            except OSError as error:
                if away or not isinstance(error, FileNotFoundError) or self.folder.is_behind_link(match.path):
                    listed.append(replace(match, away=True))
            if len(listed) == top:
                break
        return listed


def _by_vector(held: Snapshot, vector: np.ndarray, as_likeness: bool) -> Iterator[Match]:
    scores = held.file_cosines(vector[None])[:, 0]
    for file in np.argsort(-scores, kind="stable").tolist():
        time = None
        if file in held.times:
            time = float(held.times[file][(held.whole[held.frames(np.array([file]))] @ vector).argmax()])
        yield Match(
            held.path(file), float(logic.likeness(scores[file]) if as_likeness else scores[file]), time=time
        )
