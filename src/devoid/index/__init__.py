"""The stored evidence of every folder: its formats, its migrations and all SQL."""

from devoid.index.first_stage import FirstStage
from devoid.index.folder import Folder
from devoid.index.records import Record
from devoid.index.snapshot import Snapshot
from devoid.index.store import Store, StoreError
from devoid.index.updating import Report

__all__ = ["FirstStage", "Folder", "Record", "Report", "Snapshot", "Store", "StoreError"]
