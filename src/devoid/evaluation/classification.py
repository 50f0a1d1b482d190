"""Zero-shot classification of a folder of class folders, by affirmative and by negated prompts."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from devoid.datasets.tables import files_under
from devoid.evaluation.methods import CHOICE_PRIOR, Methods, columns, scored, scorers
from devoid.evaluation.results import Result, mean
from devoid.library import Library
from devoid.media import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES

PROMPTS = {"affirmative": "This is a photo of {}.", "negated": "This is not a photo of {}."}


class Confusion(NamedTuple):
    """`counts[true, chosen]` photos, in the order of `classes`. Ties are shared."""

    method: str
    prompt: str
    classes: list[str]
    counts: np.ndarray


def read_classes(folder: str | os.PathLike) -> dict[Path, str]:
    """Each photo's class: the name of the top folder that it is in, with spaces for underscores."""
    suffixes = {*PHOTO_SUFFIXES, *RAW_SUFFIXES, *VIDEO_SUFFIXES}
    files = [file for file in files_under(folder) if file.suffix.lower() in suffixes]
    if loose := [file for file in files if file.parent == Path(folder)]:
        raise ValueError(
            f"{loose[0]}: this photo has no class; put each photo in a folder named for its class"
        )
    classes = {file: file.relative_to(folder).parts[0].replace("_", " ") for file in files}
    if len(set(classes.values())) < 2:
        raise ValueError(f"{folder}: fewer than two folders hold photos; name a folder of class folders")
    return classes


def classify(
    library: Library,
    photos: Mapping[Path, str],
    methods: Methods = ("logic",),
    prompts: Mapping[str, str] = PROMPTS,
) -> tuple[list[Result], list[Confusion]]:
    """How often a photo's own class scores best. Under a negated prompt, lower is better."""
    if bad := [prompt for prompt in prompts.values() if "{}" not in prompt]:
        raise ValueError(f"the prompt {bad[0]!r} has no place for the class; put {{}} in it")
    classes, gallery = sorted(set(photos.values())), columns(library, photos)
    own = np.searchsorted(classes, list(photos.values()))
    results, confusions = [], []
    for method, scorer in scorers(library, methods, CHOICE_PRIOR).items():
        for kind, prompt in prompts.items():
            scores = np.empty((len(classes), len(gallery)), np.float32)
            for places, row in scored(library, scorer, [prompt.replace("{}", name) for name in classes]):
                scores[places] = row[gallery]
            best = scores == scores.max(0)
            ties, counts = best.sum(0), np.zeros((len(classes), len(classes)))
            chosen, photo = np.nonzero(best)
            np.add.at(counts, (own[photo], chosen), 1 / ties[photo])
            results.append(mean(method, kind, "own class chosen", best[own, np.arange(len(own))] / ties))
            confusions.append(Confusion(method, kind, classes, counts))
    return results, confusions
