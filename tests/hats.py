"""A synthetic data set for training: one figure in each photo, with a hat or without."""

import json

import numpy as np
import tiny
import torch
import transformers
from PIL import Image

BOX = (24, 16, 72, 88)


def photo(hat):
    pixels = np.full((96, 96, 3), (20, 90, 20), np.uint8)
    pixels[16:88, 24:72] = (230, 190, 150)
    if hat:
        pixels[4:52, 8:88] = (0, 0, 220)
    return Image.fromarray(pixels)


def data_set(folder, count=12):
    """Even photos show a hat. A pair's other caption is about something that all have, or none."""
    (folder / "images").mkdir(parents=True)
    rows = []
    for number in range(count):
        present, absent = ("face", "hat") if number % 2 else ("hat", "helmet")
        photo(present == "hat").save(folder / "images" / f"{number}.png")
        rows.append(
            {"id": str(number), "photo": f"{number}.png", "width": 96, "height": 96, "box": BOX}
            | {"phrase": "man", "present_attributes": [present], "absent_attributes": [absent]}
            | {"positive_caption": f"man without a {absent}", "positive_attribute": absent}
            | {"negative_caption": f"man without a {present}", "negative_attribute": present}
            | {"negative_boxes": [], "other_boxes": [], "model": "synthetic"}
            | {"split": ("small", "medium", "large")[3 * number // count]}
        )
    (folder / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "dataset.json").write_text(json.dumps({"version": 1, "images": "images"}))
    return folder


def grounding_dino(folder):
    """A tiny one, scaled as if pretrained: photos and words move its states, and its logits are mild."""
    name = tiny.grounding_dino(folder, decoder_layers=3)
    model = transformers.GroundingDinoForObjectDetection.from_pretrained(name)
    random = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for path, weight in model.named_parameters():
            if weight.ndim == 2 and (
                ("encoder_attn" in path and "proj" in path) or "encoder_attn_text" in path
            ):
                weight.normal_(std=weight.shape[1] ** -0.5, generator=random)
        model.model.decoder.layer_norm.weight.mul_(0.25)
        for head in (*model.bbox_embed, *model.model.decoder.bbox_embed):
            head.layers[-1].weight.zero_()
    model.save_pretrained(name)
    processor = transformers.AutoProcessor.from_pretrained(name)
    processor.image_processor.size = type(processor.image_processor.size)(shortest_edge=64, longest_edge=64)
    processor.save_pretrained(name)
    return name
