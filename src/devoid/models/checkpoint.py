"""Find a model's files, and name them by their content."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devoid.models.downloading import PATTERNS, ModelError, is_complete, repository_and_revision, snapshots
from devoid.system import Progress, cache_folder, write_atomically

PHOTO_MODEL = "google/siglip2-base-patch16-224"
REGION_MODEL = "google/owlvit-base-patch32"

_SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
_OPEN_CLIP = "open_clip:"


@dataclass(frozen=True)
class Checkpoint:
    """A model on disk. `key` changes with its weights or preprocessing, `build` with its tokenizer too."""

    name: str
    path: Path
    key: str
    build: str
    architecture: str | None = None  # open_clip's name for it; transformers' folders describe themselves

    @property
    def family(self) -> str:
        if self.architecture:
            return "open_clip"
        return str(json.loads((self.path / "config.json").read_bytes()).get("model_type"))


def locate(name: str | Path) -> Checkpoint:
    """Find a hub `NAME[@REVISION]`, a folder or `open_clip:ARCHITECTURE:FILE`."""
    name = str(name)
    architecture, source = None, name
    if name.startswith(_OPEN_CLIP):
        architecture, _, source = name.removeprefix(_OPEN_CLIP).partition(":")
        if not Path(source).expanduser().is_file():
            raise ModelError(f"model {name!r}: no such checkpoint file; write open_clip:ARCHITECTURE:FILE")
    local = Path(source).expanduser()
    if local.exists():
        source = str(local.resolve())

    if known := _remembered(architecture, source):
        return Checkpoint(name, Path(known["path"]), known["keys"][0], known["keys"][1], architecture)

    path = Path(source) if local.exists() else snapshots([name])[0]
    if not architecture and not is_complete(path):
        raise ModelError(
            f"model {name!r}: needs config.json, safetensors weights, a processor and a tokenizer; "
            "if only another revision has them, write NAME@REVISION"
        )
    stats = _stats(path)
    key, build = (hashlib.sha256((architecture or "").encode()) for _ in range(2))
    for file in _files(path):
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
        build.update(digest)
        if architecture or file.suffix == ".safetensors" or file.name in _SETTINGS:
            key.update(digest)
    keys = [key.hexdigest()[:16], build.hexdigest()[:16]]
    write_atomically(
        _memo(architecture, source), json.dumps({"path": str(path), "stats": stats, "keys": keys}).encode()
    )
    return Checkpoint(name, path, keys[0], keys[1], architecture)


def download(names: Sequence[str | Path], progress: Progress | None = None) -> None:
    """Fetch those of these models that are not on this machine yet."""
    on_the_hub = (
        n for n in map(str, names) if not n.startswith(_OPEN_CLIP) and not Path(n).expanduser().exists()
    )
    if unknown := [name for name in on_the_hub if not _remembered(None, name)]:
        snapshots(unknown, progress)


def _memo(architecture: str | None, source: str) -> Path:
    """Hashing gigabytes, or even importing the hub's client, is too slow for every command."""
    name = os.fsencode(f"{architecture}:{repository_and_revision(source)}")
    return cache_folder() / "names" / hashlib.sha256(name).hexdigest()


def _remembered(architecture: str | None, source: str) -> dict[str, Any] | None:
    try:
        known = json.loads(_memo(architecture, source).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return known if known["stats"] == _stats(Path(known["path"])) else None


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(f for p in PATTERNS for f in path.glob(p) if f.exists())


def _stats(path: Path) -> list[list[object]]:
    return [[f.name, (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns] for f in _files(path)]
