"""Refit the direction of laid-over text: `python -m devoid.evaluation.overlays FOLDER [MODEL]`."""

import sys
from pathlib import Path

from devoid.calibration import lettering, save
from devoid.library import Library
from devoid.media import scan

if __name__ == "__main__":
    library = Library(*sys.argv[1:3])
    if not (calibration := library.models.calibration()).fitted:
        sys.exit("These models are uncalibrated; run `devoid calibrate` first.")
    photos = scan(Path(sys.argv[1])).paths(library.path)
    print(save(lettering.with_lettering(calibration, library.models.photos, photos), library))
