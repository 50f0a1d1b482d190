"""The named features from which the networks judge a thing: in each region, and in the whole frame."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from devoid.scoring.evidence import Similarities
from devoid.scoring.logits import sigmoid
from devoid.scoring.weights import Calibration, Features, Network
from devoid.vocabulary import Meaning, entries

RIVALS = "first", "tenth"  # of the vocabulary's things, by how well each fits the same pixels
_STEPS = 256  # to a logit. The index stores logits in these steps, and so gives the very same answers.
_LARGEST = 120


def with_frequency(logits: np.ndarray, frequency: float | np.ndarray) -> Features:
    """The inputs that turn a thing's logit into one which allows for how rare the thing is."""
    p, rarity = sigmoid(logits), np.zeros_like(logits) - np.log(frequency, dtype=np.float32)
    return {"logit": logits, "probability": p, "rarity": rarity, "probability times rarity": p * rarity}


def in_steps(logits: np.ndarray) -> np.ndarray:
    return np.round(logits.clip(-_LARGEST, _LARGEST) * _STEPS).astype(np.int16)


def from_steps(steps: np.ndarray) -> np.ndarray:
    return steps * np.float32(1 / _STEPS)


class FrameFeatures:
    """Some things in some frames. In each region, the kind that fits best speaks for its thing.

    Arrays are (frames, things) or (frames, regions, things).
    """

    def __init__(
        self, similarities: Similarities, meanings: Sequence[Meaning], calibration: Calibration
    ) -> None:
        self.similarities, self.meanings, self.calibration = similarities, meanings, calibration
        self.regions = similarities.evidence.regions
        self._kinds = [kind for meaning in meanings for kind in meaning.kinds]
        self._counts = np.array([len(meaning.kinds) for meaning in meanings])
        self._firsts = np.cumsum(self._counts) - self._counts

    def network(self, name: str) -> Network:
        """The network of this name, or its variant for evidence that lacks some of its inputs."""
        lacking = "regions" if not self.regions else "rivals" if self.regions.rival_logits is None else ""
        return self.calibration.networks.get(f"{name} without {lacking}") or self.calibration.networks[name]

    @cached_property
    def prominence(self) -> np.ndarray:
        """The logit that the frame is a picture of the thing, and does not merely hold one."""
        return from_steps(in_steps(self.network("prominence")(self.table)))

    @cached_property
    def shown(self) -> np.ndarray:
        """The logit that the frame shows the thing."""
        networks, logits = self.calibration.networks, self.network("thing")(self.table)
        if self.regions and self.calibration.frequencies:
            frequencies = np.array([self.calibration.frequency(meaning.name) for meaning in self.meanings])
            logits = networks["rarity"](with_frequency(logits, frequencies))
        if self.regions and "prominence without rivals" in networks:
            # A photo that is of a thing holds it, even where the detector has no box for the word.
            logits = np.maximum(logits, self.prominence)
        return from_steps(in_steps(logits))

    def _best_of_kinds(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each thing, the place in `_kinds` of its kind with the greatest value in these `columns`."""
        spans = zip(self._firsts.tolist(), (self._firsts + self._counts).tolist(), strict=True)
        return np.stack([start + values[..., columns[start:end]].argmax(-1) for start, end in spans], -1)

    @cached_property
    def _best_kinds(self) -> tuple[np.ndarray, Features]:
        distinct = {kind: column for column, kind in enumerate(dict.fromkeys(self._kinds))}
        by_kind = self.similarities.in_regions(list(distinct))
        if len(distinct) == len(self._kinds) == len(self.meanings):
            return np.broadcast_to(self._firsts, by_kind["roi"].shape), by_kind
        weights, columns = (
            self.calibration.networks["region"].linear,
            np.array([*map(distinct.get, self._kinds)]),
        )
        fit = np.sum([weights[name] * values for name, values in by_kind.items() if name in weights], 0)
        best = self._best_of_kinds(fit, columns)
        return best, {name: np.take_along_axis(each, columns[best], -1) for name, each in by_kind.items()}

    def usual(self, name: str) -> np.ndarray:
        """Each kind's cosine with the mean embedding of a fixed set of photos."""
        prompts = self.similarities.prompts
        return prompts.usual(name, self.calibration.means.get(name))[prompts.of_things(self._kinds)]

    @cached_property
    def _measured(self) -> Features:
        assert self.regions
        shared = {"objectness": self.regions.objectness, "area": self.similarities.log_area}
        return {name: values[..., None] for name, values in shared.items()} | dict(self._best_kinds[1])

    @cached_property
    def region_scores(self) -> np.ndarray:
        return self.calibration.networks["region"](self._measured)

    @cached_property
    def _best_regions(self) -> np.ndarray:
        return self.region_scores.argmax(1)[:, None]

    def _at_best(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self._best_regions, 1)[:, 0]

    @cached_property
    def table(self) -> Features:
        """Of frames. A region's feature is that of the best region, unless its name says otherwise."""
        wholes = self.similarities.wholes(self._kinds)
        likest = np.broadcast_to(self._firsts, (len(wholes), len(self.meanings)))
        if len(self._kinds) > len(self.meanings):
            likest = self._best_of_kinds(wholes, np.arange(len(self._kinds)))
        table = {"whole": np.take_along_axis(wholes, likest, 1), "usual whole": self.usual("whole")[likest]}
        # A photo of pizza holds food, and is seldom called one of food. Not every meaning has one name.
        is_named = [meaning.kinds[0] == meaning.name for meaning in self.meanings]
        table["own whole"] = np.where(is_named, wholes[:, self._firsts], table["whole"])
        table["kinds"] = np.zeros_like(table["whole"]) + np.log(self._counts, dtype=np.float32)
        if not self.regions:
            return table
        regions, best, kind = (
            self._measured,
            self._at_best(self.region_scores),
            self._at_best(self._best_kinds[0]),
        )
        table |= {name: self._at_best(values) for name, values in regions.items()}
        table |= {f"usual {name}": self.usual(name)[kind] for name in ("cosine", "roi")}
        table |= {f"best {name}": regions[name].max(1) for name in ("logit", "cosine", "roi")}
        table["best region"] = best
        table["pooled regions"] = best + np.log(np.exp(2 * (self.region_scores - best[:, None])).sum(1)) / 2
        table["best logit and area"] = (regions["logit"] + regions["area"]).max(1)
        if self.regions.rival_logits is not None and self.regions.rival_cosines is not None:
            rivals = self.regions.rival_logits
            table["best logit over the first rival"] = (regions["logit"] - rivals[..., :1]).max(1)
            for rank, rival in enumerate(RIVALS):
                table[f"logit over the {rival} rival"] = table["logit"] - self._at_best(
                    rivals[..., rank, None]
                )
                table[f"whole over the {rival} rival"] = (
                    table["whole"] - self.regions.rival_cosines[:, rank, None]
                )
        return table


class ThingFeatures(FrameFeatures):
    """One thing, with the features of each region too."""

    def __init__(self, similarities: Similarities, meaning: Meaning, calibration: Calibration) -> None:
        super().__init__(similarities, [meaning], calibration)

    @cached_property
    def of_frames(self) -> Features:
        """Arrays (frames,)."""
        return {name: values[:, 0] for name, values in self.table.items()}

    @cached_property
    def of_regions(self) -> Features:
        """Arrays (frames, regions)."""
        assert self.regions
        table = {name: values[..., 0] for name, values in self._measured.items()}
        table |= {
            f"usual {name}": self.usual(name)[self._best_kinds[0][..., 0]] for name in ("cosine", "roi")
        }
        table["below the best"] = self.region_scores[..., 0] - self.table["best region"]
        for name in ("logit", "area"):
            table[f"{name} beside the best"] = table[name] - self.table[name]
        if self.regions.rival_logits is not None:
            for rank, rival in enumerate(RIVALS):
                table[f"logit over the {rival} rival"] = table["logit"] - self.regions.rival_logits[..., rank]
        return table

    def kinds_seen(self, regions: np.ndarray) -> np.ndarray:
        """The kind that each of these regions shows, at the basic level. Empty for the thing's own name."""
        basic = [getattr(entries().get(kind), "basic", None) or kind for kind in self._kinds]
        names = np.array(["" if name == self.meanings[0].name else name for name in basic], object)
        if not self.regions:
            return names[self.similarities.wholes(self._kinds).argmax(1)][:, None]
        return names[np.take_along_axis(self._best_kinds[0][..., 0], regions, 1)]
