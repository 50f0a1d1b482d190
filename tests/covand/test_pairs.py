import json

import pytest

from devoid.covand import Statistics, read_pairs, write_exports


def test_a_file_saved_on_windows_reads_the_same(built):
    before, file = read_pairs(built), built / "pairs.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_pairs(built) == read_pairs(file) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"box": [9, 9, 1, 1]}, "box is"),
        ({"box": "1234"}, "box is"),
        ({"width": None}, "width is"),
        ({"positive_caption": " "}, "positive_caption is"),
        ({"split": "test"}, "split is"),
        ({"phrase": "boy"}, "the id .* is used twice"),
    ],
)
def test_a_bad_row_is_named(built, change, message):
    first = (built / "pairs.jsonl").read_text().splitlines()[0]
    (built / "pairs.jsonl").write_text(f"{first}\n{json.dumps(json.loads(first) | change)}")
    with pytest.raises(ValueError, match=f"line 2: {message}"):
        read_pairs(built)


def test_other_versions_and_folders_are_refused(built):
    (built / "dataset.json").write_text('{"version": 3, "images": "."}')
    with pytest.raises(ValueError, match="version is 3"):
        read_pairs(built)
    with pytest.raises(FileNotFoundError, match="covand build"):
        read_pairs(built.parent)


def test_statistics_and_their_plot(built):
    figures = Statistics.of(read_pairs(built)[:2])
    assert (figures.regular, figures.flexible) == ({"without": 1, "n't": 1}, {"-less": 1, "lack": 1})
    assert figures.negation_frequency == 4 / 18
    for _ in range(2):
        figures.plot(built / "cues.png")
    assert (built / "cues.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(FileExistsError):
        figures.plot(read_pairs(built)[0].photo)


def test_a_data_set_of_version_1_opens_whole(built):
    before = read_pairs(built)
    rows = [json.loads(line) for line in (built / "pairs.jsonl").read_text().splitlines()]
    for row in rows:
        del row["ignored_boxes"]
    (built / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    manifest = json.loads((built / "dataset.json").read_text())
    (built / "dataset.json").write_text(json.dumps(manifest | {"version": 1}))
    assert read_pairs(built) == before


def test_no_export_calls_an_ignored_box_wrong(built):
    first = json.loads((built / "pairs.jsonl").read_text().splitlines()[0])
    (built / "pairs.jsonl").write_text(json.dumps(first | {"ignored_boxes": [[200, 0, 210, 20]]}))
    write_exports(built)
    notes = json.loads((built / "ovdeval" / "large.json").read_text())["annotations"]
    assert [note["bbox"] for note in notes if note["iscrowd"]] == [[200, 0, 10, 20]] * 2
    assert not (built / "odvg" / "large.jsonl").read_text()
