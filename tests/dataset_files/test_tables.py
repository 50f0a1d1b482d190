import pytest

from devoid.datasets.tables import find_files, read_json, read_table

CLEAN = "image_path,answer,objects\na.jpg,0,\"['café', 'hot dog']\"\nb.jpg,2,[]\n"


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    rows = read_table(tmp_path / "t.csv", ["image_path", "answer", "objects"], ["note"])
    return [
        (row.text("image_path"), row.integer("answer"), row.strings("objects"), row["note"]) for row in rows
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("image_path,answer", " Image Path , ANSWER"),
        CLEAN.replace("é", "e\u0301").replace("t d", "t\xa0d"),
        "My questions\n\n" + CLEAN,
        CLEAN.replace("b.jpg", "image_path,answer,objects\nb.jpg"),
        "sep=;\nobjects;image_path;answer;\n['café', 'hot dog'];a.jpg;0,0;\n[];b.jpg;2.0;",
        '\timage_path\tanswer\tobjects\n"0\ta.jpg\t0\t[\'café\', "hot dog"]\n1\tb.jpg\t2\t[]\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [("a.jpg", 0, ["café", "hot dog"], ""), ("b.jpg", 2, [], "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("image_path,answer,objects\n", "no rows"),
        (CLEAN.replace("answer", "reply"), "row 1: no column is called answer"),
        (CLEAN.replace("objects", "objects,Answer"), "row 1: two columns"),
        (CLEAN.replace("b.jpg,2", "\nb.jpg,1.000"), "row 4: answer is '1.000'"),
        (CLEAN.replace("b.jpg", ""), "row 3: image_path is empty"),
        (CLEAN.replace("[]", "print(1)"), "row 3: objects is"),
        (CLEAN.replace('"', ""), "row 2: it has 4 cells"),
        (CLEAN.replace(",2,[]", ""), "row 3: it has 1 cells"),
        (CLEAN.replace(']"', "]"), "row 2: .*quotation marks"),
        (CLEAN.encode("cp1252"), "line 2: this is not UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"t\.csv.*{message}"):
        read(tmp_path, text)


def test_json(tmp_path):
    (path := tmp_path / "a.json").write_text('{"a": 1}', encoding="utf-8-sig")
    assert read_json(path) == {"a": 1}
    path.write_text('{\n"a": }')
    with pytest.raises(ValueError, match=r"a\.json, line 2"):
        read_json(path)


@pytest.fixture
def folder(tmp_path):
    for name in ("a.jpg", "old/a.jpg", "val/b.jpg", "positive/x.png", "negative/x.png", "negative/y.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_files_are_found_by_their_longest_ending(folder):
    names = ["a.jpg", "/data/val2017/b.jpg", "C:\\sets\\positive\\x.png", "./negative/x.png", "a.jpg"]
    expected = ["a.jpg", "val/b.jpg", "positive/x.png", "negative/x.png", "a.jpg"]
    assert find_files(names, folder) == [folder / name for name in expected]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("c.jpg", "1 of 2 named"),
        ("", "1 of 2 named"),
        ("set/positive/y.png", "1 of 2 named"),
        ("x.png", "could be"),
    ],
)
def test_missing_and_ambiguous_files(folder, name, message):
    with pytest.raises((ValueError, FileNotFoundError), match=rf"t\.csv: .*{message}"):
        find_files(["b.jpg", name], folder, "t.csv")


def test_two_named_photos_never_share_a_file(folder):
    with pytest.raises(FileNotFoundError):
        find_files(["set/positive/y.png", "set/negative/y.png"], folder / "negative")
    with pytest.raises((ValueError, FileNotFoundError)):
        find_files(["set/one/b.jpg", "set/two/b.jpg"], folder)
