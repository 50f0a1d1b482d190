"""The fitted numbers that turn features into probabilities. `devoid calibrate` fits them."""

import hashlib
import json
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from devoid.scoring.logic import WORD_LIMITS, LimitRule, Limits
from devoid.vocabulary import meaning

FORMAT_VERSION = 2
Features = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Network:
    """Named features to a logit: bias + linear · x + output · relu(hidden · x + hidden_bias)."""

    bias: float
    linear: Mapping[str, float]
    hidden: Mapping[str, Sequence[float]] = field(default_factory=dict)
    hidden_bias: Sequence[float] = field(default_factory=list)
    output: Sequence[float] = field(default_factory=list)

    def __call__(self, features: Features) -> np.ndarray:
        logits: Any = sum(weight * features[name] for name, weight in self.linear.items()) + self.bias
        if self.hidden:
            inputs = np.stack(np.broadcast_arrays(*(features[name] for name in self.hidden)), -1)
            weights, bias, output = self._arrays
            hidden = inputs.reshape(-1, len(weights)).astype(np.float32, copy=False) @ weights + bias
            logits = logits + (np.maximum(hidden, 0, out=hidden) @ output).reshape(inputs.shape[:-1])
        return logits

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        return [
            np.array(each, np.float32) for each in ([*self.hidden.values()], self.hidden_bias, self.output)
        ]


# For a model that nobody has fitted. features.py and conditions.py compute the inputs.
CAUTIOUS = {
    "region": Network(3, {"logit": 1.2}),
    "thing": Network(0, {"best region": 1, "whole": 30}),
    "thing without regions": Network(-2, {"whole": 40}),
    "prominence": Network(0, {"whole": 0}),
    "style": Network(-1, {"whole": 60}),
    "caption": Network(-3, {"whole": 60}),
    "instance": Network(3.3, {"logit": 1.2}),
    "identity": Network(0, {"cosine": 30, "roi": 60}),
    "having": Network(1, {"own target": 1}),
    "state": Network(0, {"contrast": 60}),
    "close having": Network(0.7, {"own target": 0.7, "crop contrast": 60}),
    "close state": Network(0, {"crop contrast": 80}),
}
_GROUNDER_BIAS = 0.85  # a box counts from a grounder's own score of 0.3


class Curves(NamedTuple):
    """How a search weighs its concepts. These order the results, and change no probability or verdict."""

    wanted: float = 0  # added to a wanted thing's logit
    unwanted: float = 2  # added to an unwanted one's, so that a faint sign of it already counts
    unwanted_weight: float = 1
    prominence_weight: float = 0


