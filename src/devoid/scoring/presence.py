"""Whether each frame shows a concept, and which of its regions are that thing."""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from devoid.query import Concept, Fact
from devoid.scoring.claims import Leaf, Thing
from devoid.scoring.evidence import Similarities
from devoid.scoring.features import ThingFeatures
from devoid.scoring.geometry import duplicate_weight
from devoid.scoring.lessons import Lessons, direction_for, key_of
from devoid.scoring.logic import WORD_LIMITS, Limits
from devoid.scoring.logits import log_sigmoid, logit
from devoid.scoring.prompts import direction_of, prompt_of
from devoid.scoring.weights import Calibration
from devoid.vocabulary import Meaning

_REGIONS_FOR_EACH_CANDIDATE = 3
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 20, 200
_LOG_PART_SHOWN = -0.1  # where its whole is
# A file that does not say is no match for a fact, and not surely one for its negation.
_FACT_LOGITS = np.array([-0.01, 30, -30], np.float32)  # by sign: 0, 1 and −1


@dataclass(frozen=True)
class Candidates:
    """The regions most likely to be one thing, as arrays (frames, candidates), best first."""

    regions: np.ndarray
    boxes: np.ndarray
    logits: np.ndarray  # that it is an instance, given that the frame shows the thing
    # The log-probability of the same, less repeated boxes. Some region has to be it, so the best has 0.
    log_weight: np.ndarray

    def pick(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.regions, 1)


def _names_something(text: str) -> bool:
    """The models see mere punctuation faintly in every photo. An emoji is a name."""
    return any(letter.isalnum() or unicodedata.category(letter) == "So" for letter in text)


