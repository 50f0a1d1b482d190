"""The loop on any model, named by module paths. Run as a script, this is one process of two."""

import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from devoid.training import Adapter, AdapterConfig, Settings, fit, loop

SETTINGS = Settings(steps=24, batch=7, rate=0.05, at_once=3)


def run(out, settings=SETTINGS, progress=None, key=""):
    torch.manual_seed(0)
    model, points = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)), list(torch.randn(35, 4))
    adapter = Adapter.fresh(model, AdapterConfig("toy", ("*",), dropout=settings.dropout), settings.seed)

    def loss(batch):
        return (model(torch.stack(batch))[:, 0] - torch.stack(batch)[:, 0].abs()).square().mean()

    history = fit(model, adapter, loss, points[:30], points[30:], settings, out, progress, key)
    return history, Adapter.load(out).weights


def test_each_pass_shows_each_example_once():
    seen = np.concatenate([loop.batch_at(step, np.arange(5), 3, seed=1) for step in range(5)]).reshape(3, 5)
    assert (np.sort(seen) == np.arange(5)).all()
    assert len({tuple(row) for row in seen}) > 1
    assert len(loop.batch_at(0, np.arange(2), 7, seed=1)) == 7


def test_a_group_stays_together():
    groups = np.array([0, 1, 2, 0, 1, 2])
    for step in range(9):
        assert len(set(groups[loop.batch_at(step, groups, 2, seed=1)])) == 1


def test_it_learns_and_the_seed_decides(tmp_path):
    history, weights = run(tmp_path / "a")
    assert [step for step, _ in history.validation] == [0, 6, 12, 18, 24]
    assert history.validation[-1][1] < history.validation[0][1] / 2
    assert run(tmp_path / "b")[0] == history
    assert not torch.equal(run(tmp_path / "c", replace(SETTINGS, seed=1))[1]["0.A"], weights["0.A"])


@pytest.mark.parametrize("precision", ["no", "bf16"])
def test_a_stopped_run_resumes_exactly(tmp_path, monkeypatch, precision):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", precision)
    settings, steps = replace(SETTINGS, dropout=0.2), []

    def stop(done, _total):
        if done == 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", settings, stop)
    history, weights = run(tmp_path / "stopped", settings, lambda done, _: steps.append(done))
    whole = run(tmp_path / "whole", settings)
    assert steps == list(range(13, 25))
    assert history == whole[0]
    torch.testing.assert_close(weights, whole[1], rtol=0, atol=0)


def test_another_run_never_replaces_an_adapter(tmp_path):
    run(tmp_path)
    saved = (tmp_path / "adapter.safetensors").read_bytes()
    with pytest.raises(ValueError, match="other rate"):
        run(tmp_path, replace(SETTINGS, rate=0.1))
    with pytest.raises(ValueError, match="other data"):
        run(tmp_path, key="changed")
    (tmp_path / loop.STATE).write_bytes(b"cut")
    with pytest.raises(ValueError, match="damaged"):
        run(tmp_path)
    (tmp_path / loop.STATE).unlink()
    with pytest.raises(FileExistsError, match="holds an adapter"):
        run(tmp_path)
    assert (tmp_path / "adapter.safetensors").read_bytes() == saved


def test_a_run_that_diverges_saves_no_adapter(tmp_path):
    with pytest.raises(ValueError, match="lower rate"):
        run(tmp_path, replace(SETTINGS, rate=1e30))
    assert not (tmp_path / "adapter.json").exists()


def test_two_processes_train_the_same_adapter_as_one(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    shared |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, tmp_path / "two"], env=shared | {"RANK": rank, "LOCAL_RANK": rank}
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(180) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    torch.testing.assert_close(
        Adapter.load(tmp_path / "two").weights, run(tmp_path / "one")[1], atol=1e-4, rtol=0
    )


if __name__ == "__main__":
    assert loop.accelerator().num_processes == 2
    run(sys.argv[1])
