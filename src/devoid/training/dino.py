"""Grounding DINO as published: adapters in the decoder's text cross-attention, under its own loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from transformers.loss.loss_grounding_dino import GroundingDinoHungarianMatcher, GroundingDinoImageLoss

from devoid.detection.adapted import AdaptedGrounder
from devoid.media import read_photo
from devoid.models.adapters import AdapterConfig
from devoid.models.merged_towers import merging_dino
from devoid.training.examples import Example
from devoid.training.task import GrounderTask, merged_kinds, recorded, token_kinds

_CLASS_WEIGHT = 2.0


class DinoTask(GrounderTask):
    def loss(self, batch: list[Example]) -> Tensor:
        texts = [text for example in batch for text in example.texts]
        photos = [read_photo(example.file, self.grounder.side).image() for example in batch]
        inputs = self.grounder.processor(
            images=[photo for photo, example in zip(photos, batch, strict=True) for _ in example.texts],
            text=[self.grounder.prompt(text) for text in texts],
            padding=True,
            return_tensors="pt",
        )
        merge = AdaptedGrounder(self.config, self.grounder).merge(texts)
        with merging_dino(self.model, merge):
            output = self.model(**inputs.to(self.model.device))
        truth = [example.boxes[fits] for example in batch for fits in example.fits]
        shares = [example.weight / len(example.texts) for example in batch for _ in example.texts]
        losses = self.row_losses(output.logits.float(), output.pred_boxes.float(), merge.kept, truth)
        return (losses * losses.new_tensor(shares)).sum() / len(batch)

    def row_losses(self, logits: Tensor, boxes: Tensor, kept: np.ndarray, truth: list[np.ndarray]) -> Tensor:
        """Focal, L1 and GIoU losses after matching. A false caption has no box, so all its logits go down.

        Rows go one at a time, because transformers gives a batch's third row the second one's label map.
        """
        config, losses = self.model.config, []
        matcher = GroundingDinoHungarianMatcher(config.class_cost, config.bbox_cost, config.giou_cost)
        criterion = GroundingDinoImageLoss(matcher, config.focal_alpha, ["labels", "boxes"])
        for row, xyxy in enumerate(truth):
            tokens = logits[row, None, :, np.flatnonzero(kept[row])]
            phrase = torch.ones_like(tokens[:, 0])
            phrase[:, [0, -2, -1]] = 0  # the start, the full stop and the end
            centred = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
            found = {"logits": tokens, "pred_boxes": boxes[row, None], "label_maps": (phrase,)}
            labels = {"boxes": boxes.new_tensor(centred), "class_labels": phrase.new_zeros(len(xyxy)).long()}
            with torch.autocast(logits.device.type, enabled=False):
                parts = criterion(found | {"text_mask": torch.ones_like(tokens, dtype=torch.bool)}, [labels])
            losses.append(
                _CLASS_WEIGHT * parts["loss_ce"]
                + config.bbox_loss_coefficient * parts["loss_bbox"]
                + config.giou_loss_coefficient * parts["loss_giou"]
            )
        return torch.stack(losses)

    def attention(self, examples: Sequence[Example], config: AdapterConfig) -> np.ndarray:
        """The decoder's text cross-attention, averaged over its object queries."""
        adapted, shares = AdaptedGrounder(config, self.grounder), []
        for example in examples:
            text = example.texts[0]
            found = self.grounder.processor.tokenizer(self.grounder.prompt(text), return_offsets_mapping=True)
            kinds = merged_kinds(
                token_kinds(text, np.array([found["offset_mapping"]])), adapted.merge([text])
            )
            with recorded([layer.encoder_attn_text for layer in self.model.model.decoder.layers]) as seen:
                adapted.ground(read_photo(example.file, self.grounder.side), [text])
            shares.append([weights[0].mean(0) @ kinds[0] for weights in seen])
        return np.mean(shares, 0)
