"""Boxed photos from COCO JSON, Flickr30k Entities, Pascal VOC XML or YOLO labels."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from devoid.datasets.tables import at, files_under, find_files, normal, read_json, read_text
from devoid.media import PHOTO_SUFFIXES, read_photo

_MARKED_PHRASE = re.compile(r"\[/EN#(\d+)/(\S+) ([^\]]*)\]")
_CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")


class Phrase(NamedTuple):
    text: str
    boxes: tuple[int, ...]  # indexes into the photo's boxes; may be none
    kind: str = ""  # Flickr30k's type, such as "people"
    caption: int | None = None  # index into the photo's captions


@dataclass(frozen=True, eq=False)
class BoxedPhoto:
    """`xyxy`, `labels` and `crowd` are aligned. Boxes are pixels of a photo `width` by `height`."""

    file: Path
    width: int
    height: int
    xyxy: np.ndarray
    labels: tuple[str, ...]
    crowd: np.ndarray  # COCO's iscrowd, VOC's difficult
    phrases: tuple[Phrase, ...] = ()
    captions: tuple[str, ...] = ()


Box = tuple[Sequence[float], str, bool]


def read_annotations(path: str | os.PathLike, images: str | os.PathLike) -> list[BoxedPhoto]:
    """Read a COCO .json, a YOLO data.yaml, or a folder or file of VOC, Flickr30k Entities or YOLO labels.

    Every photo that they name must be under `images`.
    """
    path, images = Path(path), Path(images)
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder; check its name")
    if path.suffix.lower() == ".json" and not path.is_dir():
        return list(read_coco(path, images)[0].values())
    if path.suffix.lower() in (".yaml", ".yml") or path.name in _CLASS_LISTS:
        return _yolo(path.parent, files_under(path.parent), images, path)
    folder, files = (path, files_under(path)) if path.is_dir() else (path.parent, [path])
    if xml := [file for file in files if file.suffix.lower() == ".xml"]:
        return _voc(folder, xml, images)
    return _yolo(folder, files, images, None)


def _box(xyxy: Sequence[float], label: str, crowd: Any = 0) -> Box:
    x0, y0, x1, y1 = xyxy
    if not (np.isfinite(xyxy).all() and x0 <= x1 and y0 <= y1):
        raise ValueError(f"the box from ({x0:g}, {y0:g}) to ({x1:g}, {y1:g}) has no size; correct it")
    flag = str(crowd or 0).strip().lower()
    if flag not in ("0", "0.0", "false", "unspecified", "", "1", "1.0", "true"):
        raise ValueError(f"the crowd or difficult flag is {crowd!r}; write 0 or 1")
    return xyxy, label, flag in ("1", "1.0", "true")


def _photo(file: Path, size: Sequence[Any], boxes: Sequence[Box], at_hand: bool = True) -> BoxedPhoto:
    width, height = (int(float(length or 0)) for length in size)
    if at_hand and (width <= 0 or height <= 0):
        photo = read_photo(file, side=32)
        width, height = photo.width, photo.height
    xyxy = np.array([box[0] for box in boxes], float).reshape(-1, 4)
    crowd = np.array([box[2] for box in boxes], bool)
    return BoxedPhoto(file, width, height, xyxy, tuple(box[1] for box in boxes), crowd)


def _label(value: Any) -> str:
    if value is None or not (label := " ".join(normal(str(value)).split())):
        raise ValueError("a name is empty; fill it in")
    return label


def _by_id(path: Path, data: dict, section: str) -> dict[str, dict]:
    records: dict[str, dict] = {}
    for index, record in enumerate(data[section]):
        with at(f"{path}, {section}[{index}]"):
            if records.setdefault(plain_id(record["id"]), record) != record:
                raise ValueError(f"the id {record['id']} is used twice; give each its own")
    return records


def plain_id(value: Any) -> str:
    return str(value).strip().removesuffix(".0")


def read_coco(path: Path, images: Path | None) -> tuple[dict[str, BoxedPhoto], dict[str, str]]:
    """The photos and the categories' names, by id. Without `images`, files stay as named and unopened."""
    data = read_json(path)
    for section in ("images", "annotations", "categories"):
        if not isinstance(data, dict) or not isinstance(data.get(section), list):
            raise ValueError(f"{path}: there is no list of {section!r}; name a COCO file of object boxes")
    records, categories = _by_id(path, data, "images"), _by_id(path, data, "categories")
    if not records:
        raise ValueError(f"{path}: the list of images is empty")
    with at(f"{path}, categories"):
        labels = {key: _label(category["name"]) for key, category in categories.items()}
    with at(f"{path}, images"):
        names = [record["file_name"].strip() for record in records.values()]
    boxes = defaultdict(list)
    for index, note in enumerate(data["annotations"]):
        with at(f"{path}, annotations[{index}]"):
            for key, known in (("image_id", records), ("category_id", labels)):
                if plain_id(note[key]) not in known:
                    raise ValueError(f"its {key}, {note[key]!r}, is not listed; add it or delete the box")
            if not isinstance(note["bbox"], list) or len(note["bbox"]) != 4 or None in note["bbox"]:
                raise ValueError(f"its bbox is {note['bbox']!r}; write [x, y, width, height]")
            x, y, width, height = map(float, note["bbox"])
            box = _box(
                (x, y, x + width, y + height), labels[plain_id(note["category_id"])], note.get("iscrowd")
            )
            boxes[plain_id(note["image_id"])].append(box)
    photos, files = {}, find_files(names, images, path) if images else map(Path, names)
    for (key, record), file in zip(records.items(), files, strict=True):
        with at(f"{path}, image {key}"):
            photo = _photo(file, (record.get("width"), record.get("height")), boxes[key], bool(images))
            lists = [record.get(name) or [] for name in ("text", "neg_text")]  # OVDEval's descriptions
            texts = [_label(text) for each in lists for text in ([each] if isinstance(each, str) else each)]
        phrases = (Phrase(t, tuple(i for i, label in enumerate(photo.labels) if label == t)) for t in texts)
        photos[key] = replace(photo, phrases=tuple(phrases))
    return photos, labels


