"""A file to upright RGB pixels or video frames, and drawing on them."""

from devoid.media.drawing import contact_sheet, draw_boxes, draw_letters
from devoid.media.facts import read_facts
from devoid.media.files import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES, MediaError, digest_of, is_video
from devoid.media.frames import Frames, is_clip, read_frame, read_frames
from devoid.media.left_out import LeftOut
from devoid.media.photo import DRAWN, Frame, Photo
from devoid.media.reading import each_image, read_photo
from devoid.media.saving import jpeg_bytes, save_picture
from devoid.media.scanning import scan

__all__ = [
    "DRAWN",
    "PHOTO_SUFFIXES",
    "RAW_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Frame",
    "Frames",
    "LeftOut",
    "MediaError",
    "Photo",
    "contact_sheet",
    "digest_of",
    "draw_boxes",
    "draw_letters",
    "each_image",
    "is_clip",
    "is_video",
    "jpeg_bytes",
    "read_facts",
    "read_frame",
    "read_frames",
    "read_photo",
    "save_picture",
    "scan",
]
