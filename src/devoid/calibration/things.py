"""Fit whether a photo shows a thing, and whether it is a photo of that thing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from devoid import vocabulary
from devoid.calibration.fitting import fit_linear, fit_network, stacked
from devoid.calibration.labelled import Labelled
from devoid.scoring import Calibration
from devoid.scoring.claims import Thing
from devoid.scoring.features import with_frequency
from devoid.scoring.logits import sigmoid
from devoid.scoring.presence import Presence
from devoid.scoring.weights import Features

_IN_A_REGION = "logit", "cosine", "roi", "objectness", "area"
_WITHOUT_REGIONS = "whole", "usual whole", "kinds"
_PROMINENT = "own whole", "usual whole", "whole", "best logit and area", "best region"
_OVER_RIVALS = "whole over the first rival", "whole over the tenth rival"
_THINGS_AT_ONCE = 50  # bounds the memory of scoring the whole vocabulary


def fit_means(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """The mean embeddings, from which every word's usual level follows."""
    means = {"whole": np.concatenate([each.evidence.whole for each in sets]).mean(0)}
    regions = [each.evidence.regions for each in sets if each.evidence.regions]
    means["cosine"] = np.mean([each.embeddings.mean() for each in regions], 0)
    means["roi"] = np.mean([each.roi_embeddings.mean() for each in regions], 0)
    return replace(
        calibration, means={name: mean.astype(float).round(4).tolist() for name, mean in means.items()}
    )


def _labels(
    sets: Sequence[Labelled], calibration: Calibration
) -> Iterator[tuple[Presence, Thing, np.ndarray, np.ndarray]]:
    """Each label of each set, with the photos in which it can be judged, and whether it is in those."""
    for each in sets:
        presence, things = each.measured(each.labels, calibration)
        for thing, share in zip(things, each.shares.by_label.values(), strict=True):
            if (share == 0).sum() >= 5:  # a label that is in every photo would teach only its own prior
                clear = each.shares.is_clear(share)
                yield presence, thing, clear, share[clear] > 0


def table(sets: Sequence[Labelled], calibration: Calibration) -> tuple[Features, np.ndarray, np.ndarray]:
    """A row for each label in each photo: its features, whether it is there, and the label's number."""
    tables, labels = [], []
    for presence, thing, clear, present in _labels(sets, calibration):
        tables.append({name: v[clear] for name, v in presence.features(thing.meaning).of_frames.items()})
        labels.append(present)
    if sum(map(np.sum, labels)) < 20:
        raise ValueError("too few labels to calibrate: give at least 20, and photos without each label")
    return stacked(tables), np.concatenate(labels), np.repeat(np.arange(len(labels)), [*map(len, labels)])


