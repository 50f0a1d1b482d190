"""A photo to `Evidence`, and a query to the embeddings that test it."""

from devoid.encoding.closer import OpenPhoto
from devoid.encoding.pair import ModelPair
from devoid.encoding.photos import RECIPE, encode_photo
from devoid.encoding.prompts import PromptEncoder, corrected_embeddings
from devoid.encoding.reviews import Review
from devoid.encoding.tiling import LARGEST_SIDE

__all__ = [
    "LARGEST_SIDE",
    "RECIPE",
    "ModelPair",
    "OpenPhoto",
    "PromptEncoder",
    "Review",
    "corrected_embeddings",
    "encode_photo",
]
