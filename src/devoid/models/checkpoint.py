"""Find a model's files, and name them by their content."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from devoid.system import cache_folder, write_atomically

PHOTO_MODEL = "google/siglip2-base-patch16-224"
REGION_MODEL = "google/owlvit-base-patch32"

# Safetensors only: other weight formats are pickles, which can run code.
_PATTERNS = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja")
_SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
_OPEN_CLIP = "open_clip:"


class ModelError(ValueError):
    """A model that cannot be found or used."""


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
    """Find a hub name, a local folder or `open_clip:ARCHITECTURE:FILE`. Only a first use downloads."""
    name = str(name)
    architecture, source = None, name
    if name.startswith(_OPEN_CLIP):
        architecture, _, source = name.removeprefix(_OPEN_CLIP).partition(":")
        if not Path(source).expanduser().is_file():
            raise ModelError(f"model {name!r}: no such checkpoint file; write open_clip:ARCHITECTURE:FILE")
    local = Path(source).expanduser()
    if local.exists():
        source = str(local.resolve())

    # Hashing gigabytes, or even importing the hub's client, is too slow for every command.
    memo = cache_folder() / "names" / hashlib.sha256(os.fsencode(f"{architecture}:{source}")).hexdigest()
    known = json.loads(memo.read_bytes()) if memo.exists() else None
    if known and known["stats"] == _stats(Path(known["path"])):
        return Checkpoint(name, Path(known["path"]), known["keys"][0], known["keys"][1], architecture)

    path = Path(source) if local.exists() else _snapshot(name)
    if not architecture and not _is_complete(path):
        raise ModelError(
            f"model {name!r}: needs config.json, safetensors weights, a processor and a tokenizer"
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
    write_atomically(memo, json.dumps({"path": str(path), "stats": stats, "keys": keys}).encode())
    return Checkpoint(name, path, keys[0], keys[1], architecture)


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(f for p in _PATTERNS for f in path.glob(p) if f.exists())


def _stats(path: Path) -> list[list[object]]:
    return [[f.name, (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns] for f in _files(path)]


def _is_complete(path: Path) -> bool:
    return all(
        any(path.glob(name)) for name in ("config.json", "*.safetensors", "*processor_*", "tokenizer*")
    )


def _snapshot(name: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        try:
            cached = Path(snapshot_download(name, allow_patterns=list(_PATTERNS), local_files_only=True))
            if _is_complete(cached):
                return cached
        except (errors.LocalEntryNotFoundError, errors.IncompleteSnapshotError):
            pass
        return Path(snapshot_download(name, allow_patterns=list(_PATTERNS)))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise ModelError(f"model {name!r} is no folder and no public model on huggingface.co") from error
    except Exception as error:  # the hub's HTTP client has an exception tree of its own
        raise ModelError(
            f"model {name!r} is not on this machine and could not be downloaded from huggingface.co: "
            "check the name and the network, or name a local folder"
        ) from error
