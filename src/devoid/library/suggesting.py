"""What a search could exclude next: the things that are most common among its results."""

import numpy as np

from devoid.index import Snapshot
from devoid.scoring import Scorer
from devoid.scoring.claims import Thing
from devoid.vocabulary import Meaning, every_meaning

_MOST_PHOTOS = 40
_MOST_KINDS = 8  # of a suggestion that is not at the basic level; "furniture" says too little


def common_things(snapshot: Snapshot, scorer: Scorer, files: np.ndarray) -> list[str]:
    files = files[snapshot.has_regions[files] & (snapshot.counts[files] == 1)][:_MOST_PHOTOS]
    if len(files) < 3 or not scorer.calibration.fitted:
        return []
    measure = snapshot.models.every_thing(scorer.calibration)
    parts = snapshot.scan(files, lambda evidence: np.hstack([each.shown for each in measure(evidence)]), 16)
    counts = (np.concatenate([logits for _, logits in parts]) > 0).sum(0)
    named = [leaf.meaning for leaf in scorer.claims[0].leaves() if isinstance(leaf, Thing)]
    chosen: list[Meaning] = []
    for column in np.argsort(-counts, kind="stable"):
        meaning = every_meaning()[column]
        is_plain = meaning.basic == meaning.name or (not meaning.basic and len(meaning.kinds) <= _MOST_KINDS)
        if 2 <= counts[column] < 0.8 * len(files) and is_plain and not meaning.traits & {"part", "overlay"}:
            chosen += [meaning] * all(set(meaning.kinds).isdisjoint(each.kinds) for each in (*named, *chosen))
    return [meaning.name for meaning in chosen]
