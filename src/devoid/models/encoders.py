"""Photos and texts to vectors: one for a whole photo, or one for each region."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from devoid.media import Photo
from devoid.models import devices, runtime
from devoid.models.checkpoint import PHOTO_MODEL, REGION_MODEL, locate
from devoid.models.compiling import export_folder
from devoid.models.downloading import ModelError
from devoid.models.spec import Spec, load_splitter
from devoid.system import in_parallel, write_atomically

_REMEMBERED_TEXTS = 20_000


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


class TextEncoder(Protocol):
    weights_key: str  # the same at any precision, and empty if it is not known

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray: ...

    def encode_fixed(self, texts: Sequence[str]) -> np.ndarray: ...


class _Encoder:
    """A checkpoint whose parts load on first use. Threads may share it."""

    families: ClassVar[tuple[str, ...]]
    job: ClassVar[str]

    def __init__(self, name: str | Path) -> None:
        self.checkpoint = locate(name)
        if self.checkpoint.family not in self.families:
            raise ModelError(
                f"model {str(name)!r} is a {self.checkpoint.family}; "
                f"{self.job} need {' or '.join(self.families)}"
            )
        self.name, self.weights_key = str(name), self.checkpoint.key
        self.key = self.checkpoint.key + ("-float32" if runtime.exact() else "")
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._parts: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._texts: OrderedDict[str, np.ndarray] = OrderedDict()

    @property
    def spec(self) -> Spec:
        return self._part("spec", Spec.read)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text. One past the model's token limit is the mean of its parts."""
        with self._locks.setdefault("texts", threading.Lock()):
            new = [text for text in dict.fromkeys(texts) if text not in self._texts]
            self._texts.update(zip(new, in_parallel(self._encode_text, new), strict=True))
            vectors = np.array([self._texts[text] for text in texts], np.float32)
            while len(self._texts) > _REMEMBERED_TEXTS:
                self._texts.popitem(last=False)
        return vectors.reshape(len(texts), self.spec.width)

    def encode_fixed(self, texts: Sequence[str]) -> np.ndarray:
        """The same for the program's own prompts, which are kept on disk. Users' words never are."""
        name = hashlib.sha256(repr(tuple(texts)).encode()).hexdigest()[:16]

        def load(folder: Path) -> np.ndarray:
            path = folder / "prompts" / name
            if not path.exists() or path.stat().st_size != 4 * len(texts) * self.spec.width:
                write_atomically(path, self.encode_texts(texts).tobytes())
            vectors = np.frombuffer(path.read_bytes(), np.float32).reshape(len(texts), -1)
            with self._locks.setdefault("texts", threading.Lock()):
                self._texts.update(zip(texts, vectors, strict=True))
            return vectors

        return self._part(name, load)

    def _encode_text(self, text: str) -> np.ndarray:
        splitter = self._part("splitter", partial(load_splitter, self.checkpoint.path))
        look_up = self._part("table", self._load_table)
        run = self._part("text", lambda folder: runtime.compiled(folder / "text.xml"))
        rows = self.spec.tokens.rows(text, splitter)
        return unit(np.sum([unit(run(ids[None], look_up(ids)[None])[0][0]) for ids in rows], 0))

    def _load_table(self, folder: Path) -> Callable[[np.ndarray], np.ndarray]:
        """Token ids to their rows. The table is most of a text tower's weight, so it stays on disk."""
        if not self.spec.table:
            table = np.load(folder / "table.npy", mmap_mode="r")
            return lambda ids: table[ids].astype(np.float32)
        from safetensors import safe_open

        rows = safe_open(self.checkpoint.path / "model.safetensors", "np").get_slice(self.spec.table)
        return lambda ids: np.concatenate([rows[token : token + 1] for token in ids.tolist()])

    def _tower(self, name: str) -> runtime.Run:
        def load(folder: Path) -> runtime.Run:
            if not (device := devices.device()):
                return runtime.compiled(folder / f"{name}.xml")
            from devoid.models.towers import load_towers

            towers = self._part("towers", lambda _: load_towers(self.checkpoint))
            return devices.on_device(getattr(towers, name), device, batched=name == "image")

        return self._part(name, load)

    def _part(self, name: str, load: Callable[[Path], Any]) -> Any:
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._parts:
                self._parts[name] = load(export_folder(self.checkpoint))
            return self._parts[name]


