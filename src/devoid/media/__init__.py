"""A file to upright RGB pixels or video frames, and drawing on them."""

from devoid.media.drawing import contact_sheet, draw_boxes, draw_letters
from devoid.media.facts import read_facts
from devoid.media.files import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES, MediaError, is_video
from devoid.media.photo import DRAWN, Photo
from devoid.media.reading import each_image, read_photo
from devoid.media.saving import jpeg_bytes, save_picture
from devoid.media.scanning import scan
from devoid.media.video import Frame, read_frame, read_frames

__all__ = [
    "DRAWN",
    "PHOTO_SUFFIXES",
    "RAW_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Frame",
    "MediaError",
    "Photo",
    "contact_sheet",
    "draw_boxes",
    "draw_letters",
    "each_image",
    "is_video",
    "jpeg_bytes",
    "read_facts",
    "read_frame",
    "read_frames",
    "read_photo",
    "save_picture",
    "scan",
]
