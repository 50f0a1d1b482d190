"""Turn a checkpoint into OpenVINO graphs. `runtime.export_folder` runs this as a program."""

import json
import os
import shutil
import sys
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import openvino as ov
import torch
from torch import Tensor

from devoid.models.checkpoint import Checkpoint, locate
from devoid.models.quantize import Quantized, quantize
from devoid.models.runtime import exact, ranges_of
from devoid.models.towers import Tower, Towers, load_towers


def export(checkpoint: Checkpoint, folder: Path) -> None:
    """Write the graphs, the token table, the tokenizer and the spec into an empty folder."""
    half = not exact()
    ranges = ranges_of(checkpoint)
    towers = load_towers(checkpoint)
    spec = towers.spec
    (folder / "spec.json").write_text(json.dumps(asdict(spec)))
    _save_tokenizer(checkpoint, towers, folder)

    def save(name: str, tower: Tower, *inputs: Tensor, shapes: list[list[int]] | None = None) -> None:
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the tracer warns of every shape check
            traced = torch.jit.trace(tower, inputs, check_trace=False)
            graph = ov.convert_model(
                traced, example_input=inputs, input=shapes or [list(x.shape) for x in inputs]
            )
        ov.save_model(
            graph, folder / f"{name}.xml", compress_to_fp16=half and not (ranges and name == "image")
        )

    # The token table is most of a text tower's weight. It stays on disk, and only a text's rows are read.
    table = towers.table.weight.detach()
    np.save(folder / "table.npy", (table.half() if half else table).numpy())

    def text(ids: Tensor, rows: Tensor) -> Tensor:
        towers.table.forward = lambda _: rows
        return towers.text(ids)

    ids = torch.full((1, spec.tokens.length), spec.tokens.suffix[-1])
    rows = table[ids]
    towers.table.weight.data = table[:1].clone()
    del table
    save("text", Tower(towers.text, text), ids, rows)

    pixels = torch.zeros(1, spec.framing.side, spec.framing.side, 3, dtype=torch.uint8)
    if towers.pool:
        patches = towers.image(pixels)[1]
        count = patches.shape[1]
        save("pool", towers.pool, patches, torch.zeros(3, count), shapes=[list(patches.shape), [-1, count]])
    if ranges:
        quantize(towers.image, np.load(ranges), 127 if _sums_are_exact() else 63)
    save("image", towers.image, pixels)


def _save_tokenizer(checkpoint: Checkpoint, towers: Towers, folder: Path) -> None:
    pieces = next(checkpoint.path.glob("*.model"), None) if checkpoint.path.is_dir() else None
    if pieces:
        shutil.copyfile(pieces, folder / "pieces.model")
    else:
        towers.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


def _sums_are_exact() -> bool:
    """Whether 8-bit products add up correctly here. Processors without VNNI clip them at 16 bits."""
    linear = torch.nn.Linear(256, 256).requires_grad_(False)
    linear.weight.fill_(1)
    layer = Quantized(linear, torch.tensor([[1.0], [0.0]]).expand(2, 256), 127)
    x = torch.full((1, 64, 256), 255.0)
    result = ov.compile_model(ov.convert_model(layer, example_input=x, input=[list(x.shape)]), "CPU")(
        x.numpy()
    )
    return bool(np.allclose(result[0], 255 * 256, rtol=0.02))


def main(name: str, target: Path) -> None:
    """Export beside the target and rename, so that an export cut short is never taken for a whole one."""
    for left_over in target.parent.glob(f"{target.name}.partial*"):
        shutil.rmtree(left_over, ignore_errors=True)
    partial = target.with_name(f"{target.name}.partial{os.getpid()}")
    partial.mkdir()
    try:
        export(locate(name), partial)
        partial.rename(target)
    except (ValueError, OSError, ImportError) as error:
        sys.exit(str(error))
    finally:
        shutil.rmtree(partial, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
