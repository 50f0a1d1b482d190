"""A person's answers about a library's photos: giving them, taking them back, and learning from them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from devoid.encoding import ModelPair, Review, reviews
from devoid.index import Snapshot, Store
from devoid.index.records import batches
from devoid.query import Concept, Query
from devoid.scoring import Scorer
from devoid.scoring.claims import Thing, sides
from devoid.scoring.files import Files
from devoid.scoring.lessons import Correction, Lessons, conjuncts, content_keys, key_of, together
from devoid.scoring.logic import SURELY, SURELY_NOT

_MOST_LEARNED_FROM = 600  # answers, the latest


class Taught(NamedTuple):
    """A concept, and how many answers that teach say that it is there, and that it is not."""

    concept: str
    there: int
    absent: int


def answers() -> list[Review]:
    """Every answer that stands, for all folders, oldest first."""
    return list(reviews.read())


def withdraw(ids: Iterable[str]) -> int:
    """Delete these answers, and return their number. What they had outranked holds again."""
    unwanted = set(ids) & {review.id for review in reviews.read()}
    if unwanted:
        reviews.change(lambda every: (review for review in every if review.id not in unwanted))
    return len(unwanted)


def taught() -> list[Taught]:
    """The concepts that answers have changed, also in photos that nobody looked at."""
    keys = dict.fromkeys(key for review in reviews.read() for key in review.said if _can_be_taught(key))
    counts = {key: Counter(review.said[key] for review in reviews.teaching(key).values()) for key in keys}
    return [Taught(key, count[True], count[False]) for key, count in counts.items() if count]


def reset(concepts: Sequence[str] | None = None) -> int:
    """Forget what these concepts, or all, were taught, and return their number. The answers still stand."""
    keys = {each.concept for each in taught() if concepts is None or each.concept in concepts}
    if keys:
        reviews.change(
            lambda every: (replace(r, teaches=False) if keys & r.said.keys() else r for r in every)
        )
    return len(keys)


def _can_be_taught(key: str) -> bool:
    """One thing or style, and no logic, condition, count or fact."""
    return not key.startswith(("fact:", "at least ")) and not any(sign in key for sign in (" & ", " ["))


def about(scorer: Scorer) -> list[Review]:
    """The answers that say anything of a scorer's query."""
    keys = reviews.keys_of(scorer.claims)
    return [review for review in reviews.read() if keys & review.said.keys()]


def of_files(snapshot: Snapshot, files: np.ndarray, every: Sequence[Review]) -> list[Review]:
    """Those that are about these files, each with its path as it is now."""
    answered = content_keys(bytes.fromhex("".join(review.content for review in every)))
    files = files[np.isin(snapshot.contents[files], answered)]
    places = {snapshot.content(file): str(snapshot.path(file)) for file in reversed(files.tolist())}
    return [replace(review, path=places[review.content]) for review in every if review.content in places]


def give(snapshot: Snapshot, scorer: Scorer, query: Query, files: np.ndarray, holds: bool) -> list[Review]:
    """A "no" to several conditions is taken to be about one of them, if the others surely hold."""
    verdict = scorer.claims[0].meaning
    literals, given = conjuncts(verdict), []
    if not literals:
        raise ValueError(f"{query.typed!r} says nothing that a photo could be judged by")
    leaves = {key_of(leaf): leaf for leaf, _ in sides(verdict)}
    for file in files.tolist():
        said = dict(conjuncts(verdict, holds))
        if holds and len(literals) > 1:
            said[together(literals)] = True  # which outranks an earlier "no"
        elif not holds and len(literals) > 1 and all(key in leaves for key, _ in literals):
            ((_, evidence),) = batches(snapshot.records(np.array([file])))
            firmness = dict(zip(leaves, scorer.firmness(evidence, list(leaves.values())), strict=True))
            doubted = [
                (key, not side) for key, side in literals if firmness[key] != (SURELY if side else SURELY_NOT)
            ]
            said |= dict(doubted) if len(doubted) == 1 else {}
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        place = os.fsdecode(snapshot.names[file])
        given.append(
            Review(os.urandom(6).hex(), snapshot.content(file), place, query.typed, holds, now, said)
        )
    reviews.change(lambda every: [*every, *given])
    return given


def learn(store: Store, models: ModelPair, scorer: Scorer) -> bool:
    """Fit the corrections of a scorer's concepts where the answers have changed. Returns whether any had."""
    leaves = (
        leaf for claims in scorer.claims for leaf in claims.leaves() if isinstance(leaf, Thing | Concept)
    )
    asked = {
        key: leaf for leaf in leaves if (key := key_of(leaf)) in scorer.lessons.said and _can_be_taught(key)
    }
    if not asked or not scorer.calibration.fitted:
        return False
    name = models.name(scorer.calibration, regions=scorer.prompts.region is not None)
    fits, new = reviews.corrections(name), {}
    with store.open() as tables:
        for key, leaf in asked.items():
            fit = fits.get(key)
            if fit and reviews.is_current(fit, key) and fit["when"] in (None, tables.change_count()):
                continue
            teaching = reviews.teaching(key)
            latest = [bytes.fromhex(content) for content in list(teaching)[-_MOST_LEARNED_FROM:]]
            ids = tables.find_models(models)
            records = tables.by_content(
                latest, ids if scorer.prompts.region is not None else ids._replace(detector=None)
            )
            holds = np.array([teaching[(record.digest or b"").hex()].said[key] for record in records])
            new[key] = {
                "answers": sorted(review.id for review in teaching.values()),
                # While some of the photos are not indexed, any change to the index may bring them.
                "when": None if len(records) == len(latest) else tables.change_count(),
                "correction": _fitted(replace(scorer, lessons=Lessons()), leaf, records, holds)
                if records
                else None,
            }
    if new:
        reviews.save_corrections(
            name, {key: fit for key, fit in fits.items() if reviews.is_current(fit, key)} | new
        )
    return bool(new)


def _fitted(scorer: Scorer, leaf: Thing | Concept, records: list, holds: np.ndarray) -> Correction:
    """A clip takes part with the frame that shows the concept most clearly."""
    parts = []
    for positions, evidence in batches(records):
        logits = scorer.presence(evidence).logits(leaf)
        frames = Files(evidence, len(logits)).best_frames(logits)
        parts.append((logits[frames], evidence.whole[frames], holds[positions]))
    logits, wholes, labels = map(np.concatenate, zip(*parts, strict=True))
    return Correction.fit(
        logits, wholes, labels, np.array(scorer.calibration.means.get("whole") or wholes.mean(0))
    )
