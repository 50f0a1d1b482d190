"""Detectors that read the phrase together with the photo, and so cannot fill an index."""

import json
import logging
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from devoid.media import Photo
from devoid.models import devices, runtime
from devoid.models.checkpoint import Checkpoint
from devoid.models.downloading import ModelError
from devoid.system import require_torch

_NUMBER = r"\s*(-?\d+(?:\.\d+)?)\s*"
_BOX = re.compile(rf"\[{_NUMBER},{_NUMBER},{_NUMBER},{_NUMBER}\]")

log = logging.getLogger("devoid")


class Grounder(ABC):
    """A transformers `model` with its `processor`. Threads may share it, and take turns."""

    auto_class: ClassVar[str]
    side: ClassVar[int]  # the longest that the model is shown
    dtype: ClassVar[str] = "float32"  # where the device is quick at 16 bits
    threshold: ClassVar[float] = 0.25  # from which transformers' own post-processing keeps a box

    def __init__(self, checkpoint: Checkpoint) -> None:
        require_torch("vlm", f"model {checkpoint.name!r}")
        import transformers

        from devoid.models.towers import load_model, load_pretrained

        self.checkpoint = checkpoint
        halved = devices.fast_bfloat16(devices.device() or "cpu") and not runtime.exact()
        self.model = load_model(
            getattr(transformers, self.auto_class), checkpoint, self.dtype if halved else "float32"
        )
        self.processor = load_pretrained(transformers.AutoProcessor, checkpoint)
        try:
            self.model.to(devices.device() or "cpu")
        except (RuntimeError, AssertionError) as error:
            raise ModelError(f"model {checkpoint.name!r} cannot run on {devices.device()!r}") from error
        self._turn = threading.Lock()

    def ground(self, photo: Photo, phrase: str) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (r, 4), xyxy from 0 to 1, and their logits (r,) for this one phrase."""
        import torch

        with self._turn, torch.inference_mode():
            boxes, logits = self._run(self.inputs(photo, phrase))
        return boxes.clip(0, 1).astype(np.float32), logits.astype(np.float32)

    def inputs(self, photo: Photo, phrase: str) -> Any:
        """The model's keyword arguments: a batch of one, on its device."""
        image = photo.image()
        image.thumbnail((self.side, self.side))
        return self.processor(images=image, text=self.prompt(phrase), return_tensors="pt").to(
            self.model.device
        )

    @abstractmethod
    def prompt(self, phrase: str) -> str:
        """The whole text that the model reads for a phrase."""

    @abstractmethod
    def _run(self, inputs: Any) -> tuple[np.ndarray, np.ndarray]: ...


class GroundingDino(Grounder):
    """Grounding DINO and MM Grounding DINO."""

    auto_class = "AutoModelForZeroShotObjectDetection"
    side = 1333

    def prompt(self, phrase: str) -> str:
        """One phrase, with each character in its place. The model starts another at every "." and "?"."""
        text = re.sub(r"[.?\ud800-\udfff]", " ", phrase.lower()).rstrip() + "."
        count, limit = len(self.processor.tokenizer.encode(text)), self.model.config.max_text_len
        if count > limit:
            raise ValueError(
                f"the description {phrase[:40]!r}... has {count} tokens, and {self.checkpoint.name} "
                f"reads only {limit}; shorten it"
            )
        return text

    def _run(self, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
        output = self.model(**inputs)
        centres, sizes = np.split(output.pred_boxes[0].float().cpu().numpy(), 2, axis=1)
        logits = output.logits[0].max(-1).values.float().cpu().numpy()
        return np.hstack([centres - sizes / 2, centres + sizes / 2]), logits


class Qwen(Grounder):
    """Qwen2.5-VL writes its boxes as JSON, in pixels of the photo as the processor resized it."""

    auto_class = "AutoModelForImageTextToText"
    side = 1280
    dtype = "auto"
    max_new_tokens = 4096

    def prompt(self, phrase: str) -> str:
        # A control token that the user typed stays text.
        quoted = json.dumps(phrase.encode(errors="replace").decode().replace("<|", "< |"), ensure_ascii=False)
        request = (
            f"Locate every object that fits the description {quoted}. "
            'Answer with a JSON list of {"bbox_2d": [x1, y1, x2, y2]}, or with [] if nothing fits.'
        )
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": request}]}
        return self.processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False)

    def extent(self, inputs: Any) -> np.ndarray:
        """The resized photo's width and height, twice over: what the written coordinates refer to."""
        _, rows, columns = inputs["image_grid_thw"][0].tolist()
        return np.array([columns, rows] * 2) * self.processor.image_processor.patch_size

    def _run(self, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
        log_ps: list[float] = []

        def note(_: Any, scores: Any) -> Any:  # keeping every step's scores would take gigabytes
            log_ps.append(float(scores[0].log_softmax(-1).max()))
            return scores

        ids = self.model.generate(
            **inputs,
            do_sample=False,
            num_beams=1,
            max_new_tokens=self.max_new_tokens,
            logits_processor=[note],
        )[0, inputs["input_ids"].shape[1] :]
        if len(ids) == self.max_new_tokens:
            log.warning("%s did not finish its answer, so boxes may be missing.", self.checkpoint.name)
        boxes, logits = written_boxes(self.processor.batch_decode(ids[:, None]), log_ps)
        return boxes / self.extent(inputs), logits


def written_boxes(tokens: Sequence[str], log_ps: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each whole box in an answer, once, and its logit.

    A written box is a claim, so its probability is (1 + q) / 2, where q is the geometric mean of its
    tokens' probabilities. That orders the boxes, and is not calibrated.
    """
    ends = np.cumsum([len(token) for token in tokens])
    found: dict[tuple[float, ...], float] = {}
    for match in _BOX.finditer("".join(tokens)):
        x0, y0, x1, y1 = map(float, match.groups())
        first, last = np.searchsorted(ends, [match.start(), match.end() - 1], side="right")
        if x1 > x0 and y1 > y0:
            found.setdefault((x0, y0, x1, y1), min(np.exp(np.mean(log_ps[first : last + 1])), 1 - 1e-6))
    return np.reshape(list(found), (-1, 4)), 2 * np.arctanh(list(found.values()))


_KINDS: dict[str, type[GroundingDino | Qwen]] = {
    "grounding-dino": GroundingDino,
    "mm-grounding-dino": GroundingDino,
    "qwen2_5_vl": Qwen,
}
FAMILIES = tuple(_KINDS)


def load_grounder(checkpoint: Checkpoint) -> Grounder:
    if checkpoint.family not in FAMILIES:
        raise ModelError(
            f"model {checkpoint.name!r} is a {checkpoint.family}; name a {' or '.join(FAMILIES)}"
        )
    return _KINDS[checkpoint.family](checkpoint)
