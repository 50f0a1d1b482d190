"""The local web page and its API. Needs the `web` extra."""

from devoid.web.indexer import Indexer
from devoid.web.server import Server

__all__ = ["Indexer", "Server"]
