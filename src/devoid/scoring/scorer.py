"""`Scorer`: the one route from queries and evidence to answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from devoid.query import Concept, Node
from devoid.scoring import logic, ranking
from devoid.scoring.answers import Answers, Boxes, ReasonColumn
from devoid.scoring.claims import AllOf, AtLeast, Claim, Claims, Has, Leaf, Some, Thing, conditions_of, sides
from devoid.scoring.evidence import Evidence, PromptEmbeddings, Similarities
from devoid.scoring.files import Files
from devoid.scoring.geometry import iou
from devoid.scoring.instances import Instances
from devoid.scoring.lessons import Lessons, direction_for
from devoid.scoring.logic import merit
from devoid.scoring.logits import sigmoid
from devoid.scoring.presence import Presence
from devoid.scoring.weights import Calibration

_FAINTEST = 1e-3  # a candidate with less weight only repeats a better box, or is nothing
_MOST_SIGHTED_THINGS = 12
_DENIED = -30.0  # the highest score of a file that a person has turned down


@dataclass(frozen=True)
class Scorer:
    """Answers some queries for any evidence. A file's answer depends on that file and that query alone."""

    claims: Sequence[Claims]
    prompts: PromptEmbeddings
    calibration: Calibration
    lessons: Lessons = field(default_factory=Lessons)

    def __call__(self, evidence: Evidence, boxes: float | None = None) -> list[Answers]:
        """With `boxes`, answers also hold every box that matches or is undecided, or has that confidence."""
        return self.answers(self.presence(evidence), boxes)

    def answers(self, presence: Presence, boxes: float | None = None) -> list[Answers]:
        frames = _Frames(presence)
        return [frames.answers(claims, boxes) for claims in self.claims]

    def scores(self, evidence: Evidence, prior: float | None = None) -> np.ndarray:
        """(queries, files): the answers' scores alone or, with a `prior`, those for choosing a caption."""
        frames = _Frames(self.presence(evidence))
        if prior is None:
            return np.array([ranking.rank(each, frames.of_files, self.calibration) for each in self.claims])
        return np.array(
            [ranking.choose(each, frames.of_files, self.calibration, prior) for each in self.claims]
        )

    def firmness(self, evidence: Evidence, leaves: Sequence[Leaf]) -> list[np.ndarray]:
        """How firmly each of some of its claims' leaves holds in each file."""
        return list(map(_Frames(self.presence(evidence)).holds, leaves))

    def with_lessons(self, lessons: Lessons) -> Scorer:
        rows, taught = dict(self.prompts.rows), lessons.corrections
        rows |= {direction_for(key): len(self.prompts.photo) + row for row, key in enumerate(taught)}
        photo = np.vstack(
            [self.prompts.photo, *(each.direction for each in taught.values())], dtype=np.float32
        )
        return replace(self, prompts=replace(self.prompts, rows=rows, photo=photo), lessons=lessons)

    def things(self) -> list[str]:
        """The names that the detector is asked for."""
        leaves = (leaf for claims in self.claims for leaf in claims.leaves() if isinstance(leaf, Thing))
        meanings = (meaning for leaf in leaves for meaning in (leaf.meaning, leaf.unless) if meaning)
        return list(dict.fromkeys(kind for meaning in meanings for kind in meaning.kinds))

    @property
    def needs_facts(self) -> bool:
        return any(_is_a_fact(leaf) for claims in self.claims for leaf in claims.leaves())

    def nodes_by_name(self) -> dict[str, Node | None]:
        """The part of the query that each reason is about."""
        leaves = [leaf for claims in self.claims for leaf in claims.leaves()]
        named = {leaf.name: leaf.node for leaf in reversed(leaves) if isinstance(leaf, Thing | Has)}
        return named | {leaf.text: leaf for leaf in leaves if isinstance(leaf, Concept)}

    def worth_a_look(self, evidence: Evidence, least: float, crops: bool = False) -> dict[Some, list[int]]:
        """For each subject in one frame, the regions that are it with a probability above `least`.

        With `crops`, only for the subjects that have a condition which a crop can show.
        """
        presence, regions = self.presence(evidence), {}
        for some in (leaf for claims in self.claims for leaf in claims.leaves() if isinstance(leaf, Some)):
            if not crops or (
                some.thing.meaning.is_countable and any(has.phrase for has, _ in conditions_of(some))
            ):
                likely = Instances(presence, some).probability[0] > least
                regions[some] = presence.candidates(some.thing).regions[0, likely].tolist()
        return regions

    def presence(self, evidence: Evidence) -> Presence:
        return Presence(Similarities(evidence, self.prompts), self.calibration, self.lessons)