@dataclass(frozen=True)
class Calibration:
    """The numbers of one pair of models."""

    model: str = ""
    detector: str = ""  # the region model's key
    fitted: bool = False
    # Each model's cosines sit at a level of their own, so unfitted ones are measured from "a photo.".
    centred: bool = True
    networks: Mapping[str, Network] = field(default_factory=lambda: CAUTIOUS)
    balanced_prior_bias: float = 2.0  # added to a logit where a concept is as likely there as not
    balanced_rarity_weight: float = 0  # times −log(frequency), added too: the stated prior replaces its own
    curves: Curves = field(default_factory=Curves)
    search_strength: float = 0.5  # the correction's λ
    choice_strength: float = 1.9
    limit_rule: LimitRule = field(default_factory=LimitRule)
    # Logits by which the detector scores a part below its whole. Storing regions makes up for it.
    part_gaps: Mapping[str, float] = field(default_factory=dict)
    label_threshold: float = 0.35  # the probability from which a box is a label
    listed: float | None = None  # if set, every concept is listed from this probability
    thresholds: Mapping[str, float] = field(default_factory=dict)  # a concept is absent below its own
    # The mean embeddings of the photos fitted on, by feature. They give each word's usual level.
    means: Mapping[str, Sequence[float]] = field(default_factory=dict)
    frequencies: Mapping[str, float] = field(default_factory=dict)  # each thing's mean probability in them
    # Weights of the whole-photo embedding, with the bias last, for what words cannot ask: blur and lettering.
    directions: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def frequency(self, name: str) -> float | None:
        """A thing outside the vocabulary is taken to be as rare as most of those in it."""
        return self.frequencies.get(name, self._median_frequency)

    @cached_property
    def _median_frequency(self) -> float | None:
        return statistics.median(self.frequencies.values()) if self.frequencies else None

    def limits(self, name: str, default: Limits | None = None) -> Limits:
        """Those of the concept of this name. A user's own threshold of absence comes first."""
        if default is None:
            default = self.limit_rule(frequency) if (frequency := self.frequency(name)) else WORD_LIMITS
        own = (limit for words, limit in self.thresholds.items() if meaning(words).name == name)
        absent = min(own, default=default.absent)
        return Limits(absent, max(absent, self.listed or default.listed))

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a thing's logits depend on."""
        used = ("region", "thing", "prominence", "rarity")
        networks = {name: each for name, each in self.networks.items() if name.startswith(used)}
        parts = networks, self.means, self.frequencies, self.centred
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def having(self, **networks: Network) -> "Calibration":
        return replace(self, networks={**self.networks, **networks})

    def for_labelling(self) -> "Calibration":
        return replace(self, listed=self.label_threshold)

    def for_a_grounder(self) -> "Calibration":
        """A grounder's logits are taken at their word. The numbers of the whole-photo model still hold."""
        own = {name: CAUTIOUS[name] for name in ("identity", "having", "close having")}
        own |= dict.fromkeys(["region", "instance"], Network(_GROUNDER_BIAS, {"logit": 1}))
        own |= {"thing": Network(0, {"best region": 1}), "prominence": CAUTIOUS["prominence"]}
        shared = {name: network for name, network in self.networks.items() if "without rivals" not in name}
        return replace(self, networks=shared | own, frequencies={})

    def dumps(self) -> str:
        fields = {"version": FORMAT_VERSION} | {k: v for k, v in asdict(self).items() if v is not None}
        return "{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in fields.items()) + "\n}\n"

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        try:
            fields = json.loads(path.read_bytes())
            version = fields.pop("version")
            if version > FORMAT_VERSION:
                raise TypeError("a newer format")
            if version == 1:
                return _from_version_1(**fields)
            networks = {name: Network(**each) for name, each in fields["networks"].items()}
            tuples = {
                "curves": Curves(*fields["curves"]),
                "limit_rule": LimitRule(*fields.get("limit_rule", ())),
            }
            return cls(**fields | {"networks": CAUTIOUS | networks} | tuples)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"{path}: this calibration is damaged or from a newer devoid; upgrade, or delete it"
            ) from error


def _from_version_1(**old: Any) -> Calibration:
    """Version 1 held weights by position, and thresholds for probabilities that were raised by `shown`."""

    def linear(key: str, *names: str, raised: float = 0) -> Network:
        *weights, bias = old[key]
        return Network(bias + raised, dict(zip(names, weights, strict=True)))

    def odds(p: float) -> float:
        return p / (1 - p)

    # A thing's logit was found + softplus(filling − found). Four hinges follow a softplus to within 0.07.
    hinges, slopes = (-3, -1, 1, 3), [0.13, 0.37, 0.37, 0.13]
    (whole, whole_bias), (best_roi, context) = old["whole"], old["context"]
    found = {"pooled regions": 1, "best roi": best_roi, "whole": context}
    excess = {"pooled regions": [-1] * 4, "best roi": [-best_roi] * 4, "whole": [2 * whole - context] * 4}
    in_region, of_condition = (
        ("logit", "cosine", "roi", "objectness", "area"),
        ("own target", "contrast", "distance"),
    )
    networks = {
        "region": linear("region", *in_region),
        "thing": Network(0, found, excess, [2 * whole_bias - 1 - hinge for hinge in hinges], slopes),
        "thing without regions": linear("whole", "whole"),
        "style": linear("style", "whole"),
        "caption": linear("caption", "whole"),
        "instance": linear("instance", *in_region, raised=-math.log(odds(old["threshold"]))),
        "having": linear("part", *of_condition),
        "state": linear("state", *of_condition),
        "close having": linear("close_part", *of_condition, "crop contrast"),
        "close state": linear("close_state", *of_condition, "crop contrast"),
    }
    lowered = {name: odds(p) / math.exp(old["shown"]) for name, p in old["thresholds"].items()}
    kept = "model", "detector", "fitted", "centred", "search_strength", "choice_strength"
    return Calibration(
        **{name: old[name] for name in kept},
        networks=CAUTIOUS | networks,
        balanced_prior_bias=old["even"],
        curves=Curves(*old["curves"]),
        thresholds={name: each / (1 + each) for name, each in lowered.items()},
        means={"whole": old["usual"]} if old["usual"] else {},
        directions={"blur": old["blur"]} if old["blur"] else {},
    )
