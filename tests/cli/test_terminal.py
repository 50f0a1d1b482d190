"""The terminal's features, mostly through `devoid search`."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from devoid.cli import devoid, terminal
from devoid.media import read_photo


@pytest.fixture
def search(open_library, samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("devoid.cli.search.Library", lambda folder, *_: open_library(folder))
    return lambda *args, **more: CliRunner().invoke(devoid, ["search", *args], catch_exceptions=False, **more)


@pytest.fixture
def on_terminal(monkeypatch):
    monkeypatch.setattr(terminal, "is_terminal", lambda: True)
    for name in ("TERM", "TERM_PROGRAM", "LC_TERMINAL", "TMUX"):
        monkeypatch.delenv(name, raising=False)


def test_paths_follow_what_was_typed(search, monkeypatch):
    Path("link").symlink_to("photos")
    result = search("a cat", "link/")
    assert (result.exit_code, result.stdout.split()[0]) == (0, "link/chelsea.png")
    assert "\x1b" not in result.stdout
    monkeypatch.chdir("photos")
    assert json.loads(search("a cat", "--json", "--top", "1").stdout)["path"] == "chelsea.png"


def test_no_match_exits_with_1(search):
    result = search("a giraffe", "photos", "--sheet", "sheet.jpg")
    assert (result.exit_code, result.stdout, Path("sheet.jpg").exists()) == (1, "", False)


def test_odd_names_are_raw_for_xargs_and_harmless_on_screen(search, monkeypatch):
    monkeypatch.chdir("photos")
    name = "-rf \n\x1b[2J.png"
    Path("chelsea.png").rename(name)
    assert search("a cat", "-0", "--top", "1").stdout_bytes == f"./{name}\0".encode()
    assert search("a cat", "--top", "1").stdout.startswith(r"./-rf \n\x1b[2J.png  ")


@pytest.mark.parametrize(
    ("args", "reading"),
    [
        (["-horse", "photos"], "unwanted: horse"),
        (["--top", "1", "-dog -cat", "photos", "--all"], "unwanted: dog, cat"),
        (["--not", "dog", "--", "-h", "photos"], "unwanted: h, dog"),
    ],
)
def test_a_query_may_start_with_a_dash(search, args, reading):
    assert f"Read as {reading}" in search(*args).stderr


@pytest.mark.parametrize(
    ("args", "error"), [(["--jsno"], "No such option"), (["--top"], "requires an argument")]
)
def test_mistaken_options_are_still_named(search, args, error):
    assert error in search("cat", "photos", *args).stderr


def test_queries_from_a_file(search):
    Path("queries.txt").write_bytes("\ufeffa cat\r\n\r\na motorcycle\r\n".encode())
    lines = search("--queries", "queries.txt", "photos", "--json", "--top=1").stdout.splitlines()
    assert [(row["query"], row["path"]) for row in map(json.loads, lines)] == [
        ("a cat", "photos/chelsea.png"),
        ("a motorcycle", "photos/motorcycle_left.png"),
    ]
    assert (
        search("--queries", "-", "photos", "-0", "--top=1", input="cat\na cat\n").stdout
        == "photos/chelsea.png\0"
    )
    Path("queries.txt").write_text("a cat", "utf-16")
    with pytest.raises(ValueError, match="UTF-8"):
        search("--queries", "queries.txt", "photos")


def test_a_sheet_never_replaces_a_photo(search):
    search("a cat", "photos", "--all", "--sheet", "sheet.png")
    assert read_photo("sheet.png").marked
    with pytest.raises(FileExistsError):
        search("a cat", "photos", "--sheet", "photos/rocket.jpg")


@pytest.mark.parametrize(
    ("settings", "protocol"),
    [
        ({"TERM": "xterm-kitty"}, "kitty"),
        ({"TERM_PROGRAM": "iTerm.app"}, "iterm2"),
        ({"LC_TERMINAL": "iTerm2"}, "iterm2"),
        ({"LC_TERMINAL": "iTerm2", "TMUX": "1"}, None),
        ({"TERM": "xterm-256color"}, None),
    ],
)
def test_links_and_previews(search, on_terminal, settings, protocol):
    output = search("a cat", "photos", "--top=1", env=settings, color=True).stdout
    uri = Path("photos/chelsea.png").absolute().as_uri()
    assert output.startswith(f"\x1b]8;;{uri}\x1b\\photos/chelsea.png\x1b]8;;\x1b\\")
    if protocol is None:
        assert output.count("\n") == 1
        return
    if protocol == "kitty":
        flags, chunks = zip(*re.findall(r"\x1b_G[^;]*m=(\d);([^\x1b]{1,4096})\x1b\\", output), strict=True)
        assert flags == ("1",) * (len(flags) - 1) + ("0",)
    else:
        chunks = re.findall(r"\x1b]1337;File=inline=1;[^:]*:(.*)\a", output)
    assert read_photo(base64.b64decode("".join(chunks))).width == terminal.PREVIEW_SIDE
    assert search("a cat", "photos", "--top=1", "--no-preview", env=settings).stdout.count("\n") == 1


@pytest.mark.parametrize(
    ("seconds", "text"), [(None, ""), (0, " at 0:00.0"), (59.97, " at 1:00.0"), (3725, " at 1:02:05.0")]
)
def test_moment(seconds, text):
    assert terminal.moment(seconds) == text


def test_a_closed_pipe_ends_quietly_and_nothing_heavy_is_loaded(library, samples):
    command = [sys.executable, "-X", "importtime", "-m", "devoid", "search", "a cat", samples]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        errors = process.stderr.read()
    assert process.returncode == 141
    assert [line for line in errors.splitlines() if not line.startswith(("import time", "Read as"))] == []
    assert not re.findall(r"\| +(torch|transformers|av|pyarrow|pyvips|matplotlib)$", errors, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "offer"),
    [
        ("search cat --she", "plain,--sheet"),
        ("search -cat ph", "dir,ph"),
        ("detect cat a.jpg --format y", "plain,yolo"),
    ],
)
def test_completion(run, words, offer):
    shell = {
        "_DEVOID_COMPLETE": "bash_complete",
        "COMP_WORDS": f"devoid {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert run(env=os.environ | shell).stdout.strip() == offer