def fit_things(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    for _ in range(3):  # the weights choose the best regions, on which they are fitted again
        features, labels, _ = table(sets, calibration)
        calibration = calibration.having(
            region=fit_linear({name: features[name] for name in _IN_A_REGION}, labels)
        )
    features, labels, _ = table(sets, calibration)
    features = {name: values for name, values in features.items() if name != "own whole"}
    networks = {
        "thing": fit_network(features, labels),
        "thing without rivals": fit_network({n: v for n, v in features.items() if "rival" not in n}, labels),
        "thing without regions": fit_linear({name: features[name] for name in _WITHOUT_REGIONS}, labels),
    }
    return calibration.having(**networks)


def _unweighted(presence: Presence, thing: Thing) -> np.ndarray:
    return presence.networks["thing"](presence.features(thing.meaning).of_frames)


def fit_frequencies(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """Each thing's mean probability, which needs no labels, and how far a rare thing's logit is lowered."""
    names, frequencies = list(vocabulary.entries()), {}
    for start in range(0, len(names), _THINGS_AT_ONCE):
        measured = [each.measured(names[start : start + _THINGS_AT_ONCE], calibration) for each in sets]
        for thing in measured[0][1]:
            logits = np.concatenate([_unweighted(presence, thing) for presence, _ in measured])
            frequencies[thing.meaning.name] = max(round(float(sigmoid(logits).mean()), 4), 1e-4)
    fitted, tables, labels = replace(calibration, frequencies=frequencies), [], []
    for presence, thing, clear, present in _labels(sets, calibration):
        frequency = fitted.frequency(thing.meaning.name) or 1
        tables.append(with_frequency(_unweighted(presence, thing)[clear], frequency))
        labels.append(present)
    return fitted.having(rarity=fit_linear(stacked(tables), np.concatenate(labels)))


def fit_parts(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """For each part that its whole nearly always shows, how far its best region scores below the whole's."""
    gaps = {}
    for part in (entry for entry in vocabulary.entries().values() if entry.whole):
        presence, (own, whole) = sets[0].measured([part.name, str(part.whole)], calibration)
        best = [presence.features(thing.meaning).of_frames["best logit"] for thing in (whole, own)]
        if (is_shown := presence.logits(whole) > 0).sum() >= 20:
            gaps[part.name] = max(0, round(float(np.median((best[0] - best[1])[is_shown])), 1))
    return replace(calibration, part_gaps=gaps)


def fit_prior(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """The bias at which a label that is there and a plausible one that is not are told apart best."""
    presence, things = sets[0].measured(sets[0].labels, calibration)
    logits = np.stack([presence.logits(thing) for thing in things], 1)
    rarity = -np.log([calibration.frequency(thing.meaning.name) or 1 for thing in things]) + 0 * logits

    def sides(values: np.ndarray) -> np.ndarray:
        return np.r_[values[sets[0].present], np.take_along_axis(values, sets[0].plausible, 1).ravel()]

    features = {"logit": sides(logits), "rarity": sides(rarity)}
    fitted = fit_linear(features, np.arange(len(features["logit"])) < sets[0].present.sum(), 0.5)
    bias, weight = (
        round(each / fitted.linear["logit"], 3) for each in (fitted.bias, fitted.linear["rarity"])
    )
    return replace(calibration, balanced_prior_bias=bias, balanced_rarity_weight=weight)


def mentions(captions: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """For each thing that is the subject of a few photos, how many of each photo's captions name it."""
    counts = [Counter(name for text in own for name in named_in(text)) for own in captions]
    subjects = Counter(name for photo in counts for name, count in photo.items() if count >= 2)
    return {
        name: np.array([photo[name] for photo in counts]) for name in sorted(subjects) if subjects[name] >= 3
    }


def named_in(caption: str) -> set[str]:
    words, found = re.findall(r"[a-z]+", caption.lower()), set()
    while words:
        size = 2 if vocabulary.meaning(" ".join(words[:2])).known else 1
        if len(phrase := " ".join(words[:size])) > 2 and (meaning := vocabulary.meaning(phrase)).known:
            found.add(meaning.name)
        del words[:size]
    return found


def fit_prominence(sets: Sequence[Labelled], calibration: Calibration) -> Calibration:
    """A photo is of a thing if two captions name it. Without captions, search does not weigh prominence."""
    tables, labels = [], []
    for each in sets:
        if counts := mentions(each.captions):
            presence, things = each.measured(list(counts), calibration)
            for thing, count in zip(things, counts.values(), strict=True):
                if thing.meaning.basic != "person":  # captions call one person by many names
                    features = presence.features(thing.meaning).of_frames
                    tables.append({name: features[name][count != 1] for name in (*_PROMINENT, *_OVER_RIVALS)})
                    labels.append(count[count != 1] > 0)
    if not labels or (truth := np.concatenate(labels)).all():
        return calibration
    features = stacked(tables)
    without_regions = {name: features[name] for name in _PROMINENT[:3]}
    networks = {
        "prominence": fit_linear(features, truth),
        "prominence without rivals": fit_linear({name: features[name] for name in _PROMINENT}, truth),
        "prominence without regions": fit_linear(without_regions, truth),
    }
    return calibration.having(**networks)
