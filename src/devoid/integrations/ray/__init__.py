"""Index and filter on a Ray cluster, through Parquet shards."""

from devoid.integrations.ray.cluster import connect
from devoid.integrations.ray.filtering import filter_folder
from devoid.integrations.ray.indexing import index_folder
from devoid.integrations.ray.loading import load_shards
from devoid.integrations.ray.places import is_url, root_of

__all__ = ["connect", "filter_folder", "index_folder", "is_url", "load_shards", "root_of"]
