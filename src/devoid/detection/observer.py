"""The two models together: a photo to evidence, and a query to the vectors that test it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from devoid.media import Photo
from devoid.models import PhotoEncoder, RegionEncoder, Regions, unit
from devoid.models.checkpoint import data_folder
from devoid.models.encoders import Look, TextEncoder
from devoid.query import Concept, Condition, Node, Query, parse
from devoid.scoring import Calibration, Evidence, Probes, Prompt, RegionEvidence, prompts
from devoid.scoring.calibration import LETTERINGS, SHIPPED
from devoid.scoring.correction import project_out
from devoid.scoring.evidence import Zone

STORED_REGIONS = 64
T = TypeVar("T")


def calibration_path(model_key: str) -> Path:
    """Where `devoid calibrate` saves a model's numbers."""
    return data_folder() / "calibrations" / f"{model_key}.json"


def load_calibration(model_key: str) -> Calibration:
    """The user's own numbers for a model, or the shipped ones, or cautious defaults."""
    paths = calibration_path(model_key), SHIPPED / f"{model_key}.json"
    numbers = next((Calibration.read(path) for path in paths if path.exists()), Calibration())
    lettering = LETTERINGS / f"{model_key}.json"
    return (
        replace(numbers, lettering=tuple(json.loads(lettering.read_bytes())))
        if lettering.exists()
        else numbers
    )


class Observer:
    """Loads each model only when it is first needed."""

    def __init__(self, model: str | Path | None = None, detector: str | Path | None = None) -> None:
        self._model, self._detector = model, detector

    @cached_property
    def photos(self) -> PhotoEncoder:
        return PhotoEncoder(self._model)

    @cached_property
    def regions(self) -> RegionEncoder:
        return RegionEncoder(self._detector)

    def calibration(self, regions: bool = True) -> Calibration:
        numbers = load_calibration(self.photos.checkpoint.key)
        if regions and numbers.fitted and numbers.detector != self.regions.checkpoint.key:
            return replace(
                Calibration(),
                search_strength=numbers.search_strength,
                choice_strength=numbers.choice_strength,
            )
        return numbers

    def side(self, regions: bool = True) -> int:
        """The size at which photos need to be decoded."""
        return max(self.photos.spec.framing.side, self.regions.spec.framing.side if regions else 0)

    def observe(self, photo: Photo, count: int = STORED_REGIONS) -> Evidence:
        """One photo's whole vector, and its `count` most object-like regions."""
        look = self.photos.look(photo)
        return Evidence(
            look.vector[None], self.select(look, self.regions.regions(photo), count) if count else None
        )

    def select(self, look: Look, found: Regions, count: int) -> RegionEvidence:
        objectness = found.logits(unit(self.regions.encode_fixed(prompts.ANY_OBJECT).mean(0, keepdims=True)))[
            :, 0
        ]
        best = np.argsort(-objectness, kind="stable")[:count]
        views = self.photos.views(look, found.boxes[best])
        arrays = (
            found.vectors[best],
            views,
            found.shift[best],
            found.scale[best],
            objectness[best],
            found.boxes[best],
        )
        return RegionEvidence(*(array[None] for array in arrays))

    def probes(self, nodes: Iterable[Node], numbers: Calibration, regions: bool = True) -> Probes:
        """The vectors for every prompt of these trees."""
        nodes = list(nodes)
        asked = list(dict.fromkeys(prompt for node in nodes for prompt in prompts.prompts(node)))
        asked.sort(key=lambda prompt: prompt.kind != "thing")
        things = [prompts.region_texts(prompt.text) for prompt in asked if prompt.kind == "thing"]
        with ThreadPoolExecutor(1) as beside:  # a cold command loads both text models at once
            pending = beside.submit(_ensembles, self.regions, things) if regions else None
            photo = photo_probes(self.photos, asked, numbers)
        region, zones = pending.result() if pending else None, {}
        for leaf, noun in (pair for node in nodes for pair in prompts.leaves(node)):
            if isinstance(leaf, Condition) and (zone := self._zone(leaf, noun)):
                zones[leaf.phrase] = zone
        return Probes({prompt: row for row, prompt in enumerate(asked)}, photo, region, zones)

    def _zone(self, condition: Condition, noun: str) -> Zone | None:
        if condition.kind == "worn":
            return self._nearest(condition.target, prompts.KINDS) or "body"
        if condition.kind == "part" and self._nearest(noun, prompts.WEARERS):
            return self._nearest(condition.target, prompts.KINDS)
        return None

    def _nearest(self, thing: str, kinds: Mapping[str, T]) -> T:
        vectors = self.photos.encode_fixed([prompts.framed(kind) for kind in kinds])
        # Vague words lie near every text; centring on the list takes that advantage away.
        cosines = unit(vectors - vectors.mean(0)) @ (
            self.photos.encode_texts([prompts.framed(thing)])[0] - vectors.mean(0)
        )
        return list(kinds.values())[int(cosines.argmax())]


def _ensembles(encoder: TextEncoder, groups: Sequence[Sequence[str]]) -> np.ndarray:
    vectors = encoder.encode_texts([text for group in groups for text in group])
    return unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, groups)])[:-1])) if groups else vectors


def photo_probes(encoder: TextEncoder, asked: Sequence[Prompt], numbers: Calibration) -> np.ndarray:
    """The whole-photo model's vector for each prompt."""
    anyone = [Prompt("thing", kind) for kind in prompts.KINDS_OF_ANYONE]
    if set(anyone) <= set(asked):
        encoder.encode_fixed([text for prompt in anyone for text in prompts.photo_texts(prompt)])
    vectors = _ensembles(encoder, [prompts.photo_texts(prompt) for prompt in asked])
    if centred := [row for row, prompt in enumerate(asked) if numbers.centred or prompt.kind == "style"]:
        vectors[centred] -= encoder.encode_fixed([prompts.ANY_PHOTO])
    for prompt, weights in ((prompts.LETTERING, numbers.lettering), (prompts.BLUR, numbers.blur)):
        if weights and prompt in asked:
            vectors[asked.index(prompt)] = weights[:-1]
    return vectors


def as_query(text: str | Query) -> Query:
    return text if isinstance(text, Query) else parse(text)


def as_typed(query: Query) -> str:
    """The query as one text, with what `--not` added spelled out."""
    added = [
        n.operand.text for n in query.negations if n.cue.start == n.cue.end and isinstance(n.operand, Concept)
    ]
    return " ".join([query.text.strip(), *(f"without {text}" for text in added)]).strip()


def query_vectors(
    encoder: TextEncoder,
    queries: Sequence[Query],
    strength: float,
    equation: Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray] = project_out,
    anchors: Sequence[str] = prompts.ANCHORS,
) -> np.ndarray:
    """Algorithm 1: a unit vector for each query, unchanged where nothing is unwanted or `strength` is 0."""
    vectors = encoder.encode_texts([as_typed(query) for query in queries])
    if negated := [row for row, query in enumerate(queries) if strength and query.unwanted]:
        anchor = encoder.encode_fixed(anchors).mean(0) if anchors else np.zeros(vectors.shape[1])
        for row in negated:
            vectors[row] = unit(
                equation(vectors[row], encoder.encode_texts(queries[row].unwanted), anchor, strength)
            )
    return vectors
