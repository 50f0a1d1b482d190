"""Other people's machines, through stand-ins."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from devoid import cli
from devoid.index import Store
from devoid.models import devices, runtime
from devoid.system import in_parallel, write_atomically


def test_names_and_help_survive_a_pipe_in_an_old_code_page(library, samples, tmp_path, run):
    shutil.copy(samples / "chelsea.png", tmp_path / "猫.png")
    old = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "utf-8"}
    assert "猫.png" in run("search", "a cat", tmp_path, **old).stdout
    assert run("eval", "sweep", "--help", **old).returncode == 0


def test_windows_does_not_expand_a_glob_meant_for_exclude(monkeypatch):
    given = {}
    monkeypatch.setattr(cli.devoid, "main", lambda **options: given.update(options))
    with pytest.raises(SystemExit):
        cli.main()
    assert given["windows_expand_args"] is False


def test_a_network_drive_gets_no_write_ahead_log(index_dir, monkeypatch):
    drives = [
        SimpleNamespace(mountpoint=str(top), fstype=kind, opts="rw")
        for top, kind in (("/", "ext4"), (index_dir / "home", "nfs4"))
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: drives)
    for name, journal in (("home", "delete"), ("local", "wal")):
        with (store := Store(index_dir / name)).open(), closing(sqlite3.connect(store.path)) as db:
            assert db.execute("PRAGMA journal_mode").fetchone() == (journal,)


def test_arm_computes_in_float32(monkeypatch, tmp_path):
    core = SimpleNamespace(compile_model=lambda _graph, _device, settings: settings)
    monkeypatch.setattr(runtime, "openvino", lambda: SimpleNamespace(Core=lambda: core))
    monkeypatch.setattr(runtime.platform, "machine", lambda: "arm64")
    assert runtime._Process().compile(tmp_path / "text.xml", 1)[0]["INFERENCE_PRECISION_HINT"] == "f32"


def test_a_gpu_is_called_from_one_thread_and_in_batches():
    calls = []

    class Recording:
        def to(self, _name):
            calls.append((threading.get_ident(), 0))

        def __call__(self, pixels):
            calls.append((threading.get_ident(), len(pixels)))
            time.sleep(0.02)
            return (2 * pixels,)

    run = devices.on_device(Recording(), "cpu", batched=True)
    assert list(in_parallel(lambda n: run(np.float32([[n]]))[0].item(), range(24), 8)) == list(
        range(0, 48, 2)
    )
    threads, sizes = zip(*calls, strict=True)
    assert len(set(threads)) == 1 < max(sizes)


def test_a_gpu_without_torch_is_mentioned_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("DEVOID_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("DEVOID_DEVICE", raising=False)
    monkeypatch.setattr(devices.shutil, "which", lambda _: "nvidia-smi")
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    assert devices.device() is devices.device() is None
    assert caplog.text.count("pip install '.[torch]'") == 1


def test_a_full_disk_names_the_file(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            write_atomically(tmp_path / "rows.csv", bytes(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.filename, list(tmp_path.iterdir())) == (str(tmp_path / "rows.csv"), [])


def test_a_path_that_is_too_deep_is_one_line(samples, tmp_path, run):
    done = run("detect", "cat", samples / "chelsea.png", "--out", tmp_path.joinpath(*"a" * 1200))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize("command", [["index"], ["filter", "no cats"]])
def test_ctrl_c_does_not_wait_for_a_clip(command, library, clip, tmp_path):
    clip(*["rocket.jpg", "coffee.png"] * 60)
    program = (
        "import signal; signal.signal(2, signal.default_int_handler); from devoid.cli import main; main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, *command, tmp_path], stderr=subprocess.PIPE
    ) as process:
        while b"Indexing" not in process.stderr.read1():
            assert process.poll() is None
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(5) == 130
