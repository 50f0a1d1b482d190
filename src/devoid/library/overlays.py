"""Text and watermarks laid over a photo. Asked in words, the models see these faintly in every photo.

So a direction in the whole-photo model's space stands in for the words. `evaluation.overlays` fits it.
"""

import json
import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from devoid.scoring import Calibration, Prompt, logic

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("directions")
_ADJECTIVE = r"((visible|added|overlaid|embedded) )?"
_LAID_OVER = re.compile(rf"{_ADJECTIVE}(water ?mark(s|ed|ing)?|(text )?overlays?|captions?|subtitles?)", re.I)
_ANY_WRITING = re.compile(rf"{_ADJECTIVE}(texts?|words|writing|lettering)", re.I)
_STEEPNESS = 3  # silences the words' faint response, and leaves one half where it is


@dataclass(frozen=True)
class Overlays:
    """log-odds of lettering over a photo = weights · vector + bias"""

    weights: tuple[float, ...] = ()
    bias: float = 0

    @classmethod
    def of(cls, model_key: str) -> "Overlays":
        """A model's direction. One that has none is left to its words."""
        path = SHIPPED / f"{model_key}.json"
        if not path.exists():
            return cls()
        fields = json.loads(path.read_bytes())
        return cls(tuple(fields["weights"]), fields["bias"])

    def save(self, model_key: str) -> None:
        SHIPPED.mkdir(exist_ok=True)
        (SHIPPED / f"{model_key}.json").write_text(
            json.dumps({"version": FORMAT_VERSION} | vars(self)) + "\n"
        )

    def revised(
        self, odds: logic.Odds, whole: np.ndarray, numbers: Calibration
    ) -> dict[Hashable, np.ndarray]:
        """`logic.measure`'s log-odds, with those of text and watermarks read from the photos' vectors."""
        result = dict(odds)
        for key, z in odds.items():
            # A user's threshold was fitted to the words' own probabilities.
            if not self.weights or not isinstance(key, Prompt) or key.text in numbers.thresholds:
                continue
            if _LAID_OVER.fullmatch(key.text) or _ANY_WRITING.fullmatch(key.text):
                seen = whole @ np.array(self.weights, np.float32) + self.bias
                if _ANY_WRITING.fullmatch(key.text):  # also signs and pages, which the words do find
                    seen = np.maximum(seen, _STEEPNESS * (z + numbers.shown))
                result[key] = seen - numbers.shown
        return result
