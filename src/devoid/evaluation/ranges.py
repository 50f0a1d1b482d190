"""Refit a model's 8-bit activation ranges: `python -m devoid.evaluation.ranges MODEL FOLDER`."""

import sys
from pathlib import Path

from devoid.calibration.ranges import write_ranges
from devoid.media import scan
from devoid.models.checkpoint import locate
from devoid.system import data_folder

if __name__ == "__main__":
    model, folder = sys.argv[1], Path(sys.argv[2])
    print(write_ranges(locate(model), scan(folder).paths(folder), data_folder() / "ranges"))
