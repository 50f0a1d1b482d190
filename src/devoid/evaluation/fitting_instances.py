"""Fit the odds that a region is a subject, and that a subject meets a condition."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from devoid.detection.closer import Crops, contrast
from devoid.detection.judging import Judgement, subject_of
from devoid.evaluation.fitting import Sample, best_cut, fit_linear
from devoid.media import read_photo
from devoid.models.runtime import in_parallel
from devoid.query import And, Subject, parse
from devoid.scoring import Calibration, Responses, instances
from devoid.scoring.geometry import area, iou, repeats, shared

_CANDIDATES = 12
_MOST_EXAMPLES = 500  # true ones of each kind


def fit_subjects(sample: Sample, numbers: Calibration) -> Calibration:
    """Candidates against the labelled boxes, for the classes in a photo and for those likely to be asked."""
    asked = sample.present.copy()
    np.put_along_axis(asked, sample.plausible, True, 1)
    for _ in range(2):  # the weights choose the candidates that they are fitted on
        features, labels, boxes_in_all = [], [], 0
        for column, name in enumerate(sample.names):
            found = instances.candidates(sample.responses, name, numbers, _CANDIDATES)
            every, first = sample.responses.features(name), repeats(found.boxes) < 0.5
            for row in np.flatnonzero(asked[:, column]).tolist():
                photo = sample.photos[row]
                own = np.array(photo.labels) == name
                truth, crowd = photo.xyxy / ([photo.width, photo.height] * 2), photo.crowd
                right = iou(found.boxes[row], truth[own & ~crowd]).max(1, initial=0) > 0.5
                in_crowd = shared(found.boxes[row], truth[own & crowd]).sum(1) > area(found.boxes[row]) / 2
                clear = first[row] & (right | ~in_crowd)
                features.append(every[row, found.regions[row, clear], :-1])
                labels.append(right[clear])
                boxes_in_all += (own & ~crowd).sum()
        x, y = np.concatenate(features), np.concatenate(labels)
        numbers = replace(numbers, instance=fit_linear(x, y))
    z = x @ numbers.instance[:-1] + numbers.instance[-1]
    return replace(
        numbers, threshold=round(float(1 / (1 + np.exp(-best_cut(z, y, boxes_in_all, beta=2)))), 3)
    )


class Example(NamedTuple):
    subject: Subject  # with one affirmative condition
    row: int
    true: bool


def caption_examples(sample: Sample) -> list[Example]:
    """What a caption says of its subject is true, and false of that noun where no caption says it."""
    said: dict[tuple[str, str], tuple[Subject, set[int]]] = {}
    about: dict[str, set[int]] = defaultdict(set)
    for row, photo in enumerate(sample.photos):
        for query in map(parse, filter(str.strip, photo.captions)):
            if query.instance and not query.unwanted and " or " not in query.instance.noun:
                subject = subject_of(query)
                about[subject.noun].add(row)
                for condition in instances.conditions_of(subject):
                    if condition.kind != "relation" and len(condition.target.split()) <= 2:
                        single = replace(subject, conditions=And((condition,)))
                        said.setdefault((subject.noun, condition.phrase), (single, set()))[1].add(row)
    random, examples = np.random.default_rng(0), []
    words = [" ".join(photo.captions).lower() for photo in sample.photos]
    for subject, rows in said.values():
        stems = [word[:4] for word in instances.conditions_of(subject)[0].target.split()]
        others = [row for row in sorted(about[subject.noun]) if not any(stem in words[row] for stem in stems)]
        # A few of each, so that no common wording decides the fit.
        for true in random.permutation(sorted(rows))[: min(6, len(others))].tolist():
            falses = random.choice(others, 3).tolist()
            examples += [Example(subject, true, True), *(Example(subject, row, False) for row in falses)]
    return examples


def condition_table(
    sample: Sample, numbers: Calibration, examples: list[Example]
) -> tuple[np.ndarray, np.ndarray]:
    """The features and crop contrast of each example whose photo has one clear subject, and its label."""
    probes = sample.observer.probes([example.subject for example in examples], numbers)
    by_row = defaultdict(list)
    for example in examples:
        by_row[example.row].append(example)

    def measure(row: int) -> list[list[float]]:
        responses = Responses(sample.evidence_of([row]), probes)
        crops, table = Crops(sample.observer, read_photo(sample.photos[row].file, 1000)), []
        for subject, _, true in by_row[row]:
            judgement = Judgement.of(responses, subject, numbers, _CANDIDATES)
            best, second = np.exp(-np.sort(-judgement.found.log_p[0])[:2])
            if best > numbers.threshold and second < 0.6 * best:
                ((condition, features),) = judgement.features.items()
                close = contrast(crops(judgement.found.boxes[0, :1]), probes, subject.noun, condition)
                table.append([*features[0, 0, :-1], close[0], true])
        return table

    table = np.array([line for lines in in_parallel(measure, by_row) for line in lines]).reshape(-1, 5)
    return table[:, :-1], table[:, -1].astype(bool)


def fit_conditions(sample: Sample, numbers: Calibration) -> Calibration:
    """Boxes do not say what an object wears or does, but captions do. Without them the defaults stay."""
    examples = caption_examples(sample)
    for kind in ("part", "state"):
        own = [
            e
            for e in examples
            if (instances.conditions_of(e.subject)[0].kind == "state") == (kind == "state")
        ]
        x, y = condition_table(sample, numbers, own[: 4 * _MOST_EXAMPLES])
        if min(y.sum(), (~y).sum()) >= 20:
            # View and crop say much the same, so they share a weight: apart, noise would decide between them.
            own_target, both, distance, intercept = fit_linear(
                np.c_[x[:, 0], x[:, 1] + x[:, 3], x[:, 2]], y, 0.5
            )
            weights = {
                kind: fit_linear(x[:, :-1], y, 0.5),
                f"close_{kind}": (own_target, both, distance, both, intercept),
            }
            numbers = replace(numbers, **weights)  # type: ignore[arg-type]
    return numbers
