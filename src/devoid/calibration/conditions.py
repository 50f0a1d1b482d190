"""Fit whether a subject meets a condition. Boxes do not say what someone wears or does, but captions do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from devoid.calibration.fitting import fit_linear, stacked
from devoid.calibration.labelled import Labelled
from devoid.encoding import OpenPhoto
from devoid.media import read_photo
from devoid.query import Concept, Condition, Query, Subject, leaves, parse
from devoid.scoring import Calibration, CloserLook, Network
from devoid.scoring.claims import conditions_of
from devoid.scoring.conditions import condition_features
from devoid.scoring.instances import Instances
from devoid.scoring.weights import Features
from devoid.system import in_parallel

_MOST_EXAMPLES = 3000
_FEATURES = {
    "having": ("own target", "contrast"),
    "state": ("contrast", "usual contrast"),
}


class Example(NamedTuple):
    query: Query  # of a subject with one affirmative condition
    row: int
    true: bool


def caption_examples(labelled: Labelled) -> list[Example]:
    """What a caption says of its subject is true, and false of that noun where no caption says it."""
    said: dict[str, tuple[Subject, set[int]]] = {}
    about: dict[str, set[int]] = defaultdict(set)
    for row, captions in enumerate(labelled.captions):
        for query in map(parse, captions):
            if (subject := query.instance) and not query.unwanted and " or " not in subject.noun:
                about[subject.noun].add(row)
                for condition, _ in leaves(subject.conditions):
                    assert isinstance(condition, Condition)
                    if condition.kind != "relation" and len(condition.target.split()) <= 2:
                        single = Subject(
                            subject.noun, Concept(subject.noun, condition.span), condition, bound=True
                        )
                        said.setdefault(condition.phrase, (single, set()))[1].add(row)
    random, examples = np.random.default_rng(0), []
    words = [" ".join(captions).lower() for captions in labelled.captions]
    for phrase, (subject, rows) in said.items():
        assert isinstance(subject.conditions, Condition)
        query, stems = (
            Query(phrase, subject, phrase, None, ()),
            [word[:4] for word in subject.conditions.target.split()],
        )
        others = [row for row in sorted(about[subject.noun]) if not any(stem in words[row] for stem in stems)]
        # A few of each, so that no common wording decides the fit.
        for true in random.permutation(sorted(rows))[: min(6, len(others))].tolist():
            falses = random.choice(others, 3).tolist()
            examples += [Example(query, true, True), *(Example(query, row, False) for row in falses)]
    return examples[:_MOST_EXAMPLES]


def condition_tables(labelled: Labelled, calibration: Calibration) -> dict[str, tuple[Features, np.ndarray]]:
    """By network, the features and label of each example whose photo has one clear subject."""
    examples = caption_examples(labelled)
    scorer, by_row = labelled.scorer([example.query for example in examples], calibration), defaultdict(list)
    for example, claims in zip(examples, scorer.claims, strict=True):
        if claims.subjects and any(has.phrase for has, _ in conditions_of(claims.subjects[0])):
            by_row[example.row].append((claims.subjects[0], example))

    def measure(row: int) -> list[tuple[str, Features, bool]]:
        presence, table = scorer.presence(labelled.evidence_of([row])), list[tuple[str, Features, bool]]()
        opened = OpenPhoto(labelled.library.models, read_photo(labelled.shares.files[row], 1000))
        for some, example in by_row[row]:
            ((has, _),), found = conditions_of(some), presence.candidates(some.thing)
            likely = np.flatnonzero(Instances(presence, some).probability[0] > 0.5)
            if len(likely) == 1:
                crops = {int(found.regions[0, likely[0]]): opened.crops(found.boxes[0, likely])[0]}
                presence.evidence = replace(presence.evidence, closer=CloserLook(crops))
                features = {
                    name: each[0, likely]
                    for name, each in condition_features(presence, some.thing, has).items()
                }
                table.append(("having" if has.target else "state", features, example.true))
        return table

    rows = [line for lines in in_parallel(measure, by_row) for line in lines]
    groups = {
        kind: [line[1:] for line in rows if line[0] == kind]
        for kind in dict.fromkeys(line[0] for line in rows)
    }
    return {
        kind: (stacked([f for f, _ in own]), np.array([true for _, true in own]))
        for kind, own in groups.items()
    }


def _without_unsaid(features: Features, labels: np.ndarray) -> tuple[Features, np.ndarray]:
    """Captions leave most states unsaid, so the false examples that look most true are left out."""
    logits = fit_linear({name: features[name] for name in _FEATURES["state"]}, labels)(features)
    # Half of those that are in the state lie above the true examples' median, and hardly any others do.
    unsaid = min(2 * float((logits[~labels] > np.median(logits[labels])).mean()), 0.5)
    kept = labels | (logits < np.quantile(logits[~labels], 1 - unsaid))
    return {name: values[kept] for name, values in features.items()}, labels[kept]


def fit_conditions(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    if not any(sets[0].captions):
        return calibration
    for kind, (features, labels) in condition_tables(sets[0], calibration).items():
        if min(labels.sum(), (~labels).sum()) >= 20:
            prior = 1 / 2 if kind == "state" else None  # a state and its opposite are asked alike
            if kind == "state":
                features, labels = _without_unsaid(features, labels)
            stored = {name: features[name] for name in _FEATURES[kind]}
            # Region and crop say much the same, so they share a weight. Apart, noise would decide.
            both = stored | {"contrast": features["contrast"] + features["crop contrast"]}
            close = fit_linear(both, labels, prior)
            close = Network(close.bias, {**close.linear, "crop contrast": close.linear["contrast"]})
            calibration = calibration.having(
                **{kind: fit_linear(stored, labels, prior), f"close {kind}": close}
            )
    return calibration
