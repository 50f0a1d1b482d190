import csv
import io
import json
import random
import subprocess
import sys

import numpy as np
import pytest

from devoid.library.rows import RowWriter, printable

COLUMNS = ["path", "score"]
NAMES = [
    "a.jpg",
    "=1+1.jpg",
    "'=b.jpg",
    "'c.jpg",
    '\udceb "d",\n.jpg',
    "\\udceb.jpg",
    "e\r\n;=f.jpg",
    "é.jpg",
]


@pytest.fixture(params=["csv", "jsonl", "parquet"])
def path(request, tmp_path):
    if request.param == "parquet":
        pytest.importorskip("pyarrow")
    return tmp_path / f"rows.{request.param}"


def write(target, names, format=None):
    with RowWriter(target, COLUMNS, format) as writer:
        for name in names:
            if name not in writer.written:
                writer.write({"path": name, "score": np.float32(-0.5)})
    return writer.written


def scores(path):
    if path.suffix == ".parquet":
        return pytest.importorskip("pyarrow.parquet").read_table(path)["score"].to_pylist()
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
        return [float(row["score"]) for row in rows]


def test_any_name_survives_a_resume(path):
    generator = random.Random(0)
    pieces = [*"'=\"\\,;\n\r\t a\udceb", "udceb", "u005c"]
    names = {*NAMES, *("".join(generator.choices(pieces, k=5)) for _ in range(300))}
    assert write(path, []) == set()
    write(path, NAMES)
    assert write(path, names) == set(NAMES)
    assert write(path, names) == names
    assert scores(path) == [-0.5] * len(names)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_file_torn_at_any_byte_is_finished(tmp_path, name):
    write(path := tmp_path / name, NAMES)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        write(path, NAMES)
        assert path.read_bytes() == whole


def test_a_killed_run_loses_nothing(path):
    write(path, ["first"])
    script = (
        "import os, sys; from devoid.library.rows import RowWriter;"
        "writer = RowWriter(sys.argv[1], ['path', 'score']);"
        "writer.write({'path': 'second', 'score': 1}); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert write(path, ["third"]) == {"first", "second"}
    assert scores(path) == [-0.5, 1, -0.5]


@pytest.mark.parametrize(
    "content", [None, b"my notes", b'{"path": "a", "other": 1}', b"\xff\xd8\n", b"[1]\n"]
)
def test_another_file_is_refused_and_untouched(path, content):
    if content is None:
        with RowWriter(path, ["path", "other"]) as writer:
            writer.write({"path": "a"})
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="choose another file"):
        RowWriter(path, COLUMNS)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_stream_gets_the_same_rows(path):
    write(stream := io.BytesIO(), NAMES, path.suffix[1:])
    path.write_bytes(stream.getvalue())
    assert write(path, []) == set(NAMES)


def test_csv_cells_are_no_formulas():
    with RowWriter(stream := io.BytesIO(), ["path", "=x"], "csv") as writer:
        writer.write({"path": "@SUM(A1)", "=x": -1.5})
        writer.write({"path": " -2", "=x": float("nan")})
    assert stream.getvalue() == b"path,'=x\r\n'@SUM(A1),-1.5\r\n' -2,\r\n"


def test_printable():
    assert printable("é\udceb\n\x1b[2J\u202e 猫") == "é\\xeb\\n\\x1b[2J\\u202e 猫"
