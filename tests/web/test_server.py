import signal
import socket
import subprocess
import sys

import pytest
from PIL import Image

import devoid


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_in_the_middle_of_indexing_stops_cleanly_and_keeps_the_work(connect, tmp_path):
    for shade in range(250):
        Image.new("L", (32, 32), shade).save(tmp_path / f"{shade}.png")
    with subprocess.Popen(
        [sys.executable, "-m", "devoid", "serve", tmp_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            client = connect(process.stdout.readline().strip())
            assert client.url.startswith("http://127.0.0.1:")
            assert client.get("/", params={"token": client.token, "q": "a private query"}).status_code == 200
            done = client.until("indexing", done=1)["done"]
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=20)
        finally:
            process.kill()
    assert (process.returncode, out) == (0, "")
    assert not any(word in err for word in ("Traceback", "Error", "private", client.token)), err
    assert done <= len(devoid.Library(tmp_path).paths) < 250


def test_a_taken_port_or_a_missing_folder_gets_one_line(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run("serve", tmp_path, "--port", taken.getsockname()[1], timeout=60)
    missing = run("serve", tmp_path / "nowhere", timeout=60)
    for done, words in [(busy, "choose another --port"), (missing, "no such folder")]:
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert words in done.stderr
