"""The log-odds that a photo shows a concept."""

import numpy as np

from devoid.scoring.calibration import Calibration
from devoid.scoring.evidence import Prompt, Responses

_SCENE_MARGIN = 0.5  # regions find most objects, so the whole photo has to be this much surer on its own


def presence(responses: Responses, prompt: Prompt, numbers: Calibration) -> np.ndarray:
    whole = responses.whole(prompt)
    if prompt.kind == "thing" and responses.regions:
        return thing_odds(responses.features(prompt.text), whole, numbers)
    slope, intercept = {"thing": numbers.whole, "style": numbers.style, "caption": numbers.caption}[
        prompt.kind
    ]
    return slope * whole + intercept


def thing_odds(features: np.ndarray, whole: np.ndarray, numbers: Calibration) -> np.ndarray:
    """A thing may be found in a region, or fill the picture as a beach does: its odds are the sum of both.

    found = softmax over regions of (w · features), plus terms for the best view and the whole photo
    """
    regions = features @ np.array(numbers.region, np.float32)
    best = regions.max(-1)
    found = best + np.log(np.exp(2 * (regions - best[..., None])).sum(-1)) / 2
    found = found + numbers.context[0] * features[..., 2].max(-1) + numbers.context[1] * whole
    return np.logaddexp(found, numbers.whole[0] * whole + numbers.whole[1] - _SCENE_MARGIN)
