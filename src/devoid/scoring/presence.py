"""The log-odds that a photo shows a concept."""

from functools import reduce

import numpy as np

from devoid.scoring.calibration import Calibration
from devoid.scoring.evidence import Prompt, Responses
from devoid.scoring.prompts import ANY_WRITING, BLUR, BLURRED, LAID_OVER, LETTERING, kinds_of

_WRITING_STEEPNESS = 3  # silences the words' faint response, and leaves one half where it is


def presence(responses: Responses, prompt: Prompt, numbers: Calibration) -> np.ndarray:
    if numbers.blur and BLURRED.fullmatch(prompt.text):
        return responses.whole(BLUR) + numbers.blur[-1] - numbers.shown
    z = _in_words(responses, prompt, numbers)
    writing = ANY_WRITING.fullmatch(prompt.text)  # also signs and pages, which the words do find
    if not numbers.lettering or not (writing or LAID_OVER.fullmatch(prompt.text)):
        return z
    seen = responses.whole(LETTERING) + numbers.lettering[-1]
    return (np.maximum(seen, _WRITING_STEEPNESS * (z + numbers.shown)) if writing else seen) - numbers.shown


def _in_words(responses: Responses, prompt: Prompt, numbers: Calibration) -> np.ndarray:
    if prompt.kind == "caption":
        return numbers.caption[0] * responses.whole(prompt) + numbers.caption[1]
    if prompt.kind == "style":
        # Every photo is a little like "a grainy photo", and hardly like "a cartoon photo".
        usual = float(responses.vector(prompt) @ numbers.usual) if numbers.usual else 0
        return numbers.style[0] * (responses.whole(prompt) - usual) + numbers.style[1]

    def odds(thing: str) -> np.ndarray:
        whole = responses.whole(Prompt("thing", thing))
        if responses.regions:
            return thing_odds(responses.features(thing), whole, numbers)
        return numbers.whole[0] * whole + numbers.whole[1]

    return reduce(np.logaddexp, map(odds, kinds_of(prompt.text)))


def thing_odds(features: np.ndarray, whole: np.ndarray, numbers: Calibration) -> np.ndarray:
    """A thing may be found in a region, or fill the picture as a beach does: its odds are the sum of both.

    found = softmax over regions of (w · features), plus terms for the best view and the whole photo
    """
    regions = features @ np.array(numbers.region, np.float32)
    best = regions.max(-1)
    found = best + np.log(np.exp(2 * (regions - best[..., None])).sum(-1)) / 2
    found = found + numbers.context[0] * features[..., 2].max(-1) + numbers.context[1] * whole
    # Twice the slope: the whole photo speaks on its own only when it is sure.
    return np.logaddexp(found, 2 * (numbers.whole[0] * whole + numbers.whole[1]) - 1)
