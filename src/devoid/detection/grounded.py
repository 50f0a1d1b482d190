"""Evidence from a detector that reads the text with the photo, and so cannot store its regions."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from devoid.detection.observer import Observer
from devoid.media import Photo
from devoid.query import Subject
from devoid.scoring import Calibration, Evidence, Probes, RegionEvidence, Responses, instances, prompts

Ground = Callable[[str], tuple[np.ndarray, np.ndarray]]
_UNSEEN = -20.0
_KEPT = 100


def grounded_numbers(numbers: Calibration) -> Calibration:
    """A grounder's logits are taken at their word. Those of targets then differ from the fitted ones."""
    return replace(
        numbers,
        instance=(1, 0, 0, 0, 0, 0),
        part=Calibration.part,
        close_part=Calibration.close_part,
        threshold=Calibration.threshold,
    )


def grounded(observer: Observer, photo: Photo, ground: Ground, subject: Subject, probes: Probes) -> Responses:
    """Ground the noun and each target. A region's vector is then simply its logit for each prompt."""
    targets = [c.target for c in instances.conditions_of(subject) if c.kind != "state"]
    asked = {word for thing in (subject.noun, *targets) for word in prompts.alternatives(thing)}
    things = [prompt.text for prompt in probes.rows if prompt.kind == "thing"]
    boxes, logits = [np.array([[0, 0, 1, 1]], np.float32)], [np.full((1, len(things)), _UNSEEN)]
    for column, thing in enumerate(things):
        if thing in asked:
            found, z = ground(thing)
            best = np.argsort(-z)[:_KEPT]
            boxes.append(found[best])
            logits.append(np.where(np.arange(len(things)) == column, z[best, None], _UNSEEN))
    xyxy, look = np.concatenate(boxes, dtype=np.float32), observer.photos.look(photo)
    zeros = np.zeros(len(xyxy), np.float32)
    arrays = np.concatenate(logits), observer.photos.views(look, xyxy), zeros, zeros + 1, zeros, xyxy
    evidence = Evidence(look.vector[None], RegionEvidence(*(array[None] for array in arrays)))
    return Responses(evidence, replace(probes, region=np.eye(len(things), dtype=np.float32)))
