"""The files that one run of a detector writes."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from devoid.detection.detections import Detections
from devoid.detection.labels import coco, data_yaml, names_in, yolo
from devoid.detection.marking import marked, marked_video
from devoid.detection.report import Report
from devoid.detection.tracking import Subject, new_tracker
from devoid.media import Photo, digest_of, is_clip, is_video, save_picture
from devoid.media.saving import PICTURE_FORMATS, is_ours, is_plain, save_video
from devoid.system import counted, write_atomically
from devoid.system.files import replacing

__all__ = ["FORMATS", "Outputs", "coco", "yolo"]

FORMATS = ("pictures", "coco", "yolo", "report", "video")
_UNFINISHED = ".devoid-unfinished.json"  # the hashes of the files that a run is writing


class Outputs:
    """The files of one run, all named and checked before any work is done.

    `inputs` maps each photo or video to the relative path that its outputs mirror.
    """

    def __init__(
        self,
        folder: Path,
        inputs: Mapping[Path, Path],
        texts: Sequence[str],
        formats: Collection[str] = ("pictures",),
        overwrite: bool = False,
    ) -> None:
        self.folder, self.inputs, self.texts, self.formats = folder, inputs, texts, formats
        self.overwrite, self.results = overwrite, dict[Path, Detections]()
        self.clips = {source for source in inputs if _has_frames(source)}
        stills = {source: name for source, name in inputs.items() if source not in self.clips}
        self.pictures = _picture_names(inputs, self.clips) if "pictures" in formats else {}
        self.labels = _label_names(stills) if "yolo" in formats else {}
        self.images = {source: self._image_name(source, label) for source, label in self.labels.items()}
        videos = {source: Path(f"{name}.marked.mp4") for source, name in inputs.items() if is_video(source)}
        self.videos = _distinct(videos) if "video" in formats else {}
        if videos and {"report", "video"} & set(formats):
            new_tracker()  # says at once if its extra is missing
        self.shared = {}  # by the whole set, and left alone where they say the same already
        if self.labels:
            classes = "".join(" ".join(text.split()) + "\n" for text in texts).encode(errors="replace")
            self.shared = {Path("classes.txt"): classes, Path("data.yaml"): data_yaml(texts).encode()}
        self._check()
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def notes(self) -> list[str]:
        """What a user should know before the work begins."""
        twins = sum(self.images[source].stem != label.stem for source, label in self.labels.items())
        unlabelled = len(self.clips) * bool({"coco", "yolo"} & set(self.formats))
        notes = {
            f"Labels are for still photos, and leave out {counted(unlabelled, 'video')}.": unlabelled,
            f"YOLO cannot tell apart {twins:,} photos with shared stems; their labels keep a suffix.": twins,
            "--format video marks videos, and there are none.": "video" in self.formats and not self.videos,
        }
        return [note for note, applies in notes.items() if applies]

    def _image_name(self, source: Path, label: Path) -> Path:
        """Where a trainer looks for a label's photo, unless the photo lies under `images` already."""
        own = Path("images", self.inputs[source])
        if os.path.realpath(self.folder / own) == os.path.realpath(source):
            return own
        stem = Path("images", *label.with_suffix("").parts[1:])
        return Path(f"{stem}{source.suffix if is_plain(source) else '.jpg'}")

    def _check(self) -> None:
        for source, name in (*self.pictures.items(), *self.videos.items()):
            path, is_a_folder = self.folder / name, source in self.clips and name == self.pictures.get(source)
            if path.exists() and not (path.is_dir() if is_a_folder else is_ours(path)):
                raise FileExistsError(f"{path}: devoid did not draw this file; choose another --out folder")
        for source, name in self.images.items():
            path = self.folder / name
            if os.path.lexists(path) and not is_ours(path) and digest_of(path) != digest_of(source):
                raise FileExistsError(f"{path}: another photo is there; choose another --out folder")
        self._interrupted: dict[str, str] = {}
        with suppress(FileNotFoundError, ValueError):
            self._interrupted = json.loads((self.folder / _UNFINISHED).read_bytes())["files"]
        names = [*self.labels.values(), *[Path("annotations.json")] * ("coco" in self.formats)]
        names += [Path("summary.csv"), Path("report.html")] * ("report" in self.formats)
        for name in (*names, *self._missing_shared()):
            self._may_write(name)

    def _missing_shared(self) -> dict[Path, bytes]:
        def is_there(name: Path) -> bool:
            path = self.folder / name
            if name.suffix == ".yaml" and path.is_file():  # its owner may have set a split
                return names_in(path) == self.shared[Path("classes.txt")].decode().splitlines()
            return path.is_file() and path.read_bytes() == self.shared[name]

        return {name: content for name, content in self.shared.items() if not is_there(name)}

    def _may_write(self, name: Path) -> None:
        """A file that an interrupted run wrote, and nobody has touched since, is ours to replace."""
        if not os.path.lexists(path := self.folder / name) or self.overwrite:
            return
        if not path.is_file() or _hash(path.read_bytes()) not in self._interrupted.get(name.as_posix(), ""):
            raise FileExistsError(f"{path}: this file is there already; add --overwrite or change --out")

    def add(self, source: Path, photo: Photo, found: Detections, unsure: bool = False) -> None:
        """Save a photo's or frame's pictures, and keep a photo's boxes for `finish`. Threads may call it."""
        if self.pictures:
            path = self.folder / self.pictures[source]
            frame = "" if found.time is None else f"{found.time:09.3f}s.jpg"
            save_picture(marked(photo, found, unsure), path / frame)
        if found.time is None:
            self.results[source] = found
        if source in self.images and (
            not (image := self.folder / self.images[source]).exists() or is_ours(image)
        ):
            if not is_plain(source):
                save_picture(photo, image)
                return
            # A copy, since trainers repair files in place, which through a link would change the photo.
            image.parent.mkdir(parents=True, exist_ok=True)
            with source.open("rb") as original, replacing(image) as copy:
                shutil.copyfileobj(original, copy)

    def add_video(self, source: Path, subjects: Sequence[Subject], unsure: bool = False) -> None:
        if source in self.videos:
            shown = [s for s in subjects if s.outcome == "match" or (unsure and s.outcome == "unsure")]
            save_video(marked_video(source, shown, self.texts), self.folder / self.videos[source])

    def finish(self, report: Report | None = None) -> None:
        """Write the labels and the report. A run that is cut short can simply be repeated."""
        done, files = [source for source in self.inputs if source in self.results], {}
        if done and "coco" in self.formats:
            data = coco({self.inputs[source]: self.results[source] for source in done}, self.texts)
            files[Path("annotations.json")] = json.dumps(data).encode()
        if done and self.labels:
            files |= self._missing_shared()
            files |= {self.labels[source]: yolo(self.results[source]).encode() for source in done}
        if report and "report" in self.formats:
            files |= {Path("summary.csv"): report.table(), Path("report.html"): report.page()}
        for name in files:
            self._may_write(name)
        if not files:
            return
        hashes = {
            n.as_posix(): f"{_hash(c)} {self._interrupted.get(n.as_posix(), '')}" for n, c in files.items()
        }
        write_atomically(self.folder / _UNFINISHED, json.dumps({"version": 1, "files": hashes}).encode())
        for name, content in files.items():
            write_atomically(self.folder / name, content)
        (self.folder / _UNFINISHED).unlink()


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _has_frames(source: Path) -> bool:
    with suppress(OSError):
        return is_clip(source)
    return False


