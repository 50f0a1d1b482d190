"""What a search scans before it reads any regions: the vocabulary's logits, and the regions' codes."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, reduce
from pathlib import Path

import numpy as np

from devoid import vocabulary
from devoid.index.mapped import Arrays, read_arrays, write_arrays
from devoid.index.records import batches
from devoid.index.segments import BY_COLUMN, writing
from devoid.index.snapshot import Snapshot
from devoid.query import Concept, Fact
from devoid.scoring import Answers, Calibration, Evidence, Prompt, Scorer
from devoid.scoring.claims import Has, Some, Thing, sides
from devoid.scoring.codes import Basis, joined_words
from devoid.scoring.estimates import Estimates, is_exact
from devoid.scoring.features import FrameFeatures, from_steps, in_steps
from devoid.system import Progress, in_parallel
from devoid.vocabulary import Meaning

VERSION = 1  # of what is derived. Raise it with any change to how a thing's logits or the codes are computed.
USED_FROM = 200  # files with regions; fewer are quicker scored in full
_SAMPLE = 128  # files, on which the codes' basis is fitted
_AT_ONCE = 65_536  # files


def _key(meaning: Meaning) -> int:
    return int.from_bytes(hashlib.sha256(repr((meaning.name, meaning.kinds)).encode()).digest()[:7])


class FirstStage:
    """Of a snapshot's files that have regions. Making one derives whatever the index's folder lacks."""

    def __init__(
        self, snapshot: Snapshot, calibration: Calibration, progress: Progress | None = None
    ) -> None:
        self.snapshot, self.calibration, models = snapshot, calibration, snapshot.models
        self.files = np.flatnonzero(snapshot.has_regions)
        pair = f"regions-{models.photos.key}-{models.regions.key}"
        source = f"{VERSION} {calibration.fingerprint} {vocabulary.source()}"
        folder = snapshot.store.derived / f"{pair}.{hashlib.sha256(source.encode()).hexdigest()[:16]}"
        arrays = read_arrays(folder / "basis") or self._begin(folder, pair)
        self.basis = Basis(*(arrays[name] for name in Basis._fields))
        self._columns = {key: column for column, key in enumerate(arrays["things"].tolist())}
        self.segments, self._first = snapshot.derived(folder, self.files, self._derive, True, progress)
        self._rows = snapshot.frame_rows(self._first, self.files)

    @cached_property
    def _every_thing(self) -> Callable[[Evidence], list[FrameFeatures]]:
        return self.snapshot.models.every_thing(self.calibration)

    def _begin(self, folder: Path, pair: str) -> Arrays:
        """Fit a basis, and delete what was made with another basis or calibration."""
        snapshot = self.snapshot
        with writing(snapshot.store):
            if arrays := read_arrays(folder / "basis"):
                return arrays
            for outdated in folder.parent.glob(f"{pair}.*"):
                shutil.rmtree(outdated, ignore_errors=True)
            shuffled = np.random.default_rng(0).permutation(self.files)
            sample = shuffled[: max(1, np.searchsorted(np.cumsum(snapshot.counts[shuffled]), _SAMPLE))]
            _, evidence = max(batches(snapshot.records(sample)), key=lambda batch: len(batch[0]))
            arrays = Basis.fit(self._every_thing(evidence)[0])._asdict()
            arrays["things"] = np.array([*map(_key, vocabulary.every_meaning())])
            write_arrays(folder / "basis", [arrays])
        return arrays

    def _derive(self, evidence: Evidence) -> Arrays:
        assert evidence.regions
        built = {
            name: np.asarray(getattr(evidence.regions, name)) for name in ("embeddings", "roi_embeddings")
        }
        regions = replace(evidence.regions, **built)
        groups = self._every_thing(replace(evidence, regions=regions))
        logits = {name: in_steps(np.hstack([getattr(each, name) for each in groups])).T for name in BY_COLUMN}
        return logits | self.basis.encode(regions, self.calibration)

    def column(self, meaning: Meaning) -> int | None:
        return self._columns.get(_key(meaning))

    def is_stored(self, meaning: Meaning) -> bool:
        return self.column(meaning) is not None

    def is_exact(self, scorer: Scorer) -> bool:
        """Whether the estimates for a scorer of one query are its answers."""
        claims = scorer.claims[0]
        leaves = (leaf for claim in (claims.ranking, claims.verdict) for leaf, _ in sides(claim))
        ranked_as = (leaf for leaf in claims.leaves() if isinstance(leaf, Some) and leaf.ranked_as)
        return not any(ranked_as) and all(is_exact(leaf, self.is_stored) for leaf in leaves)

    def stored(self, name: str, column: int) -> np.ndarray:
        """For each frame."""
        return self.segments.joined(lambda part: part[name][column])[self._rows]

    def best_regions(self, words: np.ndarray) -> np.ndarray:
        names = "codes", "offsets", "steps", "centres"
        return self.segments.scan(self._rows, names, lambda block: self.basis.best_regions(block, words))

    def scan(self, scorer: Scorer, work: Callable[[Estimates], Answers]) -> Answers:
        """`work` on the estimates for a scorer of one query. The rows follow `files`."""
        snapshot, columns = self.snapshot, _Columns(self, scorer)
        counts = snapshot.counts[self.files]
        edges, outdated = np.r_[0, np.cumsum(counts)], not snapshot.is_current[self.files].all()
        times, thin = None, snapshot.thin[self.files]
        if snapshot.times:
            times = np.full(edges[-1], np.nan)
            for file, own in snapshot.times.items():
                if snapshot.has_regions[file]:
                    times[edges[place := self.files.searchsorted(file)] : edges[place + 1]] = own

        def of_part(start: int) -> Answers:
            end = min(start + _AT_ONCE, len(counts))
            frames = slice(edges[start], edges[end])
            evidence = Evidence(np.empty((frames.stop - frames.start, 0)), outdated=outdated)
            evidence = replace(evidence, contents=snapshot.contents[self.files[start:end]])
            if times is not None:
                evidence = replace(
                    evidence, frames=counts[start:end], times=times[frames], thin=thin[start:end]
                )
            return work(Estimates(_Part(columns, frames), evidence, scorer))

        return Answers.gathered(list(in_parallel(of_part, range(0, len(counts), _AT_ONCE))))


class _Columns:
    """All that one query reads of every frame, each scanned once."""

    def __init__(self, stage: FirstStage, scorer: Scorer) -> None:
        snapshot, leaves, prompts = stage.snapshot, list(scorer.claims[0].leaves()), scorer.prompts
        self.stage, self.stored = stage, cache(stage.stored)
        things = (leaf for leaf in leaves if isinstance(leaf, Thing))
        meanings = dict.fromkeys(each for thing in things for each in (thing.meaning, thing.unless) if each)
        self.parts = {meaning: list(dict.fromkeys(self._parts(meaning))) for meaning in meanings}
        unknown = list(dict.fromkeys(p for parts in self.parts.values() for p in parts if isinstance(p, str)))

        nouns = [leaf.noun for leaf in leaves if isinstance(leaf, Has) and leaf.phrase]
        asked = [
            prompt for prompt in prompts.rows if prompt.kind != "thing" or prompt.text in (*unknown, *nouns)
        ]
        self.cosines: dict[Prompt, np.ndarray] = {}
        if asked:
            cosines = snapshot.frame_cosines(np.array([prompts[prompt] for prompt in asked]), stage.files)
            self.cosines = dict(zip(asked, cosines.T, strict=True))

        self.estimated: dict[str, np.ndarray] = {}
        if unknown:
            rows = prompts.of_things(unknown)
            words, usual = (
                joined_words(prompts)[rows],
                prompts.usual("whole", scorer.calibration.means.get("whole")),
            )
            for name, word, level, best in zip(
                unknown, words, usual[rows], stage.best_regions(words).T, strict=True
            ):
                self.estimated[name] = stage.basis.logits(
                    best, self.cosines[Prompt("thing", name)], level, word
                )
        facts = (leaf.fact for leaf in leaves if isinstance(leaf, Concept) and leaf.fact)
        counts = snapshot.counts[stage.files]
        self.signs = {fact: np.repeat(snapshot.holds(fact)[stage.files], counts) for fact in facts}

    def _parts(self, meaning: Meaning) -> Iterator[int | str]:
        """The stored columns, or else the names, of which the greatest stands for a meaning."""
        if (own := self.stage.column(meaning)) is not None:
            yield own
            return
        each = {kind: vocabulary.meaning(kind) for kind in meaning.kinds}
        within = {kind: own for kind, own in each.items() if set(own.kinds) <= set(meaning.kinds)}
        for kind, known in (within or each).items():
            yield kind if (column := self.stage.column(known)) is None else column


class _Part:
    """The `Stored` of some of the frames."""

    def __init__(self, columns: _Columns, frames: slice) -> None:
        self.columns, self.frames = columns, frames

    def logits(self, meaning: Meaning) -> tuple[np.ndarray, np.ndarray]:
        def of(part: int | str) -> np.ndarray:
            if isinstance(part, str):
                return self.columns.estimated[part][:, self.frames]
            return from_steps(np.array([self.columns.stored(name, part)[self.frames] for name in BY_COLUMN]))

        shown, prominence = reduce(np.maximum, map(of, self.columns.parts[meaning]))
        return shown, prominence

    def is_exact(self, meaning: Meaning) -> bool:
        return self.columns.stage.is_stored(meaning)

    def cosines(self, prompt: Prompt) -> np.ndarray:
        return self.columns.cosines[prompt][self.frames]

    def holds(self, fact: Fact) -> np.ndarray:
        return self.columns.signs[fact][self.frames]
