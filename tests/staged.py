"""Staged photos and a model that knows single words: evidence of any kind, with no network to run."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace

import numpy as np
from PIL import Image

import devoid
from devoid.encoding import RECIPE, ModelPair
from devoid.index import Record
from devoid.index.packing import pack_regions, pack_whole
from devoid.models import unit
from devoid.scoring import Calibration, Evidence, Network, RegionEvidence
from devoid.scoring.weights import CAUTIOUS

WIDTH, REGIONS, SIZE = 768, 24, (100, 100)
NETWORKS = CAUTIOUS | {
    "region": Network(0, {"logit": 1}),
    "thing": Network(0, {"best region": 1}),
    "instance": Network(0, {"logit": 1}),
    "caption": Network(-20, {"whole": 20}),
    "style": Network(-5, {"whole": 10}),
    "state": Network(0, {"contrast": 40}),
}
CALIBRATION = Calibration(fitted=True, centred=False, networks=NETWORKS)
LEFT, RIGHT = (0.05, 0.2, 0.3, 0.95), (0.65, 0.2, 0.9, 0.95)
NOUNS = "man", "dog", "table", "street", "bus", "vehicle", "kite"
TARGETS = "hat", "chair", "car", "dog", "bus"


def on_head(box):
    left, top, right, _ = box
    return left + 0.05, top - 0.01, right - 0.05, top + 0.1


@cache
def embed(text):
    words = set(text.strip(".").split()) - {"a", "an", "photo", "of", "the", "small"} or {"photo"}
    return unit(
        sum(np.random.default_rng(zlib.crc32(word.encode())).normal(size=WIDTH) for word in sorted(words))
    )


class Words:
    weights_key = ""

    def __init__(self, key):
        self.key = self.name = key
        self.checkpoint = SimpleNamespace(key=key)

    def encode_texts(self, texts):
        return np.array([embed(text) for text in texts], np.float32).reshape(-1, WIDTH)

    encode_fixed = encode_texts


class Models(ModelPair):
    def __init__(self, calibration=CALIBRATION):
        self.photos, self.regions, self._calibration = Words("photos"), Words("regions"), calibration

    def calibration(self, regions=True):
        return self._calibration

    def download(self, regions=True, progress=None):
        pass

    def prepare(self, regions):
        pass

    def side(self, regions=True):
        return SIZE[0]


@dataclass
class Seen:
    """A thing in a staged photo. `looks` are the words for its crop, if they say more than its name."""

    name: str
    box: tuple = (0.3, 0.3, 0.7, 0.7)
    p: float = 0.99
    looks: str = ""


def frame(*things):
    filler = [Seen("nothing", (0, 0, 0.01, 0.01), 1e-4)] * (REGIONS - len(things))
    every = [*things, *filler]
    embeddings, rois = (
        np.array([embed(text(each)) for each in every])
        for text in (lambda t: t.name, lambda t: t.looks or t.name)
    )
    scale, p = np.full(REGIONS, 30.0), np.array([each.p for each in every])
    shift = np.log(p / (1 - p)) / scale - 1
    arrays = (
        embeddings,
        rois,
        shift,
        scale,
        0 * scale,
        np.array([each.box for each in every]),
        np.zeros((REGIONS, 2)),
        np.zeros(2),
    )
    return Evidence(
        unit(rois[: len(things) or 1].sum(0))[None], RegionEvidence(*(array[None] for array in arrays))
    )


def scene(chance):
    things = []
    for name in chance.choices(NOUNS + TARGETS, k=chance.randrange(7)):
        box = chance.choice([LEFT, RIGHT, on_head(LEFT), on_head(RIGHT), (0, 0.5, 1, 1)])
        looks = f"{chance.choice(['red', 'blue', 'sleeping'])} {name}"
        things.append(Seen(name, box, chance.choice([0.02, 0.3, 0.55, 0.99, 0.99]), looks))
    return frame(*things)


def answer(text, *things, calibration=CALIBRATION, boxes=1, **changes):
    evidence = replace(frame(*things), **changes)
    return Models(calibration).scorer([devoid.parse(text)])(evidence, boxes)[0].at(0, SIZE)


def library(folder, files):
    """A library of `files`: for each name, a list of frames. Its `update` finds nothing to do."""
    opened = devoid.Library(folder)
    opened.models = Models()
    with opened.store.open() as tables, tables.changing():
        ids = tables.add_models(opened.models, fast=False)
        for number, (name, frames) in enumerate(files.items()):
            Image.new("RGB", SIZE).save(path := opened.path / name, "PNG")
            record = Record(
                bytes(path),
                path.stat().st_size,
                path.stat().st_mtime_ns,
                (number + 1).to_bytes(16),
                None,
                *SIZE,
            )
            times = np.arange(len(frames), dtype="<f4").tobytes() if len(frames) > 1 else None
            vectors = b"".join(pack_whole(each.whole) for each in frames)
            regions = b"".join(pack_regions(each.regions) for each in frames)
            tables.save(replace(record, times=times, vectors=vectors, regions=regions, recipe=RECIPE), ids)
    return opened
