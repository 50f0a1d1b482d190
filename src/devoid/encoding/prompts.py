"""Queries to the embeddings that test them: a `Scorer` for `logic`, or one corrected embedding each."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from devoid import vocabulary
from devoid.encoding.translating import nearest, translated
from devoid.models import unit
from devoid.models.encoders import TextEncoder
from devoid.query import Query
from devoid.scoring import Calibration, Prompt, PromptEmbeddings, Scorer, prompts, resolve
from devoid.scoring.correction import project_out
from devoid.vocabulary import Meaning, embeddings

_KINDS = ("thing", "phrase", "style", "caption", "direction")


@dataclass(frozen=True)
class PromptEncoder:
    photos: TextEncoder
    regions: TextEncoder | None
    calibration: Calibration
    with_kinds: bool = True  # false for a detector that needs a pass over the photo for every name

    def scorer(self, queries: Sequence[Query]) -> Scorer:
        claims = [resolve(translated(lambda: self.photos, query), self.meaning) for query in queries]
        asked = (prompt for each in claims for prompt in prompts.prompts(each))
        return Scorer(claims, self.encode(asked), self.calibration)

    def meaning(self, text: str) -> Meaning:
        found = vocabulary.meaning(text, lambda word: nearest(self.photos, word))
        return found if self.with_kinds else replace(found, kinds=(found.name,))

    def encode(self, asked: Iterable[Prompt]) -> PromptEmbeddings:
        ordered = sorted(dict.fromkeys(asked), key=lambda prompt: _KINDS.index(prompt.kind))
        things = [prompt.text for prompt in ordered if prompt.kind == "thing"]
        with ThreadPoolExecutor(1) as beside:  # a cold command loads both text models at once
            pending = self.regions and beside.submit(of_things, self.regions, things, prompts.region_texts)
            photo = self._for_photos(things, ordered[len(things) :])
        rows = {prompt: row for row, prompt in enumerate(ordered)}
        return PromptEmbeddings(rows, photo, pending.result() if pending else None)

    def _for_photos(self, things: Sequence[str], others: Sequence[Prompt]) -> np.ndarray:
        worded = [prompt for prompt in others if prompt.kind != "direction"]
        rows = [
            of_things(self.photos, things, prompts.thing_texts),
            ensembles(self.photos, [prompts.photo_texts(prompt) for prompt in worded]),
        ]
        embedded = np.concatenate(rows)
        is_centred = [self.calibration.centred] * len(things)
        is_centred += [self.calibration.centred or prompt.kind == "style" for prompt in worded]
        if any(is_centred):
            embedded[is_centred] -= self.photos.encode_fixed([prompts.ANY_PHOTO])
        unfitted = np.zeros(embedded.shape[1] + 1)
        directions = [self.calibration.directions.get(p.text, unfitted)[:-1] for p in others[len(worded) :]]
        return np.vstack([embedded, *directions], dtype=np.float32)


def of_vocabulary(encoder: TextEncoder, texts: Callable[[str], Sequence[str]]) -> np.ndarray:
    """Every entry's embedding. For a model that ships none, they are computed once and kept on disk."""
    names = list(vocabulary.entries())
    if new := [name for name in names if name not in embeddings.shipped(encoder.weights_key)]:
        encoder.encode_fixed([text for name in new for text in texts(name)])
    return of_things(encoder, names, texts)


def of_things(
    encoder: TextEncoder, names: Sequence[str], texts: Callable[[str], Sequence[str]]
) -> np.ndarray:
    """Each name's embedding: the shipped one, or else the mean of its `texts`."""
    table = embeddings.shipped(encoder.weights_key)
    new = [name for name in names if name not in table]
    encoded = ensembles(encoder, [texts(name) for name in new])
    by_name = dict(zip(new, encoded, strict=True))
    return np.array([table.get(name, by_name.get(name)) for name in names], np.float32).reshape(
        -1, encoded.shape[1]
    )


def ensembles(encoder: TextEncoder, groups: Sequence[Sequence[str]]) -> np.ndarray:
    embedded = encoder.encode_texts([text for group in groups for text in group])
    return unit(np.add.reduceat(embedded, np.cumsum([0, *map(len, groups)])[:-1])) if groups else embedded


def corrected_embeddings(
    encoder: TextEncoder,
    queries: Sequence[Query],
    strength: float,
    equation: Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray] = project_out,
    anchors: Sequence[str] = prompts.ANCHORS,
) -> np.ndarray:
    """Algorithm 1: a unit vector for each query, unchanged where nothing is unwanted or `strength` is 0."""
    vectors = encoder.encode_texts([query.typed for query in queries])
    if negated := [row for row, query in enumerate(queries) if strength and query.unwanted]:
        anchor = encoder.encode_fixed(anchors).mean(0) if anchors else np.zeros(vectors.shape[1])
        for row in negated:
            unwanted = encoder.encode_texts(queries[row].unwanted)
            vectors[row] = unit(equation(vectors[row], unwanted, anchor, strength))
    return vectors
