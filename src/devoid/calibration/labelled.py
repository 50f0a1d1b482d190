"""Labelled photos with their stored evidence."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from devoid.datasets.shares import Shares, read_shares
from devoid.datasets.tables import find_files, read_json
from devoid.encoding import PromptEncoder
from devoid.index.records import batches
from devoid.library import Library
from devoid.query import Concept, Query, Span
from devoid.scoring import Calibration, Evidence, Scorer
from devoid.scoring.claims import Thing
from devoid.scoring.presence import Presence

MOST_PHOTOS = 1500  # of one set; the numbers are shared by all words, and need no more


@dataclass(frozen=True)
class Labelled:
    """One labelled folder. Its library has to be up to date, with regions, before anything is fitted."""

    library: Library
    shares: Shares
    captions: Sequence[Sequence[str]]  # of each photo

    @classmethod
    def read(
        cls, library: Library, labels: str | os.PathLike, captions: str | os.PathLike | None = None
    ) -> "Labelled":
        """From boxes or area labels, and a COCO captions file."""
        every = read_shares(labels, library.path)
        rows = np.sort(np.random.default_rng(0).permutation(len(every.files))[:MOST_PHOTOS])
        by_label = {label: shares[rows] for label, shares in every.by_label.items()}
        shares = Shares(
            [every.files[r] for r in rows], by_label, every.boxed and [every.boxed[r] for r in rows]
        )
        said = read_coco_captions(captions, library.path) if captions else {}
        return cls(library, shares, [said.get(file, []) for file in shares.files])

    @property
    def labels(self) -> list[str]:
        return list(self.shares.by_label)

    @cached_property
    def present(self) -> np.ndarray:
        """(photos, labels)"""
        return np.stack(list(self.shares.by_label.values()), 1) > 0

    @cached_property
    def evidence(self) -> Evidence:
        return self.evidence_of(range(len(self.shares.files)))

    def evidence_of(self, rows: Iterable[int]) -> Evidence:
        snapshot, resolve = self.library.snapshot(), self.library.resolve
        files = np.array([snapshot.find(resolve(self.shares.files[row])) for row in rows])
        if not snapshot.is_current[files].all():
            raise ValueError(
                f"{self.library.path}: the index is not up to date; run `devoid index` or update()"
            )
        ((_, evidence),) = batches(snapshot.records(files))
        return evidence

    def scorer(self, queries: Sequence[Query], calibration: Calibration) -> Scorer:
        return PromptEncoder(self.library.models.photos, self.library.models.regions, calibration).scorer(
            queries
        )

    def measured(self, words: Sequence[str], calibration: Calibration) -> tuple[Presence, list[Thing]]:
        """These things in every photo."""
        scorer = self.scorer([_query_for(word) for word in words], calibration)
        things = [
            next(leaf for leaf in claims.leaves() if isinstance(leaf, Thing)) for claims in scorer.claims
        ]
        return scorer.presence(self.evidence), things

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """Labels (A, B) that often, but not always, come together: "A without B" is then hard."""
        both = self.present.T.astype(int) @ self.present
        count = both.diagonal()[:, None]
        hard = np.argwhere((both >= np.maximum(4, count / 4)) & (count - both >= 4)).tolist()
        return [(a, b) for a, b in hard[:: len(hard) // 200 + 1]]

    @cached_property
    def plausible(self) -> np.ndarray:
        """(photos, 3): the absent labels that most often go with each photo's own."""
        together = self.present @ (self.present.T.astype(int) @ self.present)
        return np.argsort(np.where(self.present, 1, -together), 1, kind="stable")[:, :3]


def _query_for(word: str) -> Query:
    """A label is one thing, whatever the parser would make of its words."""
    return Query(word, Concept(word.lower().replace("_", " "), Span(0, len(word))), word, None, ())


def read_coco_captions(path: str | os.PathLike, images: Path) -> dict[Path, list[str]]:
    data = read_json(Path(path))
    captions: dict[Path, list[str]] = defaultdict(list)
    try:
        names = {image["id"]: image["file_name"] for image in data["images"]}
        files = dict(zip(names, find_files(list(names.values()), images, str(path)), strict=True))
        for record in data["annotations"]:
            captions[files[record["image_id"]]] += filter(None, [record["caption"].strip()])
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path}: not a COCO captions file (at {error}); name one, or leave it out"
        ) from error
    return captions
