"""The photos and videos that some typed paths stand for."""
# ruff: noqa: PTH100, PTH207

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from devoid.cli.notices import notice
from devoid.media import LeftOut, scan
from devoid.system import cause_of


def find_inputs(paths: Sequence[str], out: Path | None) -> tuple[dict[Path, Path], LeftOut]:
    """Each file once, with its path from the folder that holds them all. `out`'s own copies are no input."""
    files: dict[str, Path] = {}
    tops, problems, left_out = [], {}, LeftOut()
    if os.name == "nt":  # its shells leave patterns to the program
        paths = [each for typed in paths for each in sorted(glob.glob(typed)) or [typed]]
    for typed in paths:
        path = Path(typed).expanduser()
        if not typed or not os.path.lexists(path):
            problems[path] = "no such file or folder"
            continue
        listed = [path]
        if path.is_dir():
            try:
                found = scan(path)
            except OSError as error:
                problems[path] = cause_of(error, path)
                continue
            listed, left_out = _without_copies(found.paths(path), path, out), left_out + found.left_out
            problems |= {path / os.fsdecode(name): cause for name, cause in found.problems.items()}
        tops.append(os.path.abspath(path if path.is_dir() else path.parent))
        for file in listed:
            files.setdefault(os.path.realpath(file), file)
    if not files and len(problems) <= 1:
        place, cause = next(iter(problems.items()), (", ".join(paths), "no photos or videos here"))
        raise ValueError(
            f"{place}: {cause}; name a photo, a video or a folder of them. {left_out}".strip(". ")
        )
    for path, cause in problems.items():
        notice(f"Skipped {path}: {cause}")
    top = os.path.commonpath(tops or ["."])
    left_out.unreadable += len(problems)
    return {file: Path(os.path.relpath(file, top)) for file in files.values()}, left_out


def _without_copies(files: list[Path], folder: Path, out: Path | None) -> list[Path]:
    if not out or out.resolve() == folder.resolve() or not out.resolve().is_relative_to(folder.resolve()):
        return files
    copies = folder / out.resolve().relative_to(folder.resolve()) / "images"
    return (
        [file for file in files if not file.is_relative_to(copies)] if (out / "data.yaml").exists() else files
    )
