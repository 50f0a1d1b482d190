"""What a person wrote in a verdict file is never lost."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

import devoid
from devoid.library import Verdict, gather, set_aside, write_verdicts
from devoid.media import digest_of

QUERY = devoid.parse("no dogs")


def judged(folder, **verdicts):
    folder.mkdir(exist_ok=True)
    for name in verdicts:
        if not (folder / name).exists():
            (folder / name).write_text(name)
    return [
        Verdict(folder / n, word, -1.0, content=digest_of(folder / n).hex()) for n, word in verdicts.items()
    ]


def run(folder, out, **verdicts):
    return write_verdicts(judged(folder, **verdicts), QUERY, [folder], out)


def table(path):
    return {row["path"].rpartition("/")[2]: row for row in csv.DictReader(path.read_text().splitlines())}


@pytest.mark.parametrize(("delimiter", "line_end"), [(",", "\r\n"), (";", "\n"), ("\t", "\r\n"), (",", "\r")])
def test_a_file_as_a_spreadsheet_saves_it(delimiter, line_end, tmp_path):
    run(tmp_path / "p", out := tmp_path / "rows.csv", a="keep", b="keep", c="drop")
    header, a, b, c = csv.reader(out.read_text().splitlines())
    rows = [
        [name.title() for name in header] + ["My note"],
        [a[0], "Drop", *a[2:], "a; b"],
        [],
        [*b, "", "stray"],
        c,
    ]
    with out.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    for _ in range(2):
        assert [each.verdict for each in run(tmp_path / "p", out, a="keep", b="keep", c="drop")] == [
            "drop",
            "keep",
            "drop",
        ]
        assert (table(out)["a"]["My note"], table(out)["b"]["column 8"]) == ("a; b", "stray")


def test_a_correction_follows_its_photo_and_waits_while_it_is_gone(tmp_path):
    run(folder := tmp_path / "p", out := tmp_path / "rows.csv", a="keep", b="keep")
    out.write_text(out.read_text().replace("keep", "drop", 1))
    run(folder, out, b="keep")
    assert (list(table(out)), table(set_aside(out))["a"]["verdict"]) == (["b"], "drop")
    folder = folder.rename(tmp_path / "q")
    (folder / "a").rename(folder / "z")
    for by_the_models in ("keep", "drop", "keep"):
        run(folder, out, b="keep", z=by_the_models)
        assert {name: row["verdict"] for name, row in table(out).items()} == {"b": "keep", "z": "drop"}
    assert not set_aside(out).exists()


def test_an_edit_saved_during_the_run_is_kept(tmp_path):
    run(folder := tmp_path / "p", out := tmp_path / "rows.csv", a="keep")

    def slowly():
        out.write_text(out.read_text().replace("keep", "drop", 1))
        yield from judged(folder, a="keep")

    write_verdicts(slowly(), QUERY, [folder], out)
    assert table(out)["a"]["verdict"] == "drop"


def test_runs_that_share_a_file_give_each_row_once(tmp_path):
    folders = [judged(tmp_path / name, **{name: "keep"})[0].path.parent for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda folder: run(folder, tmp_path / "rows.csv", **{folder.name: "keep"}), folders * 3)
        )
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 5


@pytest.mark.parametrize("link", [False, True])
def test_kept_files_are_gathered_and_nothing_is_replaced(link, tmp_path):
    source, clean = tmp_path / "p", tmp_path / "clean"
    source.mkdir()
    every = judged(source / "x", a="keep", b="keep", c="unsure") + judged(source / "y", a="keep")
    (clean / "y").mkdir(parents=True)
    (clean / "y/a").write_text("mine")
    result = gather(every, [source], clean, link)
    assert (result.added, list(result.refused), (clean / "y/a").read_text()) == (2, [source / "y/a"], "mine")
    assert ((clean / "x/a").read_text(), (clean / "x/a").is_symlink()) == ("a", link)
    result = gather(judged(source / "x", a="keep", b="drop"), [source], clean, link)
    assert (result.added, result.there_already, result.no_longer_kept) == (0, 1, [clean / "x/b"])
    assert (clean / "x/b").exists()
    with pytest.raises(ValueError, match="name another"):
        gather(every, [source], source)
