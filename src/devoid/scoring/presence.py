"""The log-odds that a photo shows a concept."""

import numpy as np

from devoid.scoring.calibration import Calibration
from devoid.scoring.evidence import Prompt, Responses


def presence(responses: Responses, prompt: Prompt, numbers: Calibration) -> np.ndarray:
    """A thing may fill the picture, as a beach does, or be found in a region: its odds are the sum of both."""
    whole = responses.whole(prompt)
    slope, intercept = {"thing": numbers.whole, "style": numbers.style, "caption": numbers.caption}[
        prompt.kind
    ]
    overall = slope * whole + intercept
    if prompt.kind != "thing" or not responses.regions:
        return overall
    return np.logaddexp(overall - SCENE_MARGIN, found(responses.features(prompt.text), whole, numbers))


# Regions find most objects, so the whole photo has to be this much surer to speak on its own.
SCENE_MARGIN = 1.0


def found(features: np.ndarray, whole: np.ndarray, numbers: Calibration) -> np.ndarray:
    """softmax over regions of (w · features), plus the best view and the whole photo's cosine."""
    regions = features @ np.float32(numbers.region)
    best = regions.max(-1)
    soft_best = best + np.log(np.exp(2 * (regions - best[..., None])).sum(-1)) / 2
    return soft_best + numbers.context[0] * features[..., 2].max(-1) + numbers.context[1] * whole
