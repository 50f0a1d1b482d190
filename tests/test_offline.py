"""Nothing leaves the machine. Each run has an audit hook that logs and refuses any use of the network."""

import os
import subprocess
import sys
import time

import pytest
import tiny

HOOK = """
import os, sys
def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(event, args, file=log)
        raise OSError("the network is cut")
sys.addaudithook(refuse)
"""


@pytest.fixture
def offline(tmp_path):
    """An environment without a network, and the log of attempts to use one."""
    (hooks := tmp_path / "hooks").mkdir()
    (hooks / "sitecustomize.py").write_text(HOOK)
    log = tmp_path / "network.log"
    # CI would switch some telemetry off by itself, and the other switches must be devoid's own doing.
    inherited = {k: v for k, v in os.environ.items() if k != "CI" and "TELEMETRY" not in k}
    return inherited | {"PYTHONPATH": str(hooks), "NETWORK_LOG": str(log)}, log


def test_cached_models_need_no_network_and_no_torch(library, samples, offline, run):
    environment, log = offline
    for command in (["search", "a cat, no dog"], ["detect", "cat"], ["filter", "no people"]):
        target = samples / "chelsea.png" if command[0] == "detect" else samples
        done = run(
            *command, target, env=environment | {"PYTHONPROFILEIMPORTTIME": "1", "DEVOID_DEVICE": "openvino"}
        )
        assert done.returncode == 0, done.stderr
        assert "chelsea.png" in done.stdout
        assert not {"torch", "transformers"} & {
            line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
        }
    assert not log.exists()


def test_common_words_load_no_network(library, samples, run):
    done = run("search", "a cup, no dogs", samples, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "coffee.png" in done.stdout
    assert "openvino" not in done.stderr


def test_first_exports_are_offline_and_survive_a_kill_and_each_other(samples, tmp_path, offline):
    environment, log = offline
    home, exports = tmp_path / "home", tmp_path / "cache" / "exports"
    home.mkdir()
    environment |= {"DEVOID_CACHE_DIR": str(exports.parent), "HOME": str(home)}
    model = tiny.clip(tmp_path / "clip")
    command = [sys.executable, "-m", "devoid", "search", "a cat, no dog", samples, "--fast", "--model", model]
    options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen(command, start_new_session=True, **options) as cut_short:
        while not any(exports.glob("*.partial*")) and cut_short.poll() is None:
            time.sleep(0.02)
        os.killpg(cut_short.pid, 9)
    with subprocess.Popen(command, **options) as first, subprocess.Popen(command, **options) as second:
        (listed, notices), (again, _) = first.communicate(), second.communicate()
    assert (first.returncode, second.returncode) == (0, 0), notices
    assert listed == again
    assert len(listed.splitlines()) == 6  # an uncalibrated model cuts nothing off
    assert "uncalibrated" in notices
    assert len([path for path in exports.iterdir() if path.is_dir()]) == 1
    assert not log.exists()
    assert not (home / "intel").exists()


def test_no_network_on_first_use_is_one_line(samples, tmp_path, offline, run):
    empty = {"DEVOID_CACHE_DIR": str(tmp_path / "cache"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    done = run("search", "a cat", samples, env=offline[0] | empty)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "could not be downloaded" in line
