"""Put a filter's kept files into a folder, as copies or links. Nothing is replaced or deleted."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devoid.library.filtering import Verdict
from devoid.media import digest_of
from devoid.system import cause_of, write_atomically

LIST = ".devoid-kept.json"
FORMAT_VERSION = 1


@dataclass
class Gathered:
    added: int = 0
    there_already: int = 0
    refused: dict[Path, str] = field(default_factory=dict)  # kept files that are not there, with the cause
    no_longer_kept: list[Path] = field(default_factory=list)  # from an earlier run, and still there


def check_destination(folder: Path, sources: Sequence[Path]) -> Path:
    real = Path(os.path.realpath(folder.expanduser()))
    if real in sources:
        raise ValueError(f"{folder}: this is the folder that is filtered; name another for the kept files")
    if real.exists() and not real.is_dir():
        raise ValueError(f"{folder}: this is a file; name a folder for the kept files")
    return real


def gather(
    verdicts: Iterable[Verdict], sources: Sequence[Path], folder: Path, link: bool = False
) -> Gathered:
    """Paths mirror those under the deepest folder that holds all `sources`."""
    from filelock import FileLock

    folder, top, result = check_destination(folder, sources), Path(os.path.commonpath(sources)), Gathered()
    kept = {str(each.path.relative_to(top)): each for each in verdicts if each.verdict == "keep"}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{LIST}.lock"):
        listed = _read_list(folder)
        ours = {name: source for name, source in listed.items() if os.path.lexists(folder / name)}
        new = {name: str(each.path) for name, each in kept.items() if not os.path.lexists(folder / name)}
        # The list comes first, so that a run which is cut short leaves no file that it does not know of.
        write_atomically(folder / LIST, json.dumps({"version": FORMAT_VERSION, "files": ours | new}).encode())
        for name, each in kept.items():
            try:
                if name in new:
                    _put(each, folder / name, link)
                    result.added += 1
                elif (folder / name).is_file() and digest_of(folder / name).hex() == each.content:
                    result.there_already += 1
                else:
                    result.refused[each.path] = f"another file is at {folder / name}"
            except (FileNotFoundError, FileExistsError, NotADirectoryError) as error:
                result.refused[each.path] = cause_of(error, each.path)
    result.no_longer_kept = [
        folder / name for name in sorted(ours) if name not in kept or kept[name].path in result.refused
        if not Path(ours[name]).exists() or any(map(Path(ours[name]).is_relative_to, sources))
    ]  # fmt: skip
    return result


def _put(kept: Verdict, target: Path, link: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if link:
        target.symlink_to(kept.path)
        return
    partial = target.with_name(".devoid-partial")
    try:
        partial.unlink(missing_ok=True)
        shutil.copy2(kept.path, partial)
        if digest_of(partial).hex() != kept.content:
            raise FileNotFoundError("it changed after it was judged")
        if os.path.lexists(target):
            raise FileExistsError(f"another file is at {target}")
        partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)


def _read_list(folder: Path) -> dict[str, str]:
    if not (path := folder / LIST).exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise TypeError("a newer format")
        return dict(stored["files"])
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(
            f"{path}: this list is damaged or from a newer devoid; upgrade, or delete it"
        ) from error
