"""Turn a checkpoint into OpenVINO graphs. `compiling.export_folder` runs this as a program."""

import json
import sys
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import openvino as ov
import torch
from torch import Tensor

from devoid.models import blueprints
from devoid.models.checkpoint import Checkpoint, locate
from devoid.models.compiling import precision_name, ranges_of
from devoid.models.quantize import quantize
from devoid.models.runtime import exact, weight_levels
from devoid.models.spec import pieces_of
from devoid.models.towers import Tower, load_towers


def export(checkpoint: Checkpoint, folder: Path, half: bool, ranges: Path | None) -> None:
    """Write the graphs, the token table, the tokenizer and the spec into an empty folder."""
    towers = load_towers(checkpoint)
    spec = towers.spec
    (folder / "spec.json").write_text(json.dumps(asdict(spec)))
    if not pieces_of(checkpoint.path):
        towers.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))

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
        quantize(towers.image, np.load(ranges), weight_levels())
    save("image", towers.image, pixels)


def write_blueprints(checkpoint: Checkpoint, ranges: Path, folder: Path) -> None:
    """The checkpoint's blueprints in both precisions, in place of any earlier ones."""
    for earlier in folder.glob(f"{checkpoint.build}-*.zip"):
        earlier.unlink()
    for half, own in ((True, ranges), (False, None)):
        with tempfile.TemporaryDirectory() as exported:
            export(checkpoint, Path(exported), half, own)
            blueprint = folder / f"{checkpoint.build}-{precision_name(not half, own)}.zip"
            blueprints.draw(Path(exported), checkpoint, own, weight_levels(), blueprint)


def main(name: str, folder: Path) -> None:
    try:
        checkpoint = locate(name)
        export(checkpoint, folder, not exact(), ranges_of(checkpoint))
    except (ValueError, OSError, ImportError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
