"""The local route: the three steps and the alignment, from what small models firmly see in each box."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from devoid.covand.balance import SLACK, SLACK_WITH_RIVAL, Balance
from devoid.covand.candidates import Candidates
from devoid.covand.captions import deny
from devoid.covand.crops import Crop
from devoid.covand.journal import Journal
from devoid.covand.judging import NAMED, Judgement
from devoid.covand.regions import Region, Scene
from devoid.covand.routes import MIN_ATTRIBUTES, Captions, Dropped, Labels
from devoid.covand.sightings import Sightings
from devoid.covand.vocabulary import ON_THE_FACE
from devoid.models import PhotoEncoder
from devoid.models.local_answerer import LocalAnswerer
from devoid.query import QueryError
from devoid.scoring.geometry import area, shared

_DOUBTED_ASKED = 6
_MOST_RIVALS = 3
_WITH_RIVAL = 0.4  # of the pairs. Below that share, a region without a rival gives one pair only.
_MOST_OVERLAP = 0.5  # of a box


class Questioning:
    workers = 1

    def __init__(self, answerer: LocalAnswerer, journal: Journal, seed: int) -> None:
        self.answerer, self.encoder, self.journal, self.seed = answerer, PhotoEncoder(), journal, seed
        self.candidates, self.sightings = Candidates(self.encoder), Sightings(journal)
        self.name = " with ".join(model.name for model in (answerer, self.encoder, self.sightings))
        self._balances: dict[str, Balance] = defaultdict(Balance)
        self._made: Counter[bool] = Counter()  # pairs, by whether they have a rival
        self._judged: dict[tuple[Scene, int], Judgement | str] = {}

    def label(self, region: Region, count: int) -> Labels:
        scene, rng = region.scene, random.Random(f"{self.seed} {region.scene.name} {region.index}")
        if isinstance(target := self._judgement(scene, region.index), str):
            raise Dropped(target)
        if len(target.listed) < MIN_ATTRIBUTES:
            raise Dropped("too few present attributes")
        balance, rivals = self._balances[scene.types[region.index]], self._rivals(region)
        balance.seen.update(target.present, *(rival.present for rival in rivals))

        # What a rival has and the target lacks tells the two apart.
        telling = target.absent(sorted({attribute for rival in rivals for attribute in rival.present}))
        doubted = _doubted(target, balance, rng)
        absent = telling if rivals else target.absent(doubted)
        listed = list(
            dict.fromkeys([*absent, *(a for a in doubted if a not in target.listed), *target.unlikely])
        )
        if len(listed) < MIN_ATTRIBUTES:
            raise Dropped("too few absent attributes")
        lacking = {rival.crop.index: rival.absent(target.present) for rival in rivals}
        slack = SLACK_WITH_RIVAL if rivals else SLACK
        true, false = balance.rightly(absent, slack), balance.wrongly(target.present, slack)
        captions: list[Captions] = []
        for gone in true:
            there, told = next(_aligned(gone, false, rivals, lacking), ("", ()))
            if there and (right := deny(region.noun, gone, rng)) and (wrong := deny(region.noun, there, rng)):
                fitting = tuple(index for index in told if there in lacking[index])
                unjudged = tuple(index for index in region.others if index not in told)
                captions.append(Captions(right, gone, wrong, there, fitting, unjudged))
                balance.add(gone, there)
                false.remove(there)
                self._made[bool(rivals)] += 1
                if len(captions) == count or not (
                    rivals or self._made[True] > _WITH_RIVAL * self._made.total()
                ):
                    break
        if not captions:
            raise Dropped("not aligned" if rivals else "no firm attribute that keeps the balance")
        return Labels(target.listed, listed, captions)

    def _rivals(self, region: Region) -> list[Judgement]:
        """The largest others that can be judged."""
        others = sorted(region.others, key=lambda index: -area(region.scene.xyxy[index]))
        judged = (self._judgement(region.scene, index) for index in others)
        return [rival for rival in judged if not isinstance(rival, str)][:_MOST_RIVALS]

    def _judgement(self, scene: Scene, index: int) -> Judgement | str:
        """A box's judgement, or why it has none. A scene's are kept, since a rival may be a target."""
        self._judged = {key: each for key, each in self._judged.items() if key[0] is scene}
        if (scene, index) not in self._judged:
            self._judged[scene, index] = self._judge(scene, index)
        return self._judged[scene, index]

    def _judge(self, scene: Scene, index: int) -> Judgement | str:
        box, noun = scene.xyxy[index], scene.nouns[index]
        is_person = self.candidates.kind(noun) == "person"
        is_over = (shared(box[None], scene.xyxy)[0] > _MOST_OVERLAP * area(box)) & ~scene.boxed.crowd
        over = [other for other in np.flatnonzero(is_over) if other != index]
        if any(scene.types[other] == scene.types[index] for other in over):
            return "another of its type overlaps it"
        if any(self.candidates.kind(scene.nouns[other]) == "person" for other in over):
            return "a person overlaps it"  # and the models would give the colour of the clothes
        if is_person and not self.sightings.shows(scene, "head")[index]:
            return "it is only a part of a person"
        sighted: dict[str, float] = {}
        if details := self.candidates.details(noun):
            asked_as = "person" if is_person else noun
            try:
                sighted = self.sightings.of(scene, asked_as, [a for row in details for a in row])[index]
            except QueryError:
                return "its label is no noun"
            if not sighted:
                return "the detector does not find it"
            if is_person and not self.sightings.shows(scene, "face")[index]:
                sighted = {a: p for a, p in sighted.items() if a not in ON_THE_FACE}
        crop = Crop(self.encoder, self.answerer, self.journal, scene, index, self.candidates.groups(noun))
        if not is_person and crop.naming() < NAMED:
            return "the answerer does not recognise it"
        is_apart = partial(self.candidates.is_apart, scene, index)
        return Judgement(crop, details, sighted, self.candidates.beside(scene, index), is_apart)


def _doubted(target: Judgement, balance: Balance, rng: random.Random) -> list[str]:
    """A few doubted attributes. Beside its groups' own, only what such things have had is worth denying."""
    had = sorted(a for a in balance.seen if a in target.sighted or a.startswith("with a"))
    doubted = list(filter(target.is_doubted, dict.fromkeys([*target.crop.leads, *had])))
    rng.shuffle(doubted)
    return list(dict.fromkeys([*balance.rightly(doubted), *doubted]))[:_DOUBTED_ASKED]


def _aligned(
    gone: str, present: Sequence[str], rivals: Sequence[Judgement], lacking: dict[int, list[str]]
) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each present attribute that can go with an absent one, and the rivals on which both are settled."""
    for there in present:
        told = tuple(
            rival.crop.index
            for rival in rivals
            if gone in rival.present and (there in rival.present or there in lacking[rival.crop.index])
        )
        if told or not rivals:
            yield there, told