def _voc(folder: Path, files: list[Path], images: Path) -> list[BoxedPhoto]:
    """VOC's XML, which is Flickr30k Entities where a Sentences folder lies beside its own."""
    roots = []
    for file in files:
        with at(file):
            roots.append(root := ElementTree.parse(file).getroot())
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2].lower()
            if root.tag != "annotation":
                raise ValueError(
                    f"it holds <{root.tag[:40]}>, not VOC's <annotation>; name the labels' folder"
                )
    try:  # <filename> goes stale when photos are renamed, so the XML file's own name comes first
        found = find_files([_stem(file, folder) for file in files], images, folder, PHOTO_SUFFIXES)
    except (FileNotFoundError, ValueError):
        names = [root.findtext("filename") or file.stem for root, file in zip(roots, files, strict=True)]
        found = find_files(names, images, folder)
    photos = []
    for file, root, image in zip(files, roots, found, strict=True):
        sentences = file.absolute().parent.parent / "Sentences" / f"{file.stem}.txt"
        flickr = sentences.parent.is_dir()
        boxes, chains = [], []
        for number, thing in enumerate(root.iter("object"), 1):
            with at(f"{file}, object {number}"):
                if thing.find("bndbox") is None and thing.find("nobndbox") is not None:
                    continue
                x0, y0, x1, y1 = (_number(thing, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax"))
                # Both count pixels from 1. Flickr30k's own reader takes that off the far corner too.
                xyxy = max(x0 - 1, 0), max(y0 - 1, 0), x1 - flickr, y1 - flickr
                boxes.append(_box(xyxy, _label(thing.findtext("name")), thing.findtext("difficult")))
                chains.append([_label(name.text) for name in thing.findall("name")])
        with at(file):
            photo = _photo(image, (root.findtext("size/width"), root.findtext("size/height")), boxes)
        if not flickr and boxes and root.find("object/nobndbox") is not None:
            raise ValueError(f"{file}: Flickr30k Entities needs its captions; put them in {sentences.parent}")
        photos.append(_with_sentences(photo, chains, sentences) if flickr else photo)
    return photos


def _number(element: ElementTree.Element, tag: str) -> float:
    try:
        return float(element.findtext(tag, ""))
    except ValueError:
        raise ValueError(f"{tag} is {element.findtext(tag) or 'missing'}; write a number like 12.5") from None


def _with_sentences(photo: BoxedPhoto, chains: list[list[str]], file: Path) -> BoxedPhoto:
    """Add the captions and their phrases. A box's label becomes the first phrase that names it."""
    lines = [" ".join(line.split()) for line in read_text(file).splitlines() if line.strip()]
    if not lines:
        raise ValueError(f"{file}: there are no captions in it; copy it again")
    phrases = tuple(
        Phrase(text.strip(), tuple(i for i, ids in enumerate(chains) if chain in ids), kind, caption)
        for caption, line in enumerate(lines)
        for chain, kind, text in _MARKED_PHRASE.findall(line)
    )
    labels = (next((p.text for p in phrases if box in p.boxes), "object") for box in range(len(chains)))
    captions = tuple(_MARKED_PHRASE.sub(r"\3", line) for line in lines)
    return replace(photo, labels=tuple(labels), phrases=phrases, captions=captions)


def _stem(file: Path, folder: Path) -> str:
    """A label file's path as its photo would have it, without a suffix."""
    parts = (folder.absolute() / file.relative_to(folder)).with_suffix("").parts
    return "/".join(["images" if part == "labels" else part for part in parts[:-1]] + [parts[-1]])


def _yolo(folder: Path, files: list[Path], images: Path, class_list: Path | None) -> list[BoxedPhoto]:
    lists = ("classes", "train", "val", "valid", "test")
    files = [
        f for f in files if f.suffix.lower() == ".txt" and f.stem not in lists and "README" not in f.name
    ]
    files = [file for file in files if "labels" in file.relative_to(folder).parts] or files
    if not files:
        raise ValueError(
            f"{folder}: no labels here; name a COCO .json file, or a folder of VOC or YOLO labels"
        )
    nearby = (place / name for place in (folder, *folder.absolute().parents[:2]) for name in _CLASS_LISTS)
    class_list = class_list or next(filter(Path.is_file, nearby), None)
    if class_list is None:
        raise ValueError(f"{folder}: YOLO labels need their class names; put data.yaml or classes.txt here")
    names, keypoints = _classes(class_list)
    found = find_files([_stem(file, folder) for file in files], images, folder, PHOTO_SUFFIXES)
    labelled = dict(zip(found, files, strict=True))
    folders, photos = {file.parent for file in found}, []
    for image in files_under(images):
        if image.parent not in folders or image.suffix.lower() not in PHOTO_SUFFIXES:
            continue
        boxes = []  # by YOLO's convention, a photo with no label file shows no object
        for number, line in enumerate(read_text(labelled[image]).split("\n") if image in labelled else [], 1):
            if cells := line.partition("#")[0].split():
                with at(f"{labelled[image]}, line {number}"):
                    boxes.append(_yolo_box(cells[:5] if keypoints else cells, names))
        photo = _photo(image, (0, 0), boxes)
        photos.append(replace(photo, xyxy=photo.xyxy * ([photo.width, photo.height] * 2)))
    return photos


def _classes(file: Path) -> tuple[dict[int, str], bool]:
    """The class names by number, and whether key points follow each box."""
    import yaml

    text = read_text(file)
    if file.suffix.lower() not in (".yaml", ".yml"):
        lines = text.rstrip().split("\n")
        with at(file):
            return {number: _label(line) for number, line in enumerate(lines)}, False
    with at(file):
        try:
            data = yaml.load(text, yaml.BaseLoader)  # all text, or a class called "no" would become False
        except yaml.YAMLError as error:
            raise ValueError(f"this is not valid YAML ({' '.join(str(error).split())[:200]})") from error
        names = data.get("names") if isinstance(data, dict) else None
        if not isinstance(names, list | dict):
            raise ValueError("there is no list of class names; add one, as in names: [cat, dog]")
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): _label(name) for number, name in pairs}, "kpt_shape" in data


def _yolo_box(cells: list[str], names: dict[int, str]) -> Box:
    try:
        number, *values = map(float, cells)
    except ValueError:
        values = []
    if len(values) < 4 or not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError(
            f"{' '.join(cells)[:60]!r} is no box; write class x y width height, the last four 0 to 1"
        )
    if number not in names:
        raise ValueError(f"class {cells[0]} has no name; add it to the list of classes")
    if len(values) < 6:  # a fifth value is a confidence
        x, y, width, height = values[:4]
        return _box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), names[int(number)])
    xs, ys = values[0 : len(values) // 2 * 2 : 2], values[1::2]  # a polygon
    return _box((min(xs), min(ys), max(xs), max(ys)), names[int(number)])