class Presence:
    """Measures each concept once in some frames, however many claims ask for it."""

    def __init__(self, similarities: Similarities, calibration: Calibration, lessons: Lessons) -> None:
        self.similarities, self.calibration, self.lessons = similarities, calibration, lessons
        self.evidence, self.networks = similarities.evidence, calibration.networks
        self.sees_small_things = self.evidence.regions is not None and not self.evidence.outdated
        self.features = cache(lambda meaning: ThingFeatures(similarities, meaning, calibration))
        self.logits, self.candidates = cache(self._logits), cache(self._candidates)

    def _logits(self, leaf: Thing | Concept) -> np.ndarray:
        logits = self._by_the_models(leaf)
        if not self.lessons.said:
            return logits
        if correction := self.lessons.corrections.get(key := key_of(leaf)):
            along = self.similarities.whole(direction_for(key))
            logits = logits + correction.slope * logits.clip(-8, 8) + along + correction.bias
        if (signs := self.said(leaf)) is None:
            return logits
        return np.where(signs == 0, logits, _FACT_LOGITS[signs] + logits / 100)  # a clip keeps its best frame

    def said(self, leaf: Leaf) -> np.ndarray | None:
        """For each frame, the sign of what a person said of its file."""
        signs = self.lessons.signs(key_of(leaf), self.evidence.contents) if self.lessons.said else None
        return (
            signs if signs is None or self.evidence.frames is None else np.repeat(signs, self.evidence.frames)
        )

    def _by_the_models(self, leaf: Thing | Concept) -> np.ndarray:
        if isinstance(leaf, Concept) and leaf.fact:
            return _FACT_LOGITS[self.holds(leaf.fact)]
        if not _names_something(leaf.meaning.name if isinstance(leaf, Thing) else leaf.text):
            return np.full(self.similarities.frame_count, _FACT_LOGITS[-1], np.float32)
        direction = direction_of(leaf)
        if not direction or direction.text not in self.calibration.directions:
            return self._in_words(leaf)
        along = self.similarities.whole(direction) + self.calibration.directions[direction.text][-1]
        has_kinds = isinstance(leaf, Thing) and len(leaf.meaning.kinds) > 1  # signs and pages are text too
        return np.maximum(along, self._in_words(leaf)) if has_kinds else along

    def limits(self, leaf: Thing | Concept) -> Limits:
        if isinstance(leaf, Concept) and leaf.fact:
            return Limits()
        direction = direction_of(leaf)
        own = Limits() if direction and direction.text in self.calibration.directions else None
        if isinstance(leaf, Thing):
            return self.calibration.limits(leaf.meaning.name, own)
        return self.calibration.limits(leaf.text, own or WORD_LIMITS)

    def holds(self, fact: Fact) -> np.ndarray:
        """For each frame 1, −1, or 0 where its file does not say."""
        frames = self.evidence.frames
        counts = np.ones(self.similarities.frame_count, int) if frames is None else frames
        facts = self.evidence.facts() if self.evidence.facts else [{}] * len(counts)
        return np.repeat(np.array([fact.sign(each) for each in facts], np.int8), counts)

    def _in_words(self, leaf: Thing | Concept) -> np.ndarray:
        if isinstance(leaf, Concept):
            cosines = self.similarities.whole(prompt_of(leaf))
            if leaf.kind == "style" and (mean := self.calibration.means.get("whole")):
                # Every photo is a little like "a grainy photo", and hardly like "a cartoon photo".
                cosines = cosines - np.float32(self.similarities.prompts[prompt_of(leaf)] @ mean)
            return self.networks[leaf.kind]({"whole": cosines})
        logits = self.shown(leaf)
        if leaf.role:
            logits = np.minimum(logits, self.logits(leaf.role))
        if leaf.whole:
            logits = np.maximum(logits, logit(log_sigmoid(self.logits(leaf.whole)) + _LOG_PART_SHOWN))
        if leaf.unless:
            logits = self.told_apart(leaf, logits)
        if (verified := self.evidence.closer.verified.get(leaf.name)) is not None:
            logits = logits + self.candidates(leaf).pick(verified)[:, 0]
        return logits

    def shown(self, thing: Thing) -> np.ndarray:
        return self.features(thing.meaning).shown[:, 0]

    def prominence(self, thing: Thing) -> np.ndarray:
        return self.features((thing.role or thing).meaning).prominence[:, 0]

    def told_apart(self, thing: Thing, logits: np.ndarray) -> np.ndarray:
        """The logits, without what looks more like the thing's `unless`."""
        return logit(log_sigmoid(logits) + self._weights(thing).log_weight.max(1))

    def kind_seen(self, thing: Thing, by_candidate: bool = False) -> np.ndarray | None:
        """Only a category names its kind. Under the basic level, the models' guess is too often wrong."""
        if not thing.meaning.is_a_category:
            return None
        found = self.candidates(thing)
        kinds = self.features(thing.meaning).kinds_seen(found.regions)
        return kinds if by_candidate else kinds[np.arange(len(kinds)), found.log_weight.argmax(1)]

    def _candidates(self, thing: Thing) -> Candidates:
        found = self._weights(thing)
        relative = found.log_weight - found.log_weight.max(1, keepdims=True)
        return Candidates(found.regions, found.boxes, found.logits, relative)

    def _weights(self, thing: Thing) -> Candidates:
        """Without regions, and for a place, the whole frame is the one candidate."""
        features, regions = self.features(thing.meaning), self.evidence.regions
        if not regions:
            zeros = np.zeros((len(features.of_frames["whole"]), 1), np.float32)
            boxes = zeros[..., None] + np.array([0, 0, 1, 1], np.float32)
            return Candidates(zeros.astype(int), boxes, zeros, zeros + self._log_identity(thing))
        logits = features.network("instance")(features.of_regions)
        logits = logits + self.evidence.closer.verified.get(thing.name, 0)
        count = np.clip(logits.shape[1] // _REGIONS_FOR_EACH_CANDIDATE, _FEWEST_CANDIDATES, _MOST_CANDIDATES)
        best = np.argsort(-logits, 1, kind="stable")[:, :count]
        boxes, logits = (
            np.take_along_axis(regions.boxes, best[..., None], 1),
            np.take_along_axis(logits, best, 1),
        )
        log_weight = log_sigmoid(logits) + np.log(1.0001 - duplicate_weight(boxes)).clip(max=0)
        log_weight[:, 0] = 0
        if thing.unless:
            log_weight += np.take_along_axis(self._log_identity(thing), best, 1)
        return Candidates(best, boxes, logits, log_weight)

    def _log_identity(self, thing: Thing) -> np.ndarray:
        """For each region, log P(it is the thing, and not the other that it could be taken for)."""
        if not thing.unless:
            return np.zeros((1, 1), np.float32)
        own, other = (self._appearance(meaning) for meaning in (thing.meaning, thing.unless))
        return log_sigmoid(self.networks["identity"]({name: own[name] - other[name] for name in own}))

    def _appearance(self, meaning: Meaning) -> dict[str, np.ndarray]:
        features = self.features(meaning)
        if not self.evidence.regions:
            whole = features.of_frames["whole"][:, None]
            return {"cosine": np.zeros_like(whole), "roi": whole}
        return {name: features.of_regions[name] for name in ("cosine", "roi")}
