"""The local route: the three steps and the alignment as short affirmative questions about crops.

An encoder proposes attributes, and a small vision-language model is asked about each. A caption uses only
those on which the two agree firmly, and the neighbours that the labels give.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from devoid.covand.candidates import Candidates
from devoid.covand.captions import deny
from devoid.covand.crops import Crop
from devoid.covand.journal import Journal
from devoid.covand.regions import Region, Scene
from devoid.covand.routes import MIN_ATTRIBUTES, Captions, Dropped, Labels
from devoid.models import PhotoEncoder
from devoid.models.local_answerer import LocalAnswerer
from devoid.scoring.geometry import area, shared

# A lead is the encoder's, in hundredths of a cosine; logits are the answerer's logit of yes.
PROPOSED, DOUBTED = 0.0, -1.0  # leads above and below which an attribute is asked about
TELLING = 1.0  # the lead that other boxes need before the answerer is shown them
VETO = -1.5  # logits below which nothing is present; the small model leans towards no
DENIED, FIRMLY_DENIED = -2.5, -3.2  # logits below which an attribute is absent, and may be in a caption
LISTED, FIRM = 0.2, 2.0  # of the agreement
_NATURAL = 4  # what a plausible denial is worth, in captions of imbalance
_DOUBTED_ASKED = 9
_MOST_OVERLAP = 0.35  # of a box, with another of its type


def agreement(lead: float, logit: float) -> float:
    """lead + logit / 2, but no more than twice the lead, so that the answerer cannot decide alone."""
    return min(lead + logit / 2, 2 * lead) if logit > VETO else 0.0


def lone_agreement(lead: float, logit: float, is_detail: bool) -> float:
    """For an attribute with no rivals to beat, the answerer must be sure and the encoder not against it."""
    return min(logit - 1 + min(lead, 0), 2 * (lead + (2.6 if is_detail else 0.5)))


class Questioning:
    workers = 1

    def __init__(self, answerer: LocalAnswerer, scenes: Iterable[Scene], journal: Journal, seed: int) -> None:
        self.answerer, self.encoder, self.journal, self.seed = answerer, PhotoEncoder(), journal, seed
        self.name = f"{answerer.name} with {self.encoder.name}"
        self.candidates = Candidates(self.encoder, scenes)
        self._present: Counter[str] = Counter()  # how often captions have denied each, so far
        self._absent: Counter[str] = Counter()
        self._seen: set[tuple[str, str]] = set()  # nouns, with the attributes that they have had
        self._crops: dict[tuple[Scene, int], Crop] = {}

    def label(self, region: Region, count: int) -> Labels:
        rng = random.Random(f"{self.seed} {region.scene.name} {region.index}")
        crop, others = self._crop(region.scene, region.index), self._others(region)
        telling = self._telling(crop, others)
        strengths = self._strengths(crop)
        present = [attribute for attribute, strength in strengths.items() if strength >= LISTED]
        if len(present) < MIN_ATTRIBUTES:
            raise Dropped("too few present attributes")
        logits = crop.logits([*self._doubted(crop, rng), *telling])
        logits |= dict.fromkeys(_opposites(crop, strengths), -math.inf)
        absent = [attribute for attribute, z in logits.items() if z < DENIED and attribute not in present]
        if len(absent) < MIN_ATTRIBUTES:
            raise Dropped("too few absent attributes")

        self._seen |= {(region.noun, attribute) for attribute in present}
        true = [a for a in absent if not others or a in telling]
        true = [a for a in true if _is_ruled_out(crop, a, logits[a], strengths)]
        true = [a for a in true if all(self._strengths(other).get(a, 0) >= FIRM for other in others)]
        false = {a: self._lacking(others, a) for a in present if true and strengths[a] >= FIRM}
        aligned = [attribute for attribute, boxes in false.items() if boxes is not None]
        captions: list[Captions] = []
        while true and aligned and len(captions) < count:
            # Each attribute should be denied as often rightly as wrongly, or its words give the answer away.
            there = min(aligned, key=lambda a: (self._present[a], rng.random()))
            gone = max(true, key=lambda a: (self._wanted(crop, a), rng.random()))
            aligned.remove(there)
            true.remove(gone)
            if (right := deny(region.noun, gone, rng)) and (wrong := deny(region.noun, there, rng)):
                captions.append(Captions(right, gone, wrong, there, false[there] or ()))
                self._present[there] += 1
                self._absent[gone] += 1
        if not captions:
            raise Dropped("not aligned" if others else "no firm attribute")
        return Labels(present, absent, captions)

    def _wanted(self, crop: Crop, attribute: str) -> float:
        """How good a true denial this is: owed for balance, and of something that such a thing does have."""
        owed = self._present[attribute] - self._absent[attribute]
        if (crop.noun, attribute) in self._seen:
            return owed + _NATURAL
        is_place = any(attribute in g.attributes for g in crop.groups if g.of_scene and not g.question)
        return min(owed, 0) - _NATURAL if is_place else owed

    def _crop(self, scene: Scene, index: int) -> Crop:
        self._crops = {key: crop for key, crop in self._crops.items() if key[0] is scene}
        groups = self.candidates.general(scene.nouns[index])
        crop = Crop(self.encoder, self.answerer, self.journal, scene, index, groups)
        return self._crops.setdefault((scene, index), crop)

    def _others(self, region: Region) -> list[Crop]:
        boxes = region.scene.xyxy[list(region.others)]
        if not all(map(region.scene.is_legible, region.others)):
            raise Dropped("another of its type is too small to judge")
        if (
            shared(region.box[None], boxes)[0] > _MOST_OVERLAP * area(boxes).clip(max=area(region.box))
        ).any():
            raise Dropped("another of its type overlaps it")
        return [self._crop(region.scene, index) for index in region.others]

    def _telling(self, crop: Crop, others: Sequence[Crop]) -> list[str]:
        """What all the others seem to have and the target lacks: only its denial can fit the target alone."""
        if not others:
            return []
        lacks = [attribute for attribute, lead in crop.leads.items() if lead < DOUBTED]
        lacks += self.candidates.apart(crop.scene, crop.index)
        for other in others:
            beside = self.candidates.beside(other.scene, other.index)
            lacks = [a for a in lacks if a in beside or other.leads.get(a, 0) >= TELLING]
        if not lacks:
            raise Dropped("not aligned")
        return lacks

    def _strengths(self, crop: Crop) -> dict[str, float]:
        """How firmly each proposed attribute is present."""
        strengths = {}
        alone = [group.attributes[0] for group in crop.groups if len(group.attributes) == 1]
        logits = crop.logits([a for a, lead in crop.leads.items() if lead > PROPOSED or a in alone])
        for group in crop.groups:
            chosen = crop.choice(group) if group.question else {}
            for attribute in filter(logits.__contains__, group.attributes):
                lead, z = crop.leads[attribute], logits[attribute]
                if attribute in alone:
                    strengths[attribute] = lone_agreement(lead, z, group.is_detail)
                else:  # the small model names a colour better than it confirms one
                    strengths[attribute] = agreement(lead, (z + chosen.get(attribute, z)) / 2)
        beside = self.candidates.beside(crop.scene, crop.index)
        return strengths | {attribute: FIRM if close else LISTED for attribute, close in beside.items()}

    def _doubted(self, crop: Crop, rng: random.Random) -> list[str]:
        """A seeded choice of attributes that would suit the noun and that the encoder or the labels doubt."""
        draws = {
            attribute: rng.expovariate(len(group.attributes) ** -0.7)
            for group in crop.groups
            for attribute in group.attributes
        }
        doubted = [a for a in sorted(draws, key=draws.__getitem__) if crop.leads[a] < DOUBTED]
        return doubted[:_DOUBTED_ASKED] + self.candidates.missing(crop.scene, crop.index, rng)

    def _lacking(self, others: Sequence[Crop], attribute: str) -> tuple[int, ...] | None:
        """The other boxes that lack an attribute, or None if one of them cannot be judged."""
        lacking = []
        for other in others:
            if self._strengths(other).get(attribute, 0) < FIRM:
                apart = attribute in self.candidates.apart(other.scene, other.index)
                if not (apart or other.leads.get(attribute, 0) < DOUBTED):
                    return None
                if other.logits([attribute])[attribute] >= DENIED:
                    return None
                lacking.append(other.index)
        return tuple(lacking)


def _is_ruled_out(crop: Crop, attribute: str, logit: float, strengths: dict[str, float]) -> bool:
    """Models also deny what they cannot see, so one of an attribute's rivals has to be there instead."""
    group = next((group for group in crop.groups if attribute in group.attributes), None)
    if group is None or len(group.attributes) == 1 or group.of_scene:
        return logit < FIRMLY_DENIED
    if len(group.words) > 2 and crop.choice(group)[attribute] > 0:
        return False
    rival = max(strengths.get(each, 0) for each in group.attributes)
    return rival >= FIRM or (rival >= LISTED and logit < FIRMLY_DENIED)


def _opposites(crop: Crop, strengths: dict[str, float]) -> Iterator[str]:
    """What a firm answer to an either-or question rules out."""
    for group in crop.groups:
        if len(group.words) == 2:
            for attribute, other in permutations(group.attributes):
                if strengths.get(other, 0) >= FIRM:
                    yield attribute
