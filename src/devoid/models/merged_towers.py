"""The two detector families run with merged tokens. transformers' layers do all of the computing."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from devoid.models.checkpoint import Checkpoint
from devoid.models.merging import Emphasis, Merge
from devoid.models.towers import load_model, load_pretrained

_BATCH = 128


class Rows(NamedTuple):
    """One text as padded rows of tokens."""

    ids: np.ndarray
    offsets: np.ndarray
    real: np.ndarray


class TextTower(nn.Module):
    """OWL-ViT's or OWLv2's text side. It pools at the end token, so phrases merge before its last layer."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.model = load_model(transformers.AutoModelForZeroShotObjectDetection, checkpoint, "float32")
        self.model.requires_grad_(False).set_attn_implementation({"text_config": "eager"})
        self.tokenizer = load_pretrained(transformers.AutoTokenizer, checkpoint)
        self.merge_at = len(self.layers) - 1

    @property
    def base(self) -> Any:
        return getattr(self.model, self.model.config.model_type)

    @property
    def layers(self) -> Any:
        return self.base.text_model.encoder.layers

    def rows(self, text: str) -> Rows:
        """Like the compiled encoder, a text past the token limit takes several rows and loses no word."""
        tokenizer, length = self.tokenizer, self.model.config.text_config.max_position_embeddings
        found = tokenizer(
            text.encode(errors="replace").decode(),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
        )
        tokens = np.column_stack([found["input_ids"], np.reshape(found["offset_mapping"], (-1, 2))])
        parts = np.array_split(tokens, max(1, -(-len(tokens) // (length - 2))))
        table = np.zeros((len(parts), length, 3), np.int64)
        for row, part in zip(table, parts, strict=True):
            row[0, 0], row[len(part) + 1, 0] = tokenizer.bos_token_id, tokenizer.eos_token_id
            row[1 : len(part) + 1] = part
        real = np.arange(length) < np.array([len(part) + 2 for part in parts])[:, None]
        return Rows(table[..., 0], table[..., 1:], real)

    @torch.no_grad()
    def lower(self, texts: Sequence[Rows], depth: int) -> list[Tensor]:
        """Each text's states after the first `depth` layers, which training computes only once."""
        ids = torch.from_numpy(np.concatenate([text.ids for text in texts])).to(self.model.device)
        lengths = torch.from_numpy(np.concatenate([text.real.sum(1) for text in texts]))
        states = torch.zeros(*ids.shape, self.model.config.text_config.hidden_size)
        for rows in lengths.argsort(stable=True).split(_BATCH):
            length = int(lengths[rows].max())
            hidden = self.base.text_model.embeddings(ids[rows, :length])
            states[rows, :length] = _causal(self.layers[:depth], hidden).float().cpu()
        return list(states.split([len(text.ids) for text in texts]))

    def forward(self, lowered: Sequence[Tensor], merges: Sequence[Merge], depth: int) -> Tensor:
        """A unit vector for each text, from its states at `depth`."""
        device, merge = self.model.device, Merge.joined(merges)
        length = int(merge.kept.nonzero()[1].max()) + 1
        mix, kept, bias = (torch.from_numpy(array).to(device) for array in merge.shortened())
        hidden = _causal(self.layers[depth : self.merge_at], torch.cat(lowered)[:, :length].to(device))
        with torch.autocast(device.type, enabled=False):
            hidden = mix[..., :length] @ hidden
        hidden = _causal(self.layers[self.merge_at :], hidden, bias)
        ends = hidden[torch.arange(len(hidden)), kept.sum(1) - 1]
        with torch.autocast(device.type, enabled=False):
            parts = nn.functional.normalize(
                self.base.text_projection(self.base.text_model.final_layer_norm(ends))
            )
        owners = torch.repeat_interleave(torch.tensor([len(text) for text in lowered], device=device))
        return nn.functional.normalize(
            parts.new_zeros(len(lowered), parts.shape[1]).index_add(0, owners, parts)
        )


def _causal(layers: Sequence[nn.Module], hidden: Tensor, bias: Tensor | None = None) -> Tensor:
    """Padding follows the end token, so the causal mask hides it too."""
    length = hidden.shape[1]
    mask = hidden.new_full((1, 1, length, length), -torch.inf).triu(1)
    for layer in layers:
        hidden = layer(hidden, mask if bias is None else mask + bias[:, None, None])
    return hidden


def dino_merge(tokenizer: Any, prompts: Sequence[str], emphases: Sequence[Emphasis], beta: float) -> Merge:
    """The merge for a padded batch of one phrase a row. Its closing full stop stays a token of its own."""
    found = tokenizer(list(prompts), padding=True, return_offsets_mapping=True, return_tensors="np")
    offsets, real = found["offset_mapping"], found["attention_mask"]
    offsets[np.arange(len(real)), real.sum(1) - 2] = 0
    return Merge.joined(
        [Merge.of(offsets[row, None], real[row, None], each, beta) for row, each in enumerate(emphases)]
    )


@contextmanager
def merging_dino(model: Any, merge: Merge) -> Iterator[None]:
    """Within this, Grounding DINO merges its projected text, exactly as if the sequence were shorter.

    Absorbed tokens keep their places, and are masked out everywhere after the text backbone.
    """
    mix, kept, bias = (torch.from_numpy(array).to(model.device) for array in merge)
    absorbed = ~kept & (mix.count_nonzero(-1) > 1)

    def shorten(_: nn.Module, args: Any, named: dict[str, Any]) -> Any:
        return args, named | {"attention_mask": kept.long()}

    def renumber(_: nn.Module, args: Any, named: dict[str, Any]) -> Any:
        others = ~torch.eye(kept.shape[1], dtype=torch.bool, device=kept.device)
        return args, named | {
            "text_self_attention_masks": named["text_self_attention_masks"] | absorbed[:, None] & others,
            "text_position_ids": (named["text_position_ids"] - absorbed.cumsum(1)).clamp(min=0),
        }

    def attend(_: nn.Module, args: Any, named: dict[str, Any]) -> Any:
        return args, named | {"attention_mask": named["attention_mask"] + bias[:, None, None]}

    inner = model.model
    with ExitStack() as hooks:
        hooks.enter_context(model.register_forward_pre_hook(shorten, with_kwargs=True))
        hooks.enter_context(
            inner.text_projection.register_forward_hook(lambda _, _inputs, text: mix.to(text.dtype) @ text)
        )
        hooks.enter_context(inner.encoder.register_forward_pre_hook(renumber, with_kwargs=True))
        for layer in inner.decoder.layers:
            hooks.enter_context(layer.encoder_attn_text.register_forward_pre_hook(attend, with_kwargs=True))
        yield
