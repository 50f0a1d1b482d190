"""A closer look: each likely subject's own crop, seen by the whole-photo model at full size."""

from dataclasses import replace

import numpy as np

from devoid.detection.judging import Judgement
from devoid.detection.observer import Observer
from devoid.media import Photo
from devoid.query import Condition
from devoid.scoring import Calibration, Probes, Prompt, instances
from devoid.scoring.geometry import widened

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
