"""Where each pair of models has its calibration: among the user's own, or among those that ship."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from devoid.scoring import Calibration
from devoid.system import data_folder

SHIPPED = Path(__file__).with_name("shipped")


def file_name(model_key: str, detector_key: str) -> str:
    return f"{model_key}-{detector_key}.json"


def saved_path(model_key: str, detector_key: str) -> Path:
    """Where `devoid calibrate` saves a pair's calibration."""
    return data_folder() / "calibrations" / file_name(model_key, detector_key)


def load(model_key: str, detector_key: str | None = None) -> Calibration:
    """The user's calibration of a pair, or the shipped one, or cautious defaults.

    Where no regions are scored, any detector's will do, and the default detector's comes first.
    """
    own, shipped = (
        list(_of_model(folder, model_key)) for folder in (data_folder() / "calibrations", SHIPPED)
    )
    every = own + shipped
    wanted = detector_key or next((each.detector for each in shipped + own), None)
    of_model = next(iter(shipped + own), Calibration())
    cautious = Calibration(search_strength=of_model.search_strength, choice_strength=of_model.choice_strength)
    found = next((each for each in every if each.detector == wanted), cautious)
    # Directions belong to the whole-photo model alone.
    return replace(found, directions={**of_model.directions, **found.directions}) if found.fitted else found


def model_key_of(name: str) -> str | None:
    """The key of the calibrated model that was given by this name."""
    files = [*sorted((data_folder() / "calibrations").glob("*.json")), *SHIPPED.glob("*.json")]
    return next((path.stem.partition("-")[0] for path in files if _read(path).model == name), None)


def _of_model(folder: Path, model_key: str) -> Iterator[Calibration]:
    """A file of version 1 is named by the model alone, and sorts after a pair's."""
    return map(_read, sorted(folder.glob(f"{model_key}*.json")))


def _read(path: Path) -> Calibration:
    status = path.stat()
    return _read_version(path, status.st_mtime_ns, status.st_ino)


@lru_cache(8)
def _read_version(path: Path, *_version: int) -> Calibration:
    return Calibration.read(path)
