"""OWL-ViT's and OWLv2's image side in torch, cut in two, so that its last layers can hold an adapter."""

from typing import Any

import torch
import transformers
from torch import Tensor

from devoid.media import Photo
from devoid.models import devices, runtime
from devoid.models.encoders import RegionEncoder
from devoid.models.towers import load_pretrained, scaled


class RegionTower:
    """`model` is the whole detector, and `encoder` its compiled twin. The layers are transformers'.

    It gives only the regions' vectors. Their boxes, shifts and scales always come from the frozen `encoder`,
    since the box head goes astray on adapted features.
    """

    def __init__(self, model: Any, encoder: RegionEncoder) -> None:
        self.model, self.framing = model, encoder.spec.framing
        self.vision = getattr(model, model.config.model_type).vision_model
        self.layers = self.vision.encoder.layers
        images = load_pretrained(
            transformers.AutoProcessor, encoder.checkpoint, backend="pil"
        ).image_processor
        self._levels = images.image_mean, images.image_std

    @property
    def is_rounded(self) -> bool:
        """Whether its layers run in bfloat16."""
        return devices.fast_bfloat16(str(self.model.device)) and not runtime.exact()

    @torch.no_grad()
    def lower(self, photo: Photo, depth: int) -> Tensor:
        """The states after the first `depth` layers, which training computes only once."""
        pixels = scaled(torch.tensor(self.framing(photo), device=self.model.device), *self._levels)
        with self._precision():
            hidden = self.vision.pre_layernorm(self.vision.embeddings(pixels))
            for layer in self.layers[:depth]:
                hidden = layer(hidden, None)
        return hidden[0].to("cpu", torch.bfloat16 if self.is_rounded else torch.float32)

    def vectors(self, states: Tensor, depth: int, rows: Tensor | None = None) -> Tensor:
        """Unit vectors (photos, regions, width) from states at `depth`. Naming `rows` spares work."""
        hidden = states.to(self.model.device, torch.float32)

        def chosen(tokens: Tensor) -> Tensor:
            if rows is None:
                return tokens
            with_class_token = torch.nn.functional.pad(rows.to(tokens.device) + 1, (1, 0))
            return tokens.take_along_dim(with_class_token[..., None], 1)

        with self._precision():
            for layer in self.layers[depth:-1]:
                hidden = layer(hidden, None)
            last = self.layers[-1]
            hidden = chosen(hidden + last.self_attn(last.layer_norm1(hidden))[0])
            hidden = hidden + last.mlp(last.layer_norm2(hidden))
        with torch.autocast(hidden.device.type, enabled=False):
            hidden = self.vision.post_layernorm(hidden)
            features = self.model.layer_norm(hidden[:, 1:] * hidden[:, :1])
            return torch.nn.functional.normalize(self.model.class_head.dense0(features), dim=-1)

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.model.device.type, torch.bfloat16, self.is_rounded)
