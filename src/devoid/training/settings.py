"""How a run trains, and the published settings."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """`batch` counts examples across all processes, and `at_once` those in one forward pass.

    `steps` None is one pass over the data. `placement` is a name or layer numbers.
    `image_layers` are the last of OWL-ViT's image side, and `guide` and `contents` weigh terms of its loss.
    The guide expects an attribute `level` deviations above the mean. Each example has up to `wordings` texts.
    """

    steps: int | None
    batch: int
    rate: float
    at_once: int = 1
    weight_decay: float = 0.01
    dropout: float = 0.0
    placement: str | tuple[int, ...] = "deep"
    merging: str = "negtome"
    beta: float = 2.0
    guide: float = 0.0
    seed: int = 0
    rank: int = 4
    image_layers: int = 0
    contents: float = 0.0
    level: float = 0.0
    wordings: int = 1

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "rate", "at_once", "beta", "rank", "wordings"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} is {value}; give a number above 0")
        if self.image_layers < 0:
            raise ValueError(f"image_layers is {self.image_layers}; give 0 or more")
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"the seed is {self.seed}; give a number from 0 to {2**32 - 1}")


PRESETS = {
    # "What Not to Detect", section 4.1 and appendix B
    "grounding-dino": Settings(5000, 24, 5e-4, at_once=2),
    "grounding-dino-tiny": Settings(5000, 24, 5e-4, at_once=2, placement=(4, 5)),
    "ape": Settings(6000, 4, 5e-4, weight_decay=0.05),
    "qwen": Settings(None, 64, 5e-5, dropout=0.05, placement=(15, 24, 30), merging="none"),
    # Our own
    "owlvit": Settings(
        1500, 32, 2.5e-3, at_once=64, rank=128, guide=8.0, level=0.3, wordings=8, contents=10.0
    ),
    "verifier": Settings(None, 8, 1e-3, dropout=0.05, merging="none"),
}
FAMILY_PRESETS = {
    "owlvit": "owlvit",
    "owlv2": "owlvit",
    "grounding-dino": "grounding-dino",
    "mm-grounding-dino": "grounding-dino",
    "qwen2_5_vl": "qwen",
    "idefics3": "verifier",
    "smolvlm": "verifier",
}
