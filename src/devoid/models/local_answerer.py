"""A transformers vision-language model that answers in this process."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from devoid.media import Photo
from devoid.models import devices, runtime
from devoid.models.answering import ANSWER_MODEL, YES_OR_NO, Schema, UnusableReply, validated, with_schema
from devoid.models.checkpoint import locate
from devoid.models.downloading import ModelError
from devoid.system import require_torch

_SLOT = "QUESTIONGOESHERE"
_YES_NO = ("yes", "no")
_BATCH = 16
_LONGEST_SIDE = 768  # models that take any size spend a token on every few pixels


@dataclass(frozen=True)
class EncodedImage:
    """An encoded picture. `replies(questions, answers)` scores how each reply would begin."""

    replies: Callable[[Sequence[str], Sequence[str]], np.ndarray]

    def logits(self, questions: Sequence[str]) -> np.ndarray:
        """The logit of yes for each question."""
        yes, no = self.replies([question + YES_OR_NO for question in questions], _YES_NO).T
        return yes - no

    def choice(self, question: str, words: Sequence[str]) -> np.ndarray:
        """A logit for each word as the answer to an open question."""
        return self.replies([f"{question} Answer with one word."], words)[0]


class LocalAnswerer:
    """The weights load on first use. `model` is the torch module, to which an adapter can be attached."""

    notice: str | None = None
    workers = 1

    def __init__(self, name: str | os.PathLike | None = None) -> None:
        self.name = str(name or ANSWER_MODEL)
        require_torch("vlm", f"model {self.name!r}")
        self.checkpoint = locate(self.name)
        self._lock = threading.RLock()  # some models keep a picture's positions between calls

    @cached_property
    def model(self) -> Any:
        import torch
        import transformers

        from devoid.models.towers import load_pretrained

        if self.checkpoint.family not in _families():
            raise ModelError(
                f"model {self.name!r} is a {self.checkpoint.family}, which answers no questions; "
                f"name a vision-language model such as {ANSWER_MODEL}"
            )
        device = devices.device() or "cpu"
        dtype = torch.bfloat16 if devices.fast_bfloat16(device) and not runtime.exact() else torch.float32
        model = load_pretrained(transformers.AutoModelForImageTextToText, self.checkpoint, dtype=dtype)
        try:
            return model.eval().to(device)
        except (RuntimeError, AssertionError) as error:
            raise ModelError(f"DEVOID_DEVICE is {device!r}, which torch cannot use here") from error

    @cached_property
    def processor(self) -> Any:
        import transformers

        from devoid.models.towers import load_pretrained

        processor = load_pretrained(transformers.AutoProcessor, self.checkpoint)
        images = processor.image_processor
        if hasattr(images, "do_image_splitting"):
            images.do_image_splitting = False
        if largest := getattr(images, "max_image_size", None):
            images.size = type(images.size)(**largest)  # or it is enlarged for splitting, then shrunk again
        return processor

    def look(self, photo: Photo) -> EncodedImage:
        """Encode a picture once, for any number of questions."""
        import torch

        with self._lock, torch.inference_mode():
            opening, closing = self.opening(photo)
            seen = self.model(**opening, use_cache=True, logits_to_keep=1).cache
            shift = getattr(self.model.base_model, "rope_deltas", None)

        def ask(questions: Sequence[str], answers: Sequence[str]) -> np.ndarray:
            rows = [self.token_ids(question) + closing for question in questions]
            with self._lock, torch.inference_mode():
                if shift is not None:
                    self.model.base_model.rope_deltas = shift
                parts = [
                    self._logits(seen, rows[i : i + _BATCH], answers) for i in range(0, len(rows), _BATCH)
                ]
            return np.concatenate([np.empty((0, len(answers)), np.float32), *parts])

        return EncodedImage(ask)

    def logits(self, photo: Photo, questions: Sequence[str], together: bool = False) -> np.ndarray:
        return self.look(photo).logits(questions)

    def write(self, photo: Photo, prompt: str, schema: Schema, limit: int = 600) -> Any:
        import torch

        with self._lock, torch.inference_mode():
            inputs, closing = self.opening(photo)
            rest = inputs["input_ids"].new_tensor([self.token_ids(with_schema(prompt, schema)) + closing])
            more = {"input_ids": rest, "attention_mask": torch.ones_like(rest)}
            more |= {key: torch.zeros_like(rest) for key in inputs if key.endswith("token_type_ids")}
            inputs |= {key: torch.cat([inputs[key], tail], 1) for key, tail in more.items()}
            output = self.model.generate(**inputs, max_new_tokens=limit, do_sample=False)
        reply = output[0, inputs["input_ids"].shape[1] :]
        if len(reply) >= limit:
            raise UnusableReply("cut off")
        return validated(self.processor.tokenizer.decode(reply, skip_special_tokens=True), schema)

    def opening(self, photo: Photo) -> tuple[dict[str, Any], list[int]]:
        """The model's inputs up to the question, and the tokens that follow a question."""
        model, tokenizer = self.model, self.processor.tokenizer
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _SLOT}]}
        before, _, after = self.processor.apply_chat_template([turn], add_generation_prompt=True).partition(
            _SLOT
        )
        image = photo.image()
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        shortest = max(8, max(image.size) // 32)  # processors refuse slivers, or mistake rows for channels
        image = image.resize((max(image.width, shortest), max(image.height, shortest)))
        opened = bool(tokenizer.bos_token) and before.startswith(tokenizer.bos_token)
        inputs = self.processor(
            text=[before], images=[[image]], add_special_tokens=not opened, return_tensors="pt"
        )
        return dict(inputs.to(model.device, model.dtype)), tokenizer.encode(after, add_special_tokens=False)

    def token_ids(self, text: str) -> list[int]:
        """A typed "<image>" stays text."""
        text = text.encode(errors="replace").decode()
        return self.processor.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def _starts(self, word: str) -> list[int]:
        """The first tokens of the ways to write a word."""
        return sorted(
            {self.token_ids(space + form)[0] for space in ("", " ") for form in (word, word.title())}
        )

    @property
    def answer_tokens(self) -> list[list[int]]:
        """The tokens of yes and of no, which an adapter is trained to tell apart."""
        return [self._starts(word) for word in _YES_NO]

    def _logits(self, seen: Any, rows: list[list[int]], answers: Sequence[str]) -> np.ndarray:
        import torch

        cache = copy.deepcopy(seen)
        cache.batch_repeat_interleave(len(rows))
        # Attention is causal, so the padding after a question cannot change its answer.
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        hidden = self.model.base_model(input_ids=ids.to(self.model.device), cache=cache)[0]
        last = hidden[range(len(rows)), [len(row) - 1 for row in rows]].float()
        head = self.model.get_output_embeddings().weight
        logits = [(last @ head[self._starts(word)].float().T).logsumexp(1) for word in answers]
        return torch.stack(logits, 1).cpu().numpy()


def _families() -> Any:
    from transformers.models.auto import modeling_auto

    return modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
