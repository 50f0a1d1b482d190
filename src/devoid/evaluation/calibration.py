"""`calibrate`: every fitted number of a model, from one labelled folder."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from devoid.evaluation import fitting, fitting_instances
from devoid.evaluation.annotations import BoxedPhoto
from devoid.evaluation.fitting import Sample
from devoid.evaluation.tables import find_files, read_json
from devoid.library import Library
from devoid.library.indexing import Progress
from devoid.library.ranking import Scorer
from devoid.scoring import Calibration, Prompt
from devoid.scoring.odds import sigmoid

MOST_PHOTOS = 1500  # a few dozen numbers need no more
_STEPS = (
    fitting.fit_things,
    fitting.fit_curves,
    fitting.fit_captions,
    fitting.fit_styles,
    fitting.fit_blur,
    fitting.fit_strengths,
    fitting_instances.fit_subjects,
    fitting_instances.fit_conditions,
)


def with_captions(photos: Sequence[BoxedPhoto], path: str | os.PathLike, images: Path) -> list[BoxedPhoto]:
    """The photos with their sentences from a COCO captions file."""
    data, captions = read_json(Path(path)), defaultdict(list)
    try:
        names = {image["id"]: image["file_name"] for image in data["images"]}
        files = dict(zip(names, find_files(list(names.values()), images, str(path)), strict=True))
        for record in data["annotations"]:
            captions[files[record["image_id"]]].append(record["caption"].strip())
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path}: not a COCO captions file (at {error}); name one, or leave it out"
        ) from error
    return [replace(photo, captions=tuple(filter(None, captions[photo.file]))) for photo in photos]


def calibrate(
    library: Library, photos: Sequence[BoxedPhoto], progress: Progress | None = None
) -> Calibration:
    """Fit the library's models to labelled photos that it has indexed, with regions."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(photos))[:MOST_PHOTOS])
    sample, observer = Sample(library, [photos[row] for row in chosen]), library.observer
    numbers = Calibration(observer.photos.name, observer.regions.checkpoint.key, fitted=True, centred=False)
    for done, step in enumerate(_STEPS):
        if progress:
            progress(done, len(_STEPS))
        numbers = step(sample, numbers)
    if progress:
        progress(len(_STEPS), len(_STEPS))
    return numbers


def miss_threshold(
    library: Library, photos: Sequence[BoxedPhoto], concept: str, label: str, rate: float
) -> tuple[float, float]:
    """The probability under which `rate` of the photos with `label` fall, and the share of the rest."""
    held, positive = library.snapshot(), np.array([label in photo.labels for photo in photos])
    if positive.sum() * rate < 1:
        raise ValueError(
            f"{positive.sum()} photos are labelled {label!r}; "
            f"a miss rate of {rate:g} needs {np.ceil(1 / rate):.0f}"
        )
    scorer = Scorer(held, library.observer, [fitting.thing(concept)])
    if not scorer.numbers.fitted:
        raise ValueError("these models are uncalibrated; run `devoid calibrate` without --concept first")
    files = np.array([held.find(library.folder.resolve(photo.file)) for photo in photos])
    p = sigmoid(scorer.odds(files)[Prompt("thing", concept)] + scorer.numbers.shown)
    threshold = min(float(np.quantile(p[positive], rate, method="lower")), 0.5)
    return threshold, float((p[~positive] < threshold).sum() / max((~positive).sum(), 1))
