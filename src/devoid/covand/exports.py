"""A data set in other projects' formats, and its data card."""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from devoid.covand.pairs import SPLITS, Box, Pair, in_split, read_manifest, read_pairs
from devoid.covand.statistics import Statistics
from devoid.system import write_atomically

CARD = "README.md"


def write_exports(folder: str | os.PathLike) -> None:
    """Write each split in both formats, and the card, from the folder's pairs as they are now."""
    folder = Path(folder).expanduser()
    manifest, pairs = read_manifest(folder), read_pairs(folder)
    images = folder / Path(manifest["images"]).expanduser()
    for split in SPLITS:
        part = in_split(pairs, split)
        rows = "".join(json.dumps(row) + "\n" for row in odvg(part, images))
        write_atomically(folder / "odvg" / f"{split}.jsonl", rows.encode())
        write_atomically(folder / "ovdeval" / f"{split}.json", json.dumps(ovdeval(part, images)).encode())
    card = folder / CARD
    if not card.exists() or (old := card.read_bytes()) == _sealed(old.rpartition(b"<!--")[0]):
        write_atomically(card, _sealed(_card(pairs, manifest).encode(errors="replace")))


def _sealed(card: bytes) -> bytes:
    return card + b"<!-- Once edited, this card is never rewritten. %08x -->\n" % zlib.crc32(card)


def _fitting(pair: Pair) -> dict[str, Sequence[Box]]:
    """Each caption with the boxes that it is true of, in an order that does not tell which is which."""
    both = {pair.positive_caption: [pair.box], pair.negative_caption: pair.negative_boxes}
    return dict(sorted(both.items()))


def ovdeval(pairs: Sequence[Pair], images: Path) -> dict[str, list[dict[str, Any]]]:
    """COCO with `text` and `neg_text`: one image record a pair, and one category a caption."""
    categories: dict[str, int] = {}
    records = []
    notes: list[dict[str, Any]] = []
    for number, pair in enumerate(pairs, 1):
        fitting = _fitting(pair)
        records.append(
            {
                "id": number,
                "file_name": pair.row(images)["photo"],
                "width": pair.width,
                "height": pair.height,
                "text": [caption for caption, boxes in fitting.items() if boxes],
                "neg_text": [caption for caption, boxes in fitting.items() if not boxes],
            }
        )
        for caption, boxes in fitting.items():
            category = categories.setdefault(caption, len(categories) + 1)
            for crowd, own in enumerate([boxes, pair.ignored_boxes]):
                for x0, y0, x1, y1 in own:
                    width, height = round(x1 - x0, 2), round(y1 - y0, 2)
                    note = {
                        "id": len(notes) + 1,
                        "image_id": number,
                        "category_id": category,
                        "iscrowd": crowd,
                    }
                    notes.append(note | {"bbox": [x0, y0, width, height], "area": round(width * height, 2)})
    names = [{"id": number, "name": name, "supercategory": "object"} for name, number in categories.items()]
    return {"images": records, "annotations": notes, "categories": names}


def odvg(pairs: Sequence[Pair], images: Path) -> Iterator[dict[str, Any]]:
    """One grounding record a pair. Its caption holds both phrases; one with no region is a hard negative.

    The format cannot mark a box as ignored, so pairs with such boxes are left out.
    """
    for pair in (each for each in pairs if not each.ignored_boxes):
        caption, regions = "", []
        for phrase, boxes in _fitting(pair).items():
            span = [len(caption), len(caption) + len(phrase)]
            regions += [{"bbox": box, "phrase": phrase, "tokens_positive": [span]} for box in boxes]
            caption += f"{phrase} . "
        yield {
            "filename": pair.row(images)["photo"],
            "height": pair.height,
            "width": pair.width,
            "grounding": {"caption": caption.strip(), "regions": regions},
        }


def _card(pairs: list[Pair], manifest: dict[str, Any]) -> str:
    models = ", ".join(_code(model) for model in sorted({pair.model for pair in pairs})) or "a model"
    splits = {split: in_split(pairs, split) for split in SPLITS}
    sizes = "\n".join(
        f"| {s} | {len({p.photo for p in part}):,} | {len(part):,} |" for s, part in splits.items()
    )
    figures = "\n".join(f"- {line}" for line in Statistics.of(pairs).lines())
    dropped = "\n".join(f"- {cause}: {count:,}" for cause, count in manifest.get("dropped", {}).items())
    return f"""# Negated captions for boxes

Pairs of captions that each deny one attribute of a boxed thing: the positive caption truly, the negative one
falsely. Built with `devoid covand build`, by the CoVAND method.

**The captions and attributes are model-labelled**, by {models}.
No person has checked them, and some are wrong: `devoid covand audit` estimates how many. The photos and boxes
come from elsewhere, and keep their own licences and the credit to the people who made them.

| Split | Photos | Pairs |
|---|---|---|
{sizes}

Each split holds the one above it, and all of a photo's pairs are in the same splits. They are sizes to train
on, so none of them is a test set for another.

{figures}

## Regions that gave no pair

{dropped or "None."}

## Files

| File | Holds |
|---|---|
| `pairs.jsonl` | One pair a line. Boxes are xyxy pixels, and photos are named within the photo folder |
| `dataset.json` | The format's version, the photo folder, the seed and the counts |
| `ovdeval/`, `odvg/` | Each split in those formats. ODVG leaves out the pairs that have ignored boxes |
| `answers.sqlite` | The models' answers, from which a build resumes |

"""


def _code(text: str) -> str:
    return "`" + re.sub(r"[`\s]+", " ", text) + "`"
