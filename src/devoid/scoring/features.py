"""The named features from which the networks judge a thing: in each region, and in the whole frame."""

from functools import cached_property

import numpy as np

from devoid.scoring.evidence import Similarities
from devoid.scoring.logits import sigmoid
from devoid.scoring.weights import Calibration, Features, Network
from devoid.vocabulary import Meaning, entries

RIVALS = "first", "tenth"  # of the vocabulary's things, by how well each fits the same pixels


def with_frequency(logits: np.ndarray, frequency: float) -> Features:
    """The inputs that turn a thing's logit into one which allows for how rare the thing is."""
    p, rarity = sigmoid(logits), np.full_like(logits, -np.log(frequency))
    return {"logit": logits, "probability": p, "rarity": rarity, "probability times rarity": p * rarity}


class ThingFeatures:
    """One thing's features in some frames. In each region, the kind that fits best speaks for the thing."""

    def __init__(self, similarities: Similarities, meaning: Meaning, calibration: Calibration) -> None:
        self.similarities, self.meaning, self.calibration = similarities, meaning, calibration
        self.regions = similarities.evidence.regions

    def network(self, name: str) -> Network:
        """The network of this name, or its variant for evidence that lacks some of its inputs."""
        lacking = "regions" if not self.regions else "rivals" if self.regions.rival_logits is None else ""
        return self.calibration.networks.get(f"{name} without {lacking}") or self.calibration.networks[name]

    @cached_property
    def _best_kinds(self) -> tuple[np.ndarray, Features]:
        by_kind = self.similarities.in_regions(self.meaning.kinds)
        if len(self.meaning.kinds) == 1:
            return np.zeros(by_kind["roi"].shape[:2], int), {
                name: each[..., 0] for name, each in by_kind.items()
            }
        weights = self.calibration.networks["region"].linear
        best = np.argmax(sum(weights.get(name, 0) * values for name, values in by_kind.items()), -1)
        return best, {
            name: np.take_along_axis(each, best[..., None], -1)[..., 0] for name, each in by_kind.items()
        }

    def _usual(self, name: str) -> np.ndarray:
        """Each kind's cosine with the mean embedding of a fixed set of photos."""
        prompts, mean = self.similarities.prompts, self.calibration.means.get(name)
        embeddings = prompts.region if name == "cosine" else prompts.photo
        if not mean or embeddings is None:
            return np.zeros(len(self.meaning.kinds), np.float32)
        return embeddings[prompts.of_things(self.meaning.kinds)] @ np.array(mean, np.float32)

    @cached_property
    def _measured(self) -> Features:
        assert self.regions
        return {
            **self._best_kinds[1],
            "objectness": self.regions.objectness,
            "area": self.similarities.log_area,
        }

    @cached_property
    def region_scores(self) -> np.ndarray:
        return self.calibration.networks["region"](self._measured)

    @cached_property
    def of_regions(self) -> Features:
        """Arrays (frames, regions)."""
        assert self.regions
        table = dict(self._measured)
        table |= {f"usual {name}": self._usual(name)[self._best_kinds[0]] for name in ("cosine", "roi")}
        table["below the best"] = self.region_scores - self.region_scores.max(1, keepdims=True)
        for name in ("logit", "area"):
            table[f"{name} beside the best"] = table[name] - self._at_best(table[name])[:, None]
        if self.regions.rival_logits is not None:
            for rank, rival in enumerate(RIVALS):
                table[f"logit over the {rival} rival"] = table["logit"] - self.regions.rival_logits[..., rank]
        return table

    @cached_property
    def of_frames(self) -> Features:
        """Arrays (frames,). A region's feature is that of the best region, unless its name says otherwise."""
        wholes = self.similarities.wholes(self.meaning.kinds)
        table = {"whole": wholes.max(1), "usual whole": self._usual("whole")[wholes.argmax(1)]}
        table["own whole"] = wholes[:, 0]  # a photo of pizza holds food, and is seldom called one of food
        table["kinds"] = np.full(len(wholes), np.log(len(self.meaning.kinds)), np.float32)
        if not self.regions:
            return table
        regions, best = self.of_regions, self.region_scores.max(1)
        table |= {name: self._at_best(values) for name, values in regions.items() if "the best" not in name}
        table |= {f"best {name}": regions[name].max(1) for name in ("logit", "cosine", "roi")}
        table["best region"] = best
        table["pooled regions"] = best + np.log(np.exp(2 * regions["below the best"]).sum(1)) / 2
        table["best logit and area"] = (regions["logit"] + regions["area"]).max(1)
        if self.regions.rival_cosines is not None:
            table["best logit over the first rival"] = regions["logit over the first rival"].max(1)
            for rank, rival in enumerate(RIVALS):
                table[f"whole over the {rival} rival"] = table["whole"] - self.regions.rival_cosines[:, rank]
        return table

    def _at_best(self, values: np.ndarray) -> np.ndarray:
        return values[np.arange(len(values)), self.region_scores.argmax(1)]

    def kinds_seen(self, regions: np.ndarray) -> np.ndarray:
        """The kind that each of these regions shows, at the basic level. Empty for the thing's own name."""
        basic = [getattr(entries().get(kind), "basic", None) or kind for kind in self.meaning.kinds]
        names = np.array(["" if name == self.meaning.name else name for name in basic], object)
        if not self.regions:
            return names[self.similarities.wholes(self.meaning.kinds).argmax(1)][:, None]
        return names[np.take_along_axis(self._best_kinds[0], regions, 1)]
