import io
import random

import pytest

from devoid.datasets.rows import read_rows, write_rows
from devoid.system import printable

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


def write(path, names):
    with path.open("wb") as file:
        write_rows(
            ({"path": name, "score": -0.5} for name in names), file, path.suffix[1:], lambda _: COLUMNS
        )


def read(path):
    return [row["path"] for row in read_rows(path, path.suffix[1:], COLUMNS)]


def test_any_name_comes_back(path):
    generator = random.Random(0)
    pieces = [*"'=\"\\,;\n\r\t a\udceb", "udceb", "u005c"]
    names = [*NAMES, *("".join(generator.choices(pieces, k=5)) for _ in range(300))]
    for written in ([], names):
        write(path, written)
        assert read(path) == written


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_last_row_that_was_cut_short_is_left_out(tmp_path, name):
    write(path := tmp_path / name, ["a.jpg", "b.jpg"])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"b.jpg") + 2])
    assert read(path) == ["a.jpg"]
    path.write_bytes(whole.rstrip())
    assert read(path) == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize("content", [b"my notes", b"\xff\xd8\n", b"[1]\n"])
def test_another_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError):
        read(path)


def test_csv_cells_are_no_formulas():
    rows = [{"path": "@SUM(A1)", "=x": -1.5}, {"path": " -2"}]
    write_rows(rows, stream := io.BytesIO(), "csv", list)
    assert stream.getvalue() == b"path,'=x\r\n'@SUM(A1),-1.5\r\n' -2,\r\n"


def test_printable():
    assert printable("é\udceb\n\x1b[2J\u202e 猫") == "é\\xeb\\n\\x1b[2J\\u202e 猫"
