"""COCO, YOLO, VOC and tables, read and written."""

from devoid.datasets.annotations import BoxedPhoto, read_annotations, read_coco
from devoid.datasets.rows import FORMATS, write_rows
from devoid.datasets.shares import Shares, read_shares

__all__ = ["FORMATS", "BoxedPhoto", "Shares", "read_annotations", "read_coco", "read_shares", "write_rows"]
