"""The best that any text could do on frozen regions: python benchmarks/ceiling.py ANNOTATIONS IMAGES

A text's score is linear in a region's vector. So for each description and its opposite, a linear probe is
fitted on the labelled boxes themselves, and its pair accuracy is taken on photos that it has not seen.
"""

import sys
from collections import defaultdict

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from devoid import parse
from devoid.evaluation.boxes import read_benchmark
from devoid.media import read_photo
from devoid.models import RegionEncoder
from devoid.scoring.geometry import iou

FOLDS = 5

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    benchmark, encoder = read_benchmark(*sys.argv[1:]), RegionEncoder()
    records, rows = list(benchmark.records.values()), defaultdict(list)
    for photo, (file, own) in enumerate(benchmark.files.items()):
        found = encoder.regions(read_photo(file, encoder.spec.framing.side))
        for record in map(records.__getitem__, own):
            pair = tuple(sorted(phrase.text for phrase in record.phrases))
            subject = found.logits(encoder.encode_texts([parse(pair[0]).instance.noun]))[:, 0]
            on = iou(record.xyxy / ([record.width, record.height] * 2), found.boxes) > 0.5
            for box in np.flatnonzero(on.any(1) & ~record.crowd):
                best = np.where(on[box], subject, -np.inf).argmax()
                rows[pair].append((found.vectors[best], record.labels[box] == pair[0], photo))
    accuracies = []
    for pair, boxes in rows.items():
        vectors, truth, photos = map(np.array, zip(*boxes, strict=True))
        vectors = (vectors - vectors.mean(0)) / vectors.std(0).mean()
        probe = LogisticRegression(C=0.01, class_weight="balanced")
        guessed = cross_val_predict(probe, vectors, truth, groups=photos, cv=StratifiedGroupKFold(FOLDS))
        accuracies.append(100 * balanced_accuracy_score(truth, guessed))
        print(f"{accuracies[-1]:5.1f}  {len(boxes):4} boxes  {' / '.join(pair)}")
    print(f"{np.mean(accuracies):5.1f}  mean")