@dataclass(frozen=True)
class ImageFeatures:
    """A photo's unit vector, and the patches that it was pooled from if the model can pool a part."""

    embedding: np.ndarray
    patches: np.ndarray | None


class PhotoEncoder(_Encoder):
    """SigLIP, SigLIP 2 or CLIP."""

    families = ("siglip", "clip", "open_clip")
    job = "whole photos"

    def __init__(self, name: str | Path | None = None) -> None:
        super().__init__(name or PHOTO_MODEL)

    def features(self, photo: Photo) -> ImageFeatures:
        vector, *patches = self._tower("image")(self.spec.framing(photo))
        return ImageFeatures(unit(vector[0]), patches[0] if patches else None)

    def encode_photos(self, photos: Sequence[Photo]) -> np.ndarray:
        vectors = list(in_parallel(lambda photo: self.features(photo).embedding, photos))
        return np.array(vectors, np.float32).reshape(len(photos), self.spec.width)

    def roi_embeddings(self, features: ImageFeatures, boxes: np.ndarray) -> np.ndarray:
        """A unit vector for each box (xyxy, 0 to 1), pooled from its own patches: an almost free crop."""
        if features.patches is None:
            return np.tile(features.embedding, (len(boxes), 1))
        edges = np.linspace(0, 1, round(features.patches.shape[1] ** 0.5) + 1, dtype=np.float32)
        overlap = np.minimum(boxes[:, 2:, None], edges[1:]) - np.maximum(boxes[:, :2, None], edges[:-1])
        across, down = overlap.clip(min=0).transpose(1, 0, 2)
        cover = (down[:, :, None] * across[:, None]).reshape(len(boxes), -1)
        bias = np.log(cover / (cover.max(1, keepdims=True) + 1e-12) + 1e-12)
        return unit(self._tower("pool")(features.patches, bias.astype(np.float32))[0][0])


@dataclass(frozen=True)
class Regions:
    """Aligned arrays. A region's logit for a text is (vector · text + shift) × scale."""

    vectors: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    boxes: np.ndarray  # xyxy, 0 to 1

    def logits(self, texts: np.ndarray) -> np.ndarray:
        return (self.vectors @ texts.T + self.shift[:, None]) * self.scale[:, None]


class RegionEncoder(_Encoder):
    """OWL-ViT or OWLv2."""

    families = ("owlvit", "owlv2")
    job = "stored regions"

    def __init__(self, name: str | Path | None = None) -> None:
        super().__init__(name or REGION_MODEL)

    def regions(self, photo: Photo) -> Regions:
        """Every region of the photo, in the model's own order."""
        framing = self.spec.framing
        vectors, shift, scale, offsets = (output[0] for output in self._tower("image")(framing(photo)))
        # Each box starts as its own patch, and the head moves it in logit space.
        side = round(len(vectors) ** 0.5)
        down, across = np.divmod(np.arange(len(vectors)), side)
        patch = np.stack(np.broadcast_arrays(across + 1, down + 1, 1, 1), -1) / side
        box = 1 / (1 + np.exp(-offsets - np.log(patch + 1e-4) + np.log1p(1e-4 - patch)))
        boxes = np.hstack([box[:, :2] - box[:, 2:] / 2, box[:, :2] + box[:, 2:] / 2]) * framing.extent(photo)
        scale = np.where(scale > 0, scale + 1, np.exp(scale.clip(max=0)))  # ELU + 1
        return Regions(unit(vectors), shift[:, 0], scale[:, 0], boxes.clip(0, 1).astype(np.float32))
