"""Find photos and objects from descriptions that say what is not there."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Dependencies read these when imported, so they are set before anything else.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)

if TYPE_CHECKING:
    from devoid.detection import Detections, Detector
    from devoid.integrations import Encoder
    from devoid.library import Library, judge
    from devoid.query import Query, parse
    from devoid.scoring import Answer

__all__ = ["Answer", "Detections", "Detector", "Encoder", "Library", "Query", "judge", "parse"]

_ROOMS = {
    "Answer": "scoring",
    "Detections": "detection",
    "Detector": "detection",
    "Encoder": "integrations",
    "Library": "library",
    "Query": "query",
    "judge": "library",
    "parse": "query",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import a room on first use, so that a command pays only for what it runs."""
    if name not in _ROOMS:
        raise AttributeError(f"module 'devoid' has no attribute {name!r}")
    return getattr(import_module(f"devoid.{_ROOMS[name]}"), name)
