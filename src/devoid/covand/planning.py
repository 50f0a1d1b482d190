"""`Plan`: the boxes to caption, from labels or found in a library."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from devoid.covand.finding import find_boxes
from devoid.covand.regions import Region, Scene, choose
from devoid.datasets.annotations import BoxedPhoto, read_annotations
from devoid.library import Library


@dataclass(frozen=True)
class Plan:
    """The seeded regions of some boxed photos."""

    images: Path
    scenes: list[Scene]
    regions: list[Region]
    seed: int

    @classmethod
    def of(
        cls, annotations: str | os.PathLike, images: str | os.PathLike, regions: int = 2, seed: int = 0
    ) -> Plan:
        """From labelled boxes. This asks no model."""
        images = Path(images).expanduser().resolve()
        photos = read_annotations(Path(annotations).expanduser(), images)
        return cls._among(photos, images, regions, seed, annotations)

    @classmethod
    def found(cls, library: Library, subjects: Sequence[str] = (), regions: int = 2, seed: int = 0) -> Plan:
        """From the boxes that an updated library of one folder holds for some nouns, or for common ones."""
        if len(library.folders) > 1:
            raise ValueError("a data set has one photo folder; name the folder that holds every photo")
        images = library.folders[0].path
        if not (photos := find_boxes(library, subjects)):
            raise ValueError(f"{images}: no subject was found; name what the photos show with --subject")
        return cls._among(photos, images, regions, seed, images)

    @classmethod
    def _among(
        cls, photos: Iterable[BoxedPhoto], images: Path, regions: int, seed: int, source: object
    ) -> Plan:
        boxed = {photo.file: photo for photo in photos}
        if outside := [file for file in boxed if not file.is_relative_to(images)]:
            raise ValueError(f"{outside[0]} is not under {images}; name the folder that holds every photo")
        scenes = [Scene(boxed[file], file.relative_to(images).as_posix()) for file in sorted(boxed)]
        chosen = [region for scene in scenes for region in choose(scene, regions, seed)]
        if not chosen:
            raise ValueError(
                f"{source}: no box can be captioned; each is tiny, fills its photo or is one of a crowd"
            )
        return cls(images, scenes, chosen, seed)