def _is_a_fact(leaf: Leaf) -> bool:
    return isinstance(leaf, Concept) and leaf.fact is not None


def _as_said(firmness: np.ndarray, signs: np.ndarray | None) -> np.ndarray:
    return firmness if signs is None else np.where(signs == 0, firmness, signs * logic.SURELY)


class _Frames:
    """Some evidence under scrutiny. Each thing and subject is measured once for all queries."""

    def __init__(self, presence: Presence) -> None:
        self.presence, self.calibration, self.evidence = presence, presence.calibration, presence.evidence
        self.files = Files(self.evidence, presence.similarities.frame_count)
        self.instances = cache(lambda some: Instances(presence, some))

    def of_frames(self, leaf: Thing | Concept | Some | AtLeast | ranking.Prominence) -> np.ndarray:
        if isinstance(leaf, ranking.Prominence):
            return self.presence.prominence(leaf.thing)
        if isinstance(leaf, AtLeast):
            return self.instances(leaf.some).at_least(leaf.number)
        if not isinstance(leaf, Some):
            return self.presence.logits(leaf)
        if leaf.conditions == AllOf():
            return np.zeros(len(self.files.times), np.float32)
        instances = self.instances(leaf)
        # Whether the subject is there at all is a claim of its own, so frames count beside the clearest.
        there = np.log(instances.probability.max(1) + 1e-30)
        beside_clearest = there - self.files.greatest(there)[self.files.file_of_frame]
        return beside_clearest + (2 * instances.log_weight + instances.log_fit).max(1)

    def of_files(self, leaf: Thing | Concept | Some | AtLeast | ranking.Prominence) -> np.ndarray:
        return self.files.greatest(self.of_frames(leaf))

    def firmness(self, leaf: Leaf) -> np.ndarray:
        """For each frame."""
        if isinstance(leaf, Some) and leaf.conditions != AllOf():
            instances = self.instances(leaf)
            best = instances.of_best(instances.firmness)
            faint = instances.confidence.max(1) < self.presence.limits(leaf.thing).absent
            surely_none = faint | (instances.firmness.max(1) == logic.SURELY_NOT)
            return np.where(best > 0, best, np.where(surely_none, logic.SURELY_NOT, logic.PROBABLY_NOT))
        if isinstance(leaf, AtLeast):
            firmness = logic.seen(sigmoid(self.of_frames(leaf)), logic.Limits())
            if leaf.some.conditions == AllOf():
                return firmness
            # Subjects that cannot be judged add to the chance, but make no match.
            enough = (self.instances(leaf.some).firmness > logic.UNDECIDED).sum(1) >= leaf.number
            return np.where(enough, firmness, np.minimum(firmness, logic.PROBABLY_NOT))
        concept = leaf.thing if isinstance(leaf, Some) else leaf
        assert isinstance(concept, Thing | Concept)
        return logic.seen(sigmoid(self.presence.logits(concept)), self.presence.limits(concept))

    def holds(self, claim: Claim) -> np.ndarray:
        """For each file."""
        firmness = logic.firmness(claim, lambda leaf: self.files.greatest(self._within_sight(leaf)))
        return np.broadcast_to(firmness, self.files.counts.shape)

    def _within_sight(self, leaf: Leaf) -> np.ndarray:
        """Evidence that misses small things, or seconds of a clip, cannot show that anything is absent."""
        least = logic.SURELY_NOT if self._settles(leaf) else logic.PROBABLY_NOT
        firmness = np.maximum(self.firmness(leaf), least)
        if self.evidence.thin is not None and not _is_a_fact(leaf):
            unseen = self.evidence.thin[self.files.file_of_frame]
            firmness = np.where(unseen, np.maximum(firmness, logic.PROBABLY_NOT), firmness)
        return _as_said(firmness, self.presence.said(leaf))

    def _settles(self, leaf: Leaf) -> bool:
        return _is_a_fact(leaf) or self.presence.sees_small_things

    def answers(self, claims: Claims, boxes: float | None) -> Answers:
        is_settled = all(self._settles(leaf) for leaf, _ in sides(claims.verdict))
        firmness = np.minimum(self.holds(claims.verdict), logic.SURELY if is_settled else logic.PROBABLY)
        score = np.broadcast_to(ranking.rank(claims, self.of_files, self.calibration), firmness.shape)
        said = self.presence.lessons.of_claim(claims.meaning, self.evidence.contents)
        firmness, answered = (
            _as_said(firmness, said),
            np.zeros(len(score), bool) if said is None else said != 0,
        )
        denied = answered & (firmness < 0)
        score = np.where(denied, np.minimum(score, _DENIED), score)
        moments = self._moments(claims)
        reasons = {column.name: column for column in reversed([*self._reasons(claims.verdict)])}
        objects: tuple[Boxes, ...] = ()
        sightings: tuple[Boxes, ...] = ()
        if boxes is not None and self.evidence.regions:
            objects = tuple(self._objects(claims, firmness > 0, denied, moments, boxes))
            sightings = tuple(self._sightings(claims, likeliest=boxes == 0))
        ordered = tuple(reversed(reasons.values()))
        times = self.files.times[moments]
        return Answers(
            score.astype(np.float32),
            firmness,
            times,
            answered,
            ordered,
            self.calibration.fitted,
            objects,
            sightings,
        )

    def _moments(self, claims: Claims) -> np.ndarray:
        """Each file's best frame: that of its best object, if the query has a subject."""
        if self.evidence.frames is None:
            return self.files.starts
        if any(some.conditions != AllOf() for some in claims.subjects):
            each = map(self.instances, claims.subjects)
            return self.files.best_frames(np.max([merit(i.firmness, i.confidence).max(1) for i in each], 0))
        if claims.subjects:
            return self.files.best_frames(np.max([self.presence.logits(s.thing) for s in claims.subjects], 0))
        return self.files.best_frames(ranking.rank(claims, self.of_frames, self.calibration))

    def _reasons(self, claim: Claim) -> Iterator[ReasonColumn]:
        leaves = list(sides(claim))
        is_described = any(isinstance(leaf, Thing | Some) and wanted for leaf, wanted in leaves)
        for leaf, wanted in leaves:
            if isinstance(leaf, AtLeast):
                name = f"at least {leaf.number} {leaf.some.thing.name}"
                yield ReasonColumn(name, leaf.some.thing.node, wanted, sigmoid(self.of_files(leaf)))
            elif isinstance(leaf, Some) and leaf.name:
                confidence = self.files.greatest(self.instances(leaf).confidence.max(1))
                yield ReasonColumn(leaf.name, leaf.thing.node, wanted, confidence)
            elif isinstance(leaf, Some) and leaf.conditions != AllOf():
                instances = self.instances(leaf)
                frames = self.files.best_frames(
                    instances.of_best(merit(instances.firmness, instances.confidence))
                )
                for column in self._of_instances(leaf, wanted):
                    yield column.take((frames, instances.best[frames]))
            elif isinstance(leaf, Concept):
                # A caption that was also read as logic would only repeat its parts.
                if not (is_described and wanted and leaf.kind == "caption"):
                    yield ReasonColumn(leaf.text, leaf, wanted, sigmoid(self.of_files(leaf)))
            else:
                thing = leaf.thing if isinstance(leaf, Some) else leaf
                assert isinstance(thing, Thing)
                logits = self.presence.logits(thing)
                column = ReasonColumn(
                    thing.name, thing.node, wanted, sigmoid(logits), self.presence.kind_seen(thing)
                )
                yield column.take(self.files.best_frames(logits))

    def _of_instances(self, some: Some, wanted: bool = True) -> Iterator[ReasonColumn]:
        """Columns (frames, candidates). "No workers without helmets" has nothing against workers."""
        instances, thing = self.instances(some), some.thing
        seen = self.presence.kind_seen(thing, by_candidate=True)
        yield ReasonColumn(
            thing.name, thing.node, wanted or bool(instances.conditions), instances.probability, seen
        )
        for has, side in conditions_of(some):
            yield ReasonColumn(has.name, has.node, side == wanted, sigmoid(instances.conditions[has]))

    def _objects(
        self, claims: Claims, matches: np.ndarray, denied: np.ndarray, moments: np.ndarray, least: float
    ) -> Iterator[Boxes]:
        """A file that matches has a box, even where only its caption was recognised."""
        allowed = np.where(denied, logic.SURELY_NOT, self.holds(claims.setting))[
            self.files.file_of_frame, None
        ]
        each = [self.instances(some) for some in claims.subjects]
        firmness = [np.minimum(instances.firmness, allowed) for instances in each]
        if not each:
            return
        boxless = (
            claims.needs_a_subject
            & matches
            & (self.files.greatest(np.hstack(firmness).max(1)) <= logic.UNDECIDED)
        )
        firmness[0][moments[boxless], each[0].best[moments[boxless]]] = logic.PROBABLY
        boxes = [self.presence.candidates(some.thing).boxes for some in claims.subjects]
        merits = [merit(own, instances.confidence) for own, instances in zip(firmness, each, strict=True)]
        for number, (some, instances) in enumerate(zip(claims.subjects, each, strict=True)):
            kept = (firmness[number] >= logic.UNDECIDED) | (instances.confidence >= least)
            for other in range(len(each)):  # "a cat or a dog" boxes each animal once
                better = merits[other][:, None] - merits[number][..., None] > (0 if other > number else -1e-9)
                if other != number:
                    kept &= ~(better & (iou(boxes[number], boxes[other]) > 0.7)).any(2)
            yield self._boxes(some, True, firmness[number], kept & (instances.log_weight > np.log(_FAINTEST)))

    def _sightings(self, claims: Claims, likeliest: bool) -> Iterator[Boxes]:
        """The other things that the query names, wherever they are more likely there than not.

        With `likeliest`, also the best box of each that is not.
        """
        named: dict[Some, tuple[str, bool]] = {}
        for leaf, wanted in sides(claims.verdict):
            if isinstance(leaf, Thing):
                named[Some(leaf, AllOf())] = leaf.name, wanted
            elif isinstance(leaf, Some):
                if not wanted:
                    named[leaf] = leaf.name or leaf.thing.name, False
                for has, side in conditions_of(leaf):
                    if has.target:
                        named[Some(has.target, AllOf())] = has.target.name, side == wanted
                    elif wanted and not side:  # an unwanted state is seen on the subjects that are in it
                        named[Some(leaf.thing, has)] = has.name, False
        others = [some for some in named if some not in claims.subjects]
        for some in others[:_MOST_SIGHTED_THINGS]:
            (name, wanted), firmness = named[some], self.instances(some).firmness
            kept = firmness == logic.SURELY
            kept[np.arange(len(kept)), self.instances(some).best] |= likeliest
            yield self._boxes(some, wanted, firmness, kept, name)

    def _boxes(
        self, some: Some, wanted: bool, firmness: np.ndarray, kept: np.ndarray, name: str = ""
    ) -> Boxes:
        instances, boxes = self.instances(some), self.presence.candidates(some.thing).boxes
        novel = self.files.novel_frames(boxes, merit(firmness, instances.confidence), kept & (firmness > 0))
        places = frames, _ = np.nonzero(kept & novel[:, None])
        return Boxes(
            name or some.thing.name,
            wanted,
            self.files.file_of_frame[frames],
            self.files.times[frames],
            boxes[places],
            instances.confidence[places],
            firmness[places],
            tuple(column.take(places) for column in self._of_instances(some, wanted)),
        )
