"""Pixels and text to vectors or answers. Nothing here knows of negation."""

from devoid.models.checkpoint import PHOTO_MODEL, REGION_MODEL
from devoid.models.downloading import ModelError
from devoid.models.encoders import ImageFeatures, PhotoEncoder, RegionEncoder, Regions, unit

__all__ = [
    "PHOTO_MODEL",
    "REGION_MODEL",
    "ImageFeatures",
    "ModelError",
    "PhotoEncoder",
    "RegionEncoder",
    "Regions",
    "unit",
]
