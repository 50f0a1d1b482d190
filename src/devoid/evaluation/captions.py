"""Files of photos and their captions: tables, COCO's and Karpathy's JSON, and Flickr's token files."""

import os
import re
from pathlib import Path

from devoid.datasets.tables import at, find_files, read_json, read_table, read_text
from devoid.evaluation.methods import read

Captioned = dict[Path, list[str]]

PHOTO_COLUMNS = ("filepath", "image_path", "file_name", "filename", "image_name", "image", "path", "file")
CAPTION_LISTS = ("captions", "raw")
CAPTION_COLUMNS = (*CAPTION_LISTS, "caption", "sentence", "comment", "text")
_TOKEN_LINE = re.compile(r"(.+?)#\d+\t(.*\S)")


def read_captions(path: str | os.PathLike, folder: str | os.PathLike | None) -> Captioned:
    """Each photo with its captions, in the file's order. Without a folder, files stay as named."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        pairs = _from_json(path)
    elif _TOKEN_LINE.match((text := read_text(path)).lstrip()):
        pairs = _from_tokens(path, text)
    else:
        pairs = _from_table(path)
    names = [name for name, _ in pairs]
    photos: Captioned = {}
    files = find_files(names, folder, path) if folder else map(Path, names)
    for file, (_, captions) in zip(files, pairs, strict=True):
        photos.setdefault(file, []).extend(map(str.strip, captions))
    if not any(map(any, photos.values())):
        raise ValueError(f"{path}: there are no captions in it")
    return photos


def first_only(photos: Captioned) -> Captioned:
    return {file: texts[:1] for file, texts in photos.items()}


def negated_only(photos: Captioned) -> Captioned:
    """The captions in which the parser finds something unwanted, and the photos that have one."""
    kept = {file: [text for text in texts if text and read(text).unwanted] for file, texts in photos.items()}
    if not any(kept.values()):
        raise ValueError("no caption holds a negation; leave out --negated-only")
    return {file: texts for file, texts in kept.items() if texts}


def _from_table(path: Path) -> list[tuple[str, list[str]]]:
    rows = read_table(path, [PHOTO_COLUMNS, CAPTION_COLUMNS])
    photo, caption = rows[0].column(PHOTO_COLUMNS), rows[0].column(CAPTION_COLUMNS)
    return [
        (row.text(photo), row.strings(caption) if caption in CAPTION_LISTS else [row.text(caption)])
        for row in rows
    ]


def _from_tokens(path: Path, text: str) -> list[tuple[str, list[str]]]:
    pairs = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if match := _TOKEN_LINE.fullmatch(line):
            pairs.append((match[1], [match[2]]))
        elif line:
            raise ValueError(f"{path}, line {number}: write the photo's name, #0, a tab and the caption")
    return pairs


def _from_json(path: Path) -> list[tuple[str, list[str]]]:
    data = read_json(path)
    if not isinstance(data, dict) or not isinstance(data.get("images"), list):
        raise ValueError(f"{path}: there is no list of 'images'; name COCO's or Karpathy's captions")
    pairs = []
    names: dict[str, str] = {}
    for index, image in enumerate(data["images"]):
        with at(f"{path}, images[{index}]"):
            if "sentences" in image:
                pairs.append(
                    (image["filename"].strip(), [each["raw"].strip() for each in image["sentences"]])
                )
            else:
                name = image["file_name"].strip()
                if names.setdefault(str(image["id"]), name) != name:
                    raise ValueError(f"the id {image['id']} is used twice; give each its own")
                pairs.append((name, []))
    for index, note in enumerate(data.get("annotations") or []):
        with at(f"{path}, annotations[{index}]"):
            if str(note["image_id"]) not in names:
                raise ValueError(f"its image_id, {note['image_id']!r}, is not listed; add it")
            pairs.append((names[str(note["image_id"])], [note["caption"].strip()]))
    return pairs
