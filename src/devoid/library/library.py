"""`Library`: a photo folder that can be searched."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from devoid.detection import Detections, boxable
from devoid.encoding import ModelPair, Review, corrected_embeddings
from devoid.index import FirstStage, Folder, Report, Snapshot, Store, first_stage, updating
from devoid.library import filtering, reviewing, searching
from devoid.library.closer import CloserLooks
from devoid.library.filtering import Verdict
from devoid.library.listing import (
    IndexedFile,
    Status,
    checked,
    each_present,
    match_of,
    present,
    when_and_where,
)
from devoid.library.piles import Piles, piles
from devoid.library.searching import Found, Match
from devoid.library.suggesting import common_things
from devoid.media import DRAWN, LeftOut, read_photo
from devoid.models import unit
from devoid.query import Concept, Query, as_query, leaves
from devoid.scoring import METHODS, Answer, Scorer
from devoid.system import Progress


class Library:
    """A folder of photos and videos, or several, with the index. Only `update` and `filter` index anything.

    `exclude` holds globs of files to leave out. They add to those that `remember_exclusions` stored, and
    an empty list sets those aside.
    """

    def __init__(
        self,
        folder: str | os.PathLike | Sequence[str | os.PathLike],
        model: str | Path | None = None,
        detector: str | Path | None = None,
        exclude: Sequence[str] | None = None,
    ) -> None:
        typed = [folder] if isinstance(folder, str | bytes | os.PathLike) else list(folder)
        if not typed:
            raise ValueError("a library needs a folder; name at least one")
        self.__setstate__((Folder.each(typed, exclude), Store(), ModelPair(model, detector)))
        with self.store.open() as tables:
            for name, each in zip(typed, map(Folder, typed), strict=True):
                if not each.path.is_dir() and not tables.has_files(each.prefix):
                    cause = "this is a file; name its folder" if each.path.exists() else "no such folder"
                    raise FileNotFoundError(f"{os.fsdecode(name)}: {cause}")

    def __getstate__(self) -> tuple[list[Folder], Store, ModelPair]:
        return self.folders, self.store, self.models

    def __setstate__(self, state: tuple[list[Folder], Store, ModelPair]) -> None:
        self.folders, self.store, self.models = state
        self.roots = [folder.path for folder in self.folders]
        self.path = self.roots[0]
        self._snapshot: Snapshot | None = None
        self._stage: FirstStage | None = None
        self._loading, self._deriving = threading.Lock(), threading.Lock()
        self._looks = CloserLooks()
        self._not_opened: LeftOut | None = None

    def update(self, fast: bool = False, progress: Progress | None = None) -> Report:
        """Embed what is new or changed. `fast` leaves out the regions; `progress` gets (done, total)."""
        reports = (
            updating.update(self.store, folder, self.models, fast, progress) for folder in self.folders
        )
        report = sum(reports, Report())
        self._not_opened = report.left_out
        if (report.added or report.reused) and self.first_stage(snapshot := self.snapshot(), progress):
            _ = snapshot.wholes  # so that no search has to wait for these either
        return report

    def download(self, fast: bool = False, progress: Progress | None = None) -> None:
        """Fetch the models now, if they are not on this machine. `progress` gets bytes."""
        self.models.download(not fast, progress)

    def remember_exclusions(self) -> None:
        """Make `exclude` hold for every later use of these folders, in place of any earlier globs."""
        with self.store.open() as tables:
            for folder in self.folders:
                folder.remember_exclusions(tables)

    def left_out(self) -> LeftOut:
        """What the folders hold and the answers do not cover, as of the last update."""
        never_updated = (updating.not_opened(self.store, folder) for folder in self.folders)
        not_opened, status = self._not_opened or sum(never_updated, LeftOut()), self.status()
        unreadable = sum(cause != DRAWN for cause in status.skipped.values())
        return not_opened + LeftOut(unreadable, thin=int(self.snapshot().thin.sum()))

    def prune(self, force: bool = False) -> int:
        """Forget deleted and excluded files, and return their number."""
        return sum(updating.prune(self.store, folder, force) for folder in self.folders)

    def snapshot(self) -> Snapshot:
        """The stored evidence as it is now."""
        with self._loading, self.store.open() as tables:
            if self._snapshot is None or self._snapshot.change_count != tables.change_count():
                self._snapshot = self._stage = None  # frees their memory first
                self._snapshot = Snapshot(self.store, tables, self.folders, self.models)
            return self._snapshot

    def first_stage(self, snapshot: Snapshot, progress: Progress | None = None) -> FirstStage | None:
        """What spares a large library from reading all its regions. It is derived now if it is missing."""
        if snapshot.has_regions.sum() < first_stage.USED_FROM:
            return None
        with self._deriving:
            stage, calibration = self._stage, self.models.calibration()
            if not stage or stage.snapshot is not snapshot or stage.calibration != calibration:
                stage = self._stage = FirstStage(snapshot, calibration, progress)
            return stage

    def __len__(self) -> int:
        return len(self.snapshot())

    def __bool__(self) -> bool:
        return True

    @property
    def paths(self) -> list[Path]:
        """The indexed files, in the order of `score`'s columns."""
        return list(self.snapshot().paths)

    def files(self, paths: Iterable[Path] | None = None) -> Iterator[IndexedFile]:
        """What is known of every indexed file, or of those among `paths`."""
        snapshot = self.snapshot()
        for file in range(len(snapshot)) if paths is None else snapshot.among(paths):
            time = float(snapshot.times[file][0]) if file in snapshot.times else None
            has_regions = bool(snapshot.has_regions[file])
            yield IndexedFile(
                snapshot.path(file),
                snapshot.content(file),
                *snapshot.size(file),
                time,
                has_regions,
                *when_and_where(snapshot, file),
            )

    @property
    def calibrated(self) -> bool:
        """Whether the answers come with probabilities and a cut-off."""
        snapshot = self.snapshot()
        return bool(len(snapshot)) and self.models.calibration(bool(snapshot.has_regions.any())).fitted

    def has_changed(self, path: Path) -> bool:
        """Whether an indexed file has been edited since, so that its answers are those of its old content."""
        snapshot = self.snapshot()
        with suppress(OSError, ValueError):
            return snapshot.has_changed(snapshot.find(path))
        return False

    def resolve(self, file: Path) -> Path:
        """A file inside the library, however its path is spelt, as the index spells it."""
        resolved = (folder.resolve(file) for folder in self.folders)
        return next((path for path in resolved if any(map(path.is_relative_to, self.roots))), Path(file))

    def read(self, text: str | Query) -> Query:
        """The query with what its foreign or mistyped nouns are taken for."""
        return self.models.translated(as_query(text))

    def lacking(self, text: str | Query) -> dict[str, int]:
        """For each fact that a query wants, such as "date", how many files lack it and cannot match."""
        facts = [
            leaf.fact
            for leaf, wanted in leaves(as_query(text).tree)
            if wanted and isinstance(leaf, Concept) and leaf.fact
        ]
        snapshot = self.snapshot()
        counts = {fact.kind: int((snapshot.holds(fact) == 0).sum()) for fact in facts}
        return {kind: count for kind, count in counts.items() if count}

    def waiting(self) -> int:
        """How many of the folder's files an update would add or replace."""
        return sum(updating.waiting(self.store, folder, self.models) for folder in self.folders)

    def status(self) -> Status:
        snapshot = self.snapshot()
        with self.store.open() as tables:
            unusable = [row for folder in self.folders for row in tables.unusable(folder.prefix)]
            exclude = [glob for folder in self.folders for glob in folder.exclude(tables)]
        with_regions = int(snapshot.has_regions.sum())
        return Status(
            indexed=len(snapshot),
            with_regions=with_regions,
            outdated=with_regions - int(snapshot.is_current.sum()),
            clips=len(snapshot.times),
            skipped={Path(os.fsdecode(path)): problem for path, problem, gone in unusable if not gone},
            gone=sum(gone for *_, gone in unusable),
            exclude=exclude,
            calibrated=self.calibrated,
            away=any(folder.is_away() for folder in self.folders),
            index=self.store.path,
            model=self.models.photos.name if len(snapshot) else None,
            detector=self.models.regions.name if with_regions else None,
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
        snapshot = self._indexed(method)
        scores = np.empty((len(queries), len(snapshot)), np.float32)
        if queries and method != "logic":
            return snapshot.cosines(self._embeddings(queries, method, prior)).T
        if queries:
            scorer = self._scorer(snapshot, *queries)
            for files, part in snapshot.scan(
                np.arange(len(snapshot)), lambda each: scorer.scores(each, prior)
            ):
                scores[:, files] = part
        return scores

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
        copies: bool = False,
    ) -> list[Match]:
        """The best matches first. With `logic` and without `cutoff`, the photos that do not match follow.

        `like` is an example photo (a path, bytes, an image or an array), with which `text` may be empty.
        `refine` opens the leading photos for a closer look. `shortlist=False` scores every file in full,
        where the default scores the most promising until the best are settled. A shot that is saved as
        several files is one result, unless `copies` asks for each.
        """
        if top < 1:
            raise ValueError(f"top is {top}; ask for at least one result")
        query = None if like is not None and isinstance(text, str) and not text.strip() else as_query(text)
        snapshot = self._indexed(method)
        if (
            query
            and method != "logic"
            and any(
                leaf.kind == "fact" and not leaf.span.end - leaf.span.start for leaf, _ in leaves(query.tree)
            )
        ):
            raise ValueError(
                f"method {method} knows no dates or places; use logic with since, until and place"
            )
        example = (
            None
            if like is None
            else self.models.photos.features(read_photo(like, self.example_side)).embedding
        )
        if query is None or method != "logic":
            vectors = [
                *(self._embeddings([query], method) if query else ()),
                *([] if example is None else [example]),
            ]
            found = searching.by_vector(snapshot, unit(np.sum(vectors, 0)), as_likeness=method == "logic")
            return present(snapshot, self.folders, found, top, copies)
        scorer = self._scorer(snapshot, query)
        stage = None if shortlist is False else self.first_stage(snapshot)
        found = searching.by_logic(snapshot, stage, scorer, example, top, cutoff)
        if refine:
            look = self._looks.at(snapshot, scorer, None, example)
            found = searching.refined(
                found, look, top, lambda answer: (answer.matches is not False, answer.score)
            )
            found = ((file, answer) for file, answer in found if answer.matches is not False or not cutoff)
        return present(snapshot, self.folders, found, top, copies)

    def detect(
        self,
        text: str | Query,
        threshold: float | None = None,
        top: int | None = None,
        paths: Sequence[Path] | None = None,
        *,
        refine: bool | int = False,
    ) -> dict[Path, Detections]:
        """The boxes that fit a description, from stored regions, by photo and best first.

        Photos without any are left out. `paths` limits the search to those indexed files. `refine` opens
        the leading photos for a closer look: as many as are listed, or the number that it gives.
        """
        query, snapshot = boxable(as_query(text)), self._indexed("logic")
        files = self._files(snapshot, paths)
        if missing := int((~snapshot.has_regions[files]).sum()):
            raise ValueError(
                f"{missing:,} photos are indexed without regions; run `devoid index` or update() first"
            )
        scorer, least = self.scorer([query], True), 1.0 if threshold is None else threshold
        stage = self.first_stage(snapshot) if len(files) >= first_stage.USED_FROM else None
        found = searching.by_objects(snapshot, stage, scorer, files, least, top)
        if refine:
            count = (top or searching.MOST_REFINED) if refine is True else refine
            found = searching.refined(
                found, self._looks.at(snapshot, scorer, least), count, Answer.best_object
            )
        boxed = (
            (
                match.path,
                Detections.of(match.objects, query.text, snapshot.size(snapshot.find(match.path)), threshold),
            )
            for match in each_present(snapshot, self.folders, found)
        )
        return dict(islice(((path, boxes) for path, boxes in boxed if len(boxes)), top))

    def judge(
        self, text: str | Query, paths: Sequence[Path], *, boxes: bool | float = True, refine: bool = False
    ) -> list[Match]:
        """The answers for these indexed files, matching or not, with the boxes of all that was seen.

        A number for `boxes` also gives the boxes that do not match, from that confidence on.
        """
        snapshot = self._indexed("logic")
        files, scorer = self._files(snapshot, paths), self._scorer(snapshot, as_query(text))
        least = None if boxes is False else float(boxes)
        answers = dict(snapshot.each_answer(scorer, files, least))
        found: Iterable[Found] = [(file, answers[file]) for file in files.tolist()]
        if refine:
            found = map(self._looks.at(snapshot, scorer, 1.0 if least is None else least), found)
        return [checked(snapshot, file, match_of(snapshot, file, answer)) for file, answer in found]

    def filter(
        self,
        text: str | Query,
        *,
        fast: bool = False,
        progress: Progress | None = None,
        on_report: Callable[[Report], None] | None = None,
    ) -> Generator[Verdict, None, None]:
        """A verdict for every file, as soon as it is indexed. `on_report` gets the update's report."""
        return filtering.verdicts(self, as_query(text), fast, progress, on_report)

    def piles(self, text: str | Query, pile: str = "unsure", top: int = 60) -> Piles:
        """How many files a filter would keep, drop and be unsure of, and one pile's most doubtful."""
        snapshot = self._indexed("logic")
        return piles(snapshot, self.first_stage(snapshot), self._scorer(snapshot, as_query(text)), pile, top)

    def answer(self, text: str | Query, paths: Sequence[Path], holds: bool) -> list[Review]:
        """Say that a query holds of these indexed files, or that it does not. That outranks the models."""
        query, snapshot = as_query(text), self._indexed("logic")
        files = self._files(snapshot, [self.resolve(Path(path)) for path in paths])
        if changed := [snapshot.path(file) for file in files.tolist() if snapshot.has_changed(file)]:
            raise ValueError(
                f"{changed[0]} has changed since it was indexed; update the index, and look again"
            )
        given = reviewing.give(snapshot, self._scorer(snapshot, query), query, files, holds)
        self._scorer(snapshot, query)  # learns now, for the interfaces that have no index
        return given

    def answers(self, text: str | Query | None = None, paths: Sequence[Path] | None = None) -> list[Review]:
        """The answers about this library's photos, with their paths as they are now.

        `text` keeps those that say anything of that query, in whatever words, and `paths` those files'.
        """
        snapshot = self.snapshot()
        files = self._files(snapshot, paths and [self.resolve(Path(path)) for path in paths])
        every = (
            reviewing.answers() if text is None else reviewing.about(self._scorer(snapshot, as_query(text)))
        )
        return reviewing.of_files(snapshot, files, every)

    def common_things(self, text: str | Query, paths: Sequence[Path], count: int = 6) -> list[str]:
        """Things to exclude next: what many of these photos show, and the query does not name."""
        snapshot = self._indexed("logic")
        scorer = self._scorer(snapshot, as_query(text))
        return common_things(snapshot, scorer, self._files(snapshot, paths))[:count]

    @property
    def example_side(self) -> int:
        """The size, in pixels, that an example photo needs."""
        return self.models.side(regions=False)

    def _indexed(self, method: str) -> Snapshot:
        if method not in METHODS:
            raise ValueError(f"method is {method!r}; choose from {', '.join(METHODS)}")
        if not len(snapshot := self.snapshot()):
            raise ValueError(
                f"{self.path}: no photos are indexed here with this model; "
                "check the folder, then run `devoid index` or call update()"
            )
        return snapshot

    def _files(self, snapshot: Snapshot, paths: Sequence[Path] | None) -> np.ndarray:
        return np.arange(len(snapshot)) if paths is None else np.array([*map(snapshot.find, paths)], np.int64)

    def _scorer(self, snapshot: Snapshot, *queries: Query) -> Scorer:
        return self.scorer(queries, bool(snapshot.has_regions.any()))

    def scorer(self, queries: Sequence[Query], regions: bool) -> Scorer:
        """With all that a person's answers have taught by now."""
        scorer = self.models.scorer(queries, regions)
        return (
            self.models.scorer(queries, regions)
            if reviewing.learn(self.store, self.models, scorer)
            else scorer
        )

    def _embeddings(self, queries: Sequence[Query], method: str, prior: float | None = None) -> np.ndarray:
        calibration = self.models.calibration(regions=False)
        strengths = calibration.search_strength, calibration.choice_strength
        strength = float(np.interp(prior or 0, [0.05, 0.5], strengths)) if method == "correct" else 0
        return corrected_embeddings(self.models.photos, queries, strength)
