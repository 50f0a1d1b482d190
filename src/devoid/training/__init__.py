"""Teach a detector negation: fit an adapter on caption pairs. Needs the `train` extra."""

from devoid.detection.adapted import MERGINGS
from devoid.models.adapters import PLACEMENTS, Adapter, AdapterConfig
from devoid.training.ablation import ablate
from devoid.training.loop import History, fit
from devoid.training.settings import PRESETS, Settings
from devoid.training.trainer import Trained, train

__all__ = [
    "MERGINGS",
    "PLACEMENTS",
    "PRESETS",
    "Adapter",
    "AdapterConfig",
    "History",
    "Settings",
    "Trained",
    "ablate",
    "ablation",
    "fit",
    "train",
]
