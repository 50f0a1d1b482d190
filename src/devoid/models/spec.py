"""What an exported model says about itself, and the plain preparation of its inputs."""

import json
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from devoid.media import Photo


@dataclass(frozen=True)
class Framing:
    """How a photo becomes the model's square: stretched, cropped to its centre, or padded with black."""

    side: int
    resample: int
    fit: Literal["stretch", "crop", "pad"]

    def extent(self, photo: Photo) -> np.ndarray:
        """The square's width and height as fractions of the photo's, twice over, to scale xyxy boxes."""
        if self.fit != "pad":
            return np.ones(4, np.float32)
        return max(photo.width, photo.height) / np.array([photo.width, photo.height] * 2, np.float32)

    def __call__(self, photo: Photo) -> np.ndarray:
        side = self.side
        if self.fit == "crop":
            # As CLIP does it: shrink the shorter side to `side`, then take the middle.
            image = photo.image()
            shrunk = side * np.array(image.size) // min(image.size)
            corner = (shrunk - side) // 2
            box = np.array([corner, corner + side]) * image.size / shrunk
            return np.array(image.resize((side, side), self.resample, tuple(box.ravel().tolist())))[None]
        width, height = np.maximum(1, np.round(side / self.extent(photo)[:2])).astype(int).tolist()
        pixels = photo.resized(width, height, self.resample)
        if self.fit == "pad":
            pixels = np.pad(pixels, [(0, side - height), (0, side - width), (0, 0)])
        return pixels[None]


@dataclass(frozen=True)
class Tokens:
    """How a text becomes rows of `length` token ids."""

    length: int
    prefix: list[int]
    suffix: list[int]
    pad: int
    punctuation: bool

    def rows(self, text: str, split: Callable[[str], list[int]]) -> np.ndarray:
        """One row, or several for a text past the model's limit, so that no word is dropped."""
        text = text.lower().encode(errors="replace").decode()
        if not self.punctuation:
            text = text.translate(str.maketrans("", "", string.punctuation))
        ids = split(" ".join(text.split()))
        count = max(1, -(-len(ids) // (self.length - len(self.prefix) - len(self.suffix))))
        rows = np.full((count, self.length), self.pad, np.int64)
        for row, part in zip(rows, np.array_split(ids, count), strict=True):
            filled = [*self.prefix, *part, *self.suffix]
            row[: len(filled)] = filled
        return rows


@dataclass(frozen=True)
class Spec:
    framing: Framing
    tokens: Tokens
    width: int  # of the vectors
    table: str = ""  # the token table's name in the checkpoint, if the export holds no copy of it

    @classmethod
    def read(cls, folder: Path) -> "Spec":
        fields = json.loads((folder / "spec.json").read_bytes())
        return cls(Framing(**fields.pop("framing")), Tokens(**fields.pop("tokens")), **fields)


def pieces_of(checkpoint: Path) -> Path | None:
    return next(checkpoint.glob("*.model"), None) if checkpoint.is_dir() else None


def load_splitter(checkpoint: Path, folder: Path) -> Callable[[str], list[int]]:
    """The exported tokenizer. SentencePiece's own file loads twenty times faster than its JSON twin."""
    if pieces := pieces_of(checkpoint):
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=pieces.read_bytes()).encode
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a typed "<|endoftext|>" stays text
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids
