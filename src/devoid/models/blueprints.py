"""Graphs without their weights, which ship with the package and are filled from a checkpoint's own file.

A blueprint is a ZIP file. It holds what an export holds, with a list in place of each graph's weights: for
each constant its offset, its type, and either the name of a tensor or its own few bytes.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from safetensors import safe_open

from devoid.models.checkpoint import Checkpoint
from devoid.models.rounding import Rounded, grid_name, rounded

SHIPPED = Path(__file__).with_name("graphs")
_FLOATS = {"f32": "<f4", "f16": "<f2"}
_MOST_DISTINCT_NUMBERS = 4  # in a float constant that is no weight, such as a mask or a mean colour


class _Tensors:
    """A checkpoint's tensors by name, and "LAYER:FIELD" for each field of a layer that is rounded."""

    def __init__(self, checkpoint: Checkpoint, ranges: Path | None, levels: int) -> None:
        self.file = safe_open(checkpoint.path / "model.safetensors", "np")
        self.grids, self.levels = dict(np.load(ranges)) if ranges else {}, levels
        self._rounded = lru_cache(1)(self._round)

    def __iter__(self) -> Iterator[str]:
        for name in self.file.keys():  # noqa: SIM118
            yield name
            layer, _, part = name.rpartition(".")
            if part == "weight" and grid_name(layer) in self.grids:
                yield from (f"{layer}:{field}" for field in Rounded._fields)
                if layer.endswith("mlp.fc1"):
                    yield from (f"{layer}:norm {part}" for part in ("weight", "bias"))

    def __getitem__(self, name: str) -> np.ndarray:
        layer, _, field = name.partition(":")
        if not field:
            return self.file.get_tensor(name)
        own, part = self._rounded(layer), field.removeprefix("norm ")
        if part == field:
            return getattr(own, field)
        # OpenVINO folds a gain and an offset into the LayerNorm before them, if nothing else reads that.
        gained = self[layer.replace("mlp.fc1", f"layer_norm2.{part}")] * own.gain
        return gained + own.offset if part == "bias" else gained

    def _round(self, layer: str) -> Rounded:
        weight, bias = self[f"{layer}.weight"], self[f"{layer}.bias"]
        return rounded(weight, bias, self.grids[grid_name(layer)], self.levels)


def fill(blueprint: Path, checkpoint: Checkpoint, ranges: Path | None, levels: int, folder: Path) -> None:
    """Write into an empty folder what an export would, without torch."""
    tensors = _Tensors(checkpoint, ranges, levels)
    with zipfile.ZipFile(blueprint) as archive:
        archive.extractall(folder)
    for constants in folder.glob("*.constants"):
        with constants.with_suffix(".bin").open("wb") as file:
            for offset, dtype, source in json.loads(constants.read_bytes()):
                file.seek(offset)
                if not dtype:
                    file.write(bytes.fromhex(source))
                    continue
                name, start, end = source
                file.write(tensors[name].ravel()[start:end].astype(dtype).data)
        constants.unlink()
    if (tokenizer := folder / "tokenizer.json").exists():
        pipeline = json.loads(tokenizer.read_bytes())
        merges = (checkpoint.path / "merges.txt").read_text(encoding="utf-8").splitlines()[1:]
        pipeline["model"]["vocab"] = json.loads((checkpoint.path / "vocab.json").read_bytes())
        pipeline["model"]["merges"] = [merge.split() for merge in merges]
        tokenizer.write_text(json.dumps(pipeline))


def draw(exported: Path, checkpoint: Checkpoint, ranges: Path | None, levels: int, blueprint: Path) -> None:
    """Make the blueprint of an export, by finding each of its constants among the checkpoint's tensors."""
    tensors, spec = _Tensors(checkpoint, ranges, levels), json.loads((exported / "spec.json").read_bytes())
    (spec["table"],) = (name for name in tensors if name.endswith("token_embedding.weight"))
    sources = {}
    for name in sorted(set(tensors) - {spec["table"]}):
        values = tensors[name].ravel()
        third = len(values) // 3  # torch's attention keeps query, key and value in one tensor
        spans = [(0, len(values)), *([(0, third), (third, len(values))] if "in_proj" in name else [])]
        for start, end in spans:
            for dtype in _FLOATS.values() if values.dtype.kind == "f" else [values.dtype.str]:
                digest = hashlib.sha256(values[start:end].astype(dtype).data).digest()
                sources[digest] = dtype, [name, start, end]

    members = {"spec.json": json.dumps(spec)}
    for graph in sorted(exported.glob("*.xml")):
        weights, constants = graph.with_suffix(".bin").read_bytes(), {}
        for data in ElementTree.parse(graph).iterfind(".//layer[@type='Const']/data"):
            offset = int(data.attrib["offset"])
            content = weights[offset : offset + int(data.attrib["size"])]
            source = sources.get(hashlib.sha256(content).digest())
            dtype = _FLOATS.get(data.attrib["element_type"], "")
            if not source and dtype and len(set(np.frombuffer(content, dtype))) > _MOST_DISTINCT_NUMBERS:
                raise ValueError(
                    f"{graph.name}: the constant {data.attrib} is no tensor of {checkpoint.name}"
                )
            constants[offset] = [offset, *(source or ("", content.hex()))]
        members[graph.name] = graph.read_text(encoding="utf-8")
        members[f"{graph.stem}.constants"] = json.dumps(list(constants.values()))
    if (tokenizer := exported / "tokenizer.json").exists():
        pipeline = json.loads(tokenizer.read_bytes())
        pipeline["model"] |= {"vocab": {}, "merges": []}
        members[tokenizer.name] = json.dumps(pipeline)
    blueprint.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(blueprint, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
