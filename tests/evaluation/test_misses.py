import json

import numpy as np
from click.testing import CliRunner

from devoid.calibration import lettering
from devoid.cli.eval_filter import command


def test_verdicts_by_size_and_on_drawn_copies(library, samples, tmp_path):
    labels = {
        "images": [{"id": 1, "file_name": "chelsea.png"}, {"id": 2, "file_name": "coffee.png"}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 400, 300]}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    arguments = [str(tmp_path / "labels.json"), str(samples), "--class", "cat", "--json"]
    output = CliRunner().invoke(command, arguments, catch_exceptions=False).stdout
    rows = {(row["thing"], row["size"]): row for row in map(json.loads, output.splitlines())}
    assert (rows["cat", "large"]["drop"], rows["cat", "absent"]["drop"]) == (1, 0)
    for thing in ("text", "watermark"):
        assert (rows[thing, "absent"]["keep"], rows[thing, "medium"]["drop"]) == (2, 1)


def test_the_fit_finds_a_planted_direction():
    random = np.random.default_rng(0)
    examples = random.normal(0, 0.1, (200, 5, 8))
    examples[:, [1, 2, 4], 3] += 0.6
    *weights, bias = lettering.fit(examples)
    assert np.argmax(weights) == 3
    assert bias < 0 < 0.6 * weights[3] + bias


def test_the_examples_differ_by_their_overlay_alone(samples):
    photo, text, watermark, part, written = map(np.array, lettering._examples(0, samples / "coffee.png"))
    for before, after in [(photo, text), (photo, watermark), (part, written)]:
        assert 0 < (before != after).any(-1).mean() < 0.3
