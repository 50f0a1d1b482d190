"""A closer look at each likely subject: its own crop at full size, and a verifier's answers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from devoid.detection.judging import Judgement
from devoid.detection.observer import Observer
from devoid.media import Photo
from devoid.query import And, Condition
from devoid.scoring import Calibration, Probes, Prompt, instances
from devoid.scoring.geometry import widened
from devoid.scoring.odds import complement, log_sigmoid

if TYPE_CHECKING:
    from devoid.detection.verification import Verifier

WORTH_A_LOOK = 0.08  # a subject's probability; less likely ones keep their stored evidence
_MARGIN = 0.1


class Crops:
    """The vectors of one photo's crops, each computed once however many descriptions ask for it."""

    def __init__(self, observer: Observer, photo: Photo) -> None:
        self._encoder, self._photo = observer.photos, photo
        self._vectors: dict[bytes, np.ndarray] = {}

    def __call__(self, boxes: np.ndarray) -> np.ndarray:
        size = [self._photo.width, self._photo.height] * 2
        new = {box.tobytes(): box for box in boxes if box.tobytes() not in self._vectors}
        crops = [self._photo.crop(widened(box * size, _MARGIN)) for box in new.values()]
        self._vectors.update(zip(new, self._encoder.encode_photos(crops), strict=True))
        return np.array([self._vectors[box.tobytes()] for box in boxes])


def contrast(crops: np.ndarray, probes: Probes, noun: str, condition: Condition) -> np.ndarray:
    """How much more each crop resembles the condition's phrase than the bare noun."""
    phrase, bare = (probes.photo[probes.rows[Prompt("thing", text)]] for text in (condition.phrase, noun))
    return crops @ (phrase - bare)


def look_closer(judgement: Judgement, crops: Crops, probes: Probes, numbers: Calibration) -> Judgement:
    """The same judgement of one photo, with the crops' evidence added."""
    found = judgement.found
    places = np.flatnonzero(found.log_p[0] > np.log(WORTH_A_LOOK))
    if not len(places) or not judgement.odds:
        return judgement
    vectors, odds = crops(found.boxes[0, places]), {}
    for condition, features in judgement.features.items():
        close = contrast(vectors, probes, judgement.subject.noun, condition)
        odds[condition] = judgement.odds[condition].copy()
        odds[condition][0, places] = instances.condition_odds(condition, features[0, places], numbers, close)
    return replace(judgement, odds=odds)


def verified(verifier: Verifier, photo: Photo, judgements: list[Judgement], least: float) -> list[Judgement]:
    """The verifier's log-odds add to the detector's own. Where it gave no answer, those stand.

    Descriptions of one noun share their boxes, so the verifier looks at each box once for all of them.
    """
    results = list(judgements)
    groups: dict[tuple[str, bool], list[int]] = {}
    for number, judgement in enumerate(judgements):
        groups.setdefault((judgement.subject.noun, bool(judgement.odds)), []).append(number)
    for members in groups.values():
        found, subject = judgements[members[0]].found, judgements[members[0]].subject
        places = np.flatnonzero(found.log_p[0] > np.log(least))
        asked = {condition.phrase: condition for number in members for condition in judgements[number].odds}
        xyxy = found.boxes[0, places] * ([photo.width, photo.height] * 2)
        added = {}
        for key, answers in verifier.judge(
            photo, xyxy, replace(subject, conditions=And((*asked.values(),)))
        ).items():
            added[key and key.phrase] = row = np.zeros_like(found.log_p)
            row[0, places] = np.nan_to_num(answers)
        if not asked:  # a bare noun is itself what was asked about
            found = replace(found, log_p=log_sigmoid(found.log_p - complement(found.log_p) + added[None]))
        for number in members:
            odds = {
                condition: z + added[condition.phrase] for condition, z in judgements[number].odds.items()
            }
            results[number] = replace(judgements[number], found=found, odds=odds)
    return results
