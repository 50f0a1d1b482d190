"""Fetch models from huggingface.co, all under one progress bar."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from devoid.system import Progress, progress_bar

# Safetensors only: other weight formats are pickles, which can run code.
PATTERNS = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja")

# The graphs, ranges and calibrations that ship hold for these revisions' files.
_PINNED = {
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
}


class ModelError(ValueError):
    """A model that cannot be found or used."""


def repository_and_revision(name: str) -> tuple[str, str | None]:
    repository, _, revision = name.partition("@")
    return repository, revision or _PINNED.get(repository)


def is_complete(folder: Path) -> bool:
    needed = "config.json", "*.safetensors", "*processor_*", "tokenizer*"
    return all(any(folder.glob(name)) for name in needed)


def snapshots(names: Sequence[str], progress: Progress | None = None) -> list[Path]:
    """Each model's folder in the hub's cache. `progress` gets bytes, and replaces the bar."""
    from huggingface_hub import errors, hf_hub_download, model_info, snapshot_download
    from tqdm import tqdm

    def snapshot(name: str, **options: Any) -> Any:
        repository, revision = repository_and_revision(name)
        with _explained(name):
            try:
                return snapshot_download(
                    repository, revision=revision, allow_patterns=list(PATTERNS), tqdm_class=Bar, **options
                )
            except (errors.LocalEntryNotFoundError, errors.IncompleteSnapshotError):
                if not options.get("local_files_only"):
                    raise

    class Bar(tqdm):
        """Stands in for each of the hub's own bars, and shows nothing itself."""

        def __init__(self, *args: Any, **options: Any) -> None:
            self.counts_bytes, self.received = options.get("unit") == "B", options.get("initial", 0)
            super().__init__(*args, disable=True)

        def update(self, amount: float | None = 1) -> None:
            if self.counts_bytes and files:
                self.received += amount or 0
                show(min(done + int(self.received), total - 1), total)

    files: list[tuple[str, Any]] = []
    found = {name: snapshot(name, local_files_only=True) for name in names}
    missing = [name for name, folder in found.items() if not (folder and is_complete(Path(folder)))]
    for name in missing:  # without a network this fails at once, where a dry run would keep trying
        repository, revision = repository_and_revision(name)
        with _explained(name):
            model_info(repository, revision=revision)
    files = [(name, file) for name in missing for file in snapshot(name, dry_run=True) if file.will_download]
    done, total = 0, sum(file.file_size for _, file in files)
    with nullcontext(progress) if progress else progress_bar("Downloading models", "B") as show:
        for name, file in files:
            repository, revision = repository_and_revision(name)
            with _explained(name):
                hf_hub_download(repository, file.filename, revision=revision, tqdm_class=Bar)
            show(done := done + file.file_size, total)
    files = []
    return [Path(snapshot(name) if name in missing else found[name]) for name in names]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from huggingface_hub import constants, errors

    try:
        yield
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise ModelError(f"model {name!r} is no folder and no public model on huggingface.co") from error
    except Exception as error:  # the hub's HTTP client has an exception tree of its own
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_full or "No space left" in str(error):
            cause = f"there is no room for it in {constants.HF_HUB_CACHE}: free some, or set HF_HOME"
            raise ModelError(f"model {name!r} is not on this machine and {cause}") from error
        raise ModelError(
            f"model {name!r} is not on this machine and could not be downloaded from huggingface.co: "
            "check the name and the network, or name a local folder"
        ) from error