def _picture_names(inputs: Mapping[Path, Path], clips: Collection[Path]) -> dict[Path, Path]:
    """A photo keeps its name, plus .jpg if its format is not written. A video's name becomes a folder."""
    return _distinct(
        {
            source: name if name.suffix.lower() in PICTURE_FORMATS or source in clips else Path(f"{name}.jpg")
            for source, name in inputs.items()
        }
    )


def _label_names(photos: Mapping[Path, Path]) -> dict[Path, Path]:
    """YOLO pairs files by their stems, so only photos that share one keep their suffixes."""
    stems = Counter(_folded(name.with_suffix("")) for name in photos.values())
    labels = {}
    for source, name in photos.items():
        stem = name.with_suffix("")
        labels[source] = Path("labels", f"{name if stems[_folded(stem)] > 1 else stem}.txt")
    return _distinct(labels)


def _distinct(names: dict[Path, Path]) -> dict[Path, Path]:
    """Number the names that a file system could take for an earlier one."""
    wanted, taken, result = set(map(_folded, names.values())), set(), {}
    for source, name in names.items():
        free, number = name, 1
        while _folded(free) in taken or (number > 1 and _folded(free) in wanted):
            number += 1
            free = name.with_stem(f"{name.stem}-{number}")
        taken.add(_folded(free))
        result[source] = free
    return result


def _folded(name: Path) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
