"""How far `Library.detect` agrees with `Detector`: python benchmarks/agreement.py FOLDER TEXT...

It compares their default boxes on the first 60 photos, apart for crowds: more than five boxes, sure or not.
"""

import sys

import numpy as np

import devoid
from devoid.scoring.geometry import iou
from devoid.system import in_parallel

if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    library, detector, texts = devoid.Library(sys.argv[1]), devoid.Detector(), sys.argv[2:]
    library.update()
    paths = library.paths[:60]
    stored = [library.detect(text, paths=paths) for text in texts]
    counts = np.zeros((2, 4), int)  # by crowding: photos, boxes of Detector, of the index, of both
    for path, found in zip(paths, in_parallel(lambda path: detector.detect(path, texts), paths), strict=True):
        row = counts[int(len(found) + len(found.unsure) > 5)]
        row[0] += 1
        for number, by_path in enumerate(stored):
            ours, theirs = found[found.class_id == number].xyxy, by_path.get(path, devoid.Detections()).xyxy
            row[1:] += len(ours), len(theirs), (iou(ours, theirs) > 0.5).any(1).sum()
    for name, (photos, close, quick, both) in zip(("few", "crowds"), counts, strict=True):
        print(f"{name}: {photos} photos; Detector {close} boxes, index {quick}, in common {both}")
