"""`devoid train`, in this process."""

import json
import shutil
import sys

import hats
import pytest
import tiny
from PIL import Image

from devoid.cli import main
from devoid.training.ablation import BASELINE, VARIANTS


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny.owlvit(tmp_path_factory.mktemp("owl"))


@pytest.fixture
def train(monkeypatch, capsys):
    def train_(*args):
        monkeypatch.setattr(sys, "argv", ["devoid", "train", *map(str, args)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, *capsys.readouterr()

    return train_


def test_it_writes_an_adapter_and_its_plots(train, data, base, tmp_path):
    args = data, "--out", tmp_path, "--base", base, "--steps", 4, "--placement", "1", "--beta", 3, "--rank", 4
    code, out, _ = train(*args)
    assert (code, out.splitlines()[0][:35]) == (0, "Trained 512 parameters for 4 steps ")
    assert json.loads((tmp_path / "adapter.json").read_text())["beta"] == 3
    for name in ("loss.png", "attention.png"):
        assert Image.open(tmp_path / name).width > 500
    assert json.loads(train(*args, "--json")[1])["steps"] == 4


def test_one_command_runs_the_ablations(train, data, base, tmp_path):
    x0, y0, x1, y1 = hats.BOX
    classes = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 96, "height": 96} for n in range(3)],
        "categories": [{"id": 1, "name": "man"}],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}],
    }
    (test := tmp_path / "classes.json").write_text(json.dumps(classes))
    args = data, "--out", tmp_path / "runs", "--base", base, "--steps", 1, "--batch", 2, "--ablate"
    code, out, _ = train(*args, "--seeds", 2, "--test", test, data / "images", "--class-photos", 2, "--json")
    rows = [json.loads(line) for line in out.splitlines()]
    assert code == 0
    assert [(row["variant"], row["seed"]) for row in rows] == [
        (BASELINE, None),
        *((name, seed) for seed in (0, 1) for name in VARIANTS),
    ]
    assert all(list(row["scores"]) == ["validation", "validation: pair accuracy", str(test)] for row in rows)
    assert len(list((tmp_path / "runs").glob("*/*/adapter.json"))) == 2 * len(VARIANTS)
    table = train(*args, "--seeds", 1, "--variant", "default")[1]
    assert [line.split("  ")[0] for line in table.splitlines()] == ["variant", BASELINE, "default"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--steps", 0], "steps is 0"),
        (["--rate", "nan"], "rate is nan"),
        (["--seed", -1], "the seed is -1"),
        (["--placement", "middle"], "choose shallow, strided, deep"),
        (["--placement", "7"], "layers 0 to 1"),
        (["--image-layers", 3], "this model has 2"),
        (["--ablate", "--variant", "best"], "there is no variant"),
        (["--seeds", 2], "need --ablate"),
        (["--ablate", "--beta", 3], "leave them out"),
    ],
)
def test_bad_options_get_one_line(train, data, base, tmp_path, args, message):
    code, out, error = train(data, "--out", tmp_path, "--base", base, *args)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_bad_data_gets_one_line(train, data, tmp_path):
    assert "devoid covand build" in train(tmp_path, "--out", tmp_path / "a")[2]
    copy = shutil.copytree(data, tmp_path / "copy")
    (copy / "images" / "3.png").unlink()
    assert "3.png: no such photo" in train(copy, "--out", tmp_path / "a")[2]
    (copy / "pairs.jsonl").write_text("")
    assert "no pairs to train on" in train(copy, "--out", tmp_path / "a")[2]
    assert not (tmp_path / "a").exists()
