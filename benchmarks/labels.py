"""How good the labels are: python benchmarks/labels.py COCO.json IMAGES CLASS...

On the first 100 photos: F1 at an IoU of 0.5, and the pairs of boxes that give one object two classes. A box
that lies in a crowd counts neither way.
"""

import sys

import numpy as np

import devoid
from devoid.datasets.annotations import read_annotations
from devoid.scoring.geometry import area, iou, shared
from devoid.system import in_parallel

if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    photos, classes, detector = read_annotations(*sys.argv[1:3])[:100], sys.argv[3:], devoid.Detector()
    counts, twice = np.zeros((len(classes), 3), int), 0  # right, labelled and true
    every = in_parallel(lambda photo: detector.detect(photo.file, classes, labelling=True), photos)
    for photo, found in zip(photos, every, strict=True):
        twice += np.triu(iou(found.xyxy, found.xyxy) > 0.5, 1).sum()
        for number, name in enumerate(classes):
            is_own = np.array(photo.labels) == name
            true, crowds = photo.xyxy[is_own & ~photo.crowd], photo.xyxy[is_own & photo.crowd]
            taken = np.zeros(len(true), bool)
            for box in found.xyxy[found.class_id == number, None]:
                hit = np.flatnonzero((iou(box, true)[0] > 0.5) & ~taken)[:1]
                taken[hit] = True
                counts[number, 1] += len(hit) or shared(box, crowds).sum() < area(box)[0] / 2
            counts[number] += taken.sum(), 0, len(true)
    for name, (right, labelled, true) in zip([*classes, "all"], [*counts, counts.sum(0)], strict=True):
        f1 = 200 * right / (labelled + true)
        print(f"{name}: {right} right of {labelled} labels, for {true} objects; F1 {f1:.1f}")
    print(f"{twice} objects labelled twice")
