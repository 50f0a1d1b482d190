"""Real local clusters with two workers, against a single-process run."""

import contextlib
import ipaddress
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import devoid
from devoid.integrations.ray import connect, filter_folder, index_folder, load_shards
from devoid.integrations.ray.cluster import ClusterError, Crew, _Worker
from devoid.integrations.ray.indexing import Run
from devoid.integrations.ray.places import Place
from devoid.integrations.ray.shards import MANIFEST, Shards
from devoid.library import Report, write_verdicts
from devoid.media.scanning import scan

TEXTS = ["a cat", "a person without a camera", "no rocket"]
TWO_CORES = {"RAY_OVERRIDE_RESOURCES": '{"CPU": 2, "GPU": 0}', "DEVOID_THREADS": "1"}
DUMMY_AWS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
}
PHOTOS = 14


@pytest.fixture(scope="module")
def photos(samples, tmp_path_factory):
    """Thirteen photos, one with a name that is not UTF-8, a clip, and files that give nothing."""
    folder = tmp_path_factory.mktemp("photos")
    shutil.copytree(samples, folder / "sub")
    for sample in samples.iterdir():
        Image.open(sample).transpose(Image.FLIP_LEFT_RIGHT).save(folder / f"{sample.stem}.jpg")
    shutil.copyfile(samples / "chelsea.png", folder / os.fsdecode(b"caf\xe9.png"))
    with av.open(folder / "clip.mp4", "w") as clip:
        stream = clip.add_stream("mpeg4", 2, width=160, height=120)
        for name in ("rocket", "rocket", "chelsea", "chelsea"):
            clip.mux(stream.encode(av.VideoFrame.from_image(Image.open(folder / f"{name}.jpg"))))
        clip.mux(stream.encode())
    (folder / "broken.jpg").write_text("not a photo")
    (folder / "notes.txt").touch()
    return folder


@pytest.fixture(scope="module")
def alone(photos, _indexed, tmp_path_factory):
    """The single-process run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEVOID_INDEX_DIR", str(tmp_path_factory.mktemp("alone")))
        library = devoid.Library(photos)
    library.models = _indexed[1]
    library.update()
    return library


@pytest.fixture(scope="module")
def killed(photos, alone, tmp_path_factory):
    """`devoid index --ray local`, with one of its two workers killed once some shards are there."""
    home = tmp_path_factory.mktemp("killed")
    command = [sys.executable, "-m", "devoid", "index", photos, "--ray", "local", "--shards", home / "shards"]
    environment = os.environ | TWO_CORES | {"DEVOID_INDEX_DIR": str(home / "index")}
    with (home / "log").open("w") as log:
        driver = psutil.Popen([*command, "--json"], env=environment, stdout=subprocess.PIPE, stderr=log)

    def workers():
        family = [process.as_dict(["pid", "cmdline"]) for process in driver.children(recursive=True)]
        return [psutil.Process(p["pid"]) for p in family if "ray::MapWorker" in str(p["cmdline"])]

    def wait_for(condition):
        deadline = time.monotonic() + 180
        while True:
            with contextlib.suppress(psutil.NoSuchProcess):
                if condition():
                    return
            assert driver.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.05)

    try:
        wait_for(lambda: len(list(home.glob("shards/*.parquet"))) >= 3)
        victim = workers()[0]
        victim.suspend()  # or on a busy machine it could finish everything before the other has started
        try:
            wait_for(lambda: len(workers()) == 2)
        finally:
            victim.kill()
        family = [driver, *driver.children(recursive=True)]
        written = len(list(home.glob("shards/*.parquet")))
        seen = {"written": written, "home": home, "shards": home / "shards"}
        seen["commands"], seen["sockets"] = [], []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                seen["commands"].append(" ".join(process.cmdline()))
                seen["sockets"] += process.net_connections()
        seen["report"] = json.loads(driver.communicate(timeout=180)[0])
    finally:
        if driver.poll() is None:
            driver.terminate()
    assert driver.returncode == 0, (home / "log").read_text()
    return SimpleNamespace(**seen)


@pytest.fixture(scope="module")
def cluster(killed):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (TWO_CORES | DUMMY_AWS).items():
            patch.setenv(name, value)
        with connect("local"):
            yield "local"


@pytest.fixture
def shards(killed, tmp_path):
    return shutil.copytree(killed.shards, tmp_path / "shards")


def opened(folder, alone):
    library = devoid.Library(folder)
    library.models = alone.models
    return library


def names(library):
    return [path.relative_to(library.path) for path in library.paths]


def test_a_killed_worker_loses_nothing(killed, photos, alone, monkeypatch):
    assert killed.written < len(list(killed.shards.glob("*.parquet"))) - 2
    assert (killed.report["added"], list(killed.report["skipped"])) == (PHOTOS, [str(photos / "broken.jpg")])
    assert pq.read_table(killed.shards).num_rows == PHOTOS + 1
    monkeypatch.setenv("DEVOID_INDEX_DIR", str(killed.home / "index"))
    library = opened(photos, alone)
    report = library.update()
    assert (report.unchanged, report.added, report.reused, report.other) == (PHOTOS, 0, 0, {".txt": 1})
    assert library.paths == alone.paths
    np.testing.assert_allclose(library.score(TEXTS), alone.score(TEXTS), atol=1e-4)
    assert not re.search("Traceback|Warning|core_worker", (killed.home / "log").read_text())


def test_a_local_cluster_stays_on_loopback(killed):
    hosts = {ipaddress.ip_address(end.ip) for s in killed.sockets for end in (s.laddr, s.raddr) if end}
    assert hosts
    assert all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts)
    assert not any("dashboard.py" in command for command in killed.commands)


def test_any_engine_reads_the_vectors(killed, alone):
    rows = {row["name"]: row for row in pq.read_table(killed.shards).to_pylist()}
    ordered = [rows[os.fsencode(name)] for name in names(alone)]
    np.testing.assert_allclose([row["vector"] for row in ordered], alone.snapshot().vectors(), atol=1e-4)
    assert rows[b"caf\xe9.png"]["path"] == r"caf\xe9.png"
    assert rows[b"broken.jpg"]["vector"] is None
    keys = alone.models.photos.key, alone.models.regions.key
    assert {(row["model"], row["detector"]) for row in rows.values()} == {keys}


def test_shards_load_under_another_root(shards, photos, alone, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "copy", copy_function=shutil.copyfile)  # with new times
    library = opened(copy, alone)
    assert load_shards(library, shards) == PHOTOS
    assert load_shards(library, shards.as_uri()) == 0
    report = library.update()
    assert (report.added, report.reused, report.unchanged) == (0, 0, PHOTOS)
    assert names(library) == names(alone)
    np.testing.assert_allclose(library.score(TEXTS), alone.score(TEXTS), atol=1e-4)


def test_a_file_that_differs_is_not_loaded(shards, photos, tmp_path, run):
    (tmp_path / "copy").mkdir()
    for name in ("rocket.jpg", "coffee.jpg"):
        shutil.copyfile(photos / name, tmp_path / "copy" / name)
    (tmp_path / "copy" / "coffee.jpg").write_bytes(b"x" * (photos / "coffee.jpg").stat().st_size)
    done = run("index", tmp_path / "copy", "--shards", shards)
    assert (
        done.stdout
        == "1 added, 0 moved or copied, 0 unchanged, 0 removed, 1 skipped. Left out: 1 unreadable file.\n"
    )
    with pytest.raises(ValueError, match="none of the files"):
        load_shards(devoid.Library(tmp_path), shards)


def test_a_finished_run_needs_no_cluster(shards, photos, monkeypatch):
    monkeypatch.setattr("devoid.integrations.ray.indexing.connect", None)
    report = index_folder(photos.as_uri(), "local", shards)
    assert (report.added, report.unchanged, report.skipped) == (0, PHOTOS, {})


def test_shards_never_mix(shards, photos, samples, monkeypatch):
    for folder, options, message in [
        (samples, {}, "the shards of /"),
        (photos, {"fast": True}, "without --fast"),
    ]:
        with pytest.raises(ValueError, match=message):
            index_folder(folder, "local", shards, **options)
    held = Shards.open(Place.at(shards))
    first = held.names()[0]
    replace(held, model="another")._write(first, held.records(first))
    with pytest.raises(ValueError, match=f"{first} is of other models"):
        index_folder(photos, "local", shards)
    monkeypatch.setenv("DEVOID_PRECISION", "float32")
    with pytest.raises(ValueError, match="shards of other models"):
        index_folder(photos, "local", shards)
    with pytest.raises(ValueError, match="shards of other models"):
        load_shards(devoid.Library(photos), shards)


def test_shards_of_version_1_load_as_outdated_evidence(shards, photos, alone, tmp_path):
    for path in shards.glob("*.parquet"):
        table = pq.read_table(path).drop_columns("recipe")
        first_recipe = [
            regions and b"".join(regions[start : start + 44422] for start in range(0, len(regions), 44682))
            for regions in table["regions"].to_pylist()
        ]
        table = table.set_column(
            table.column_names.index("regions"),
            "regions",
            pa.array(first_recipe, table.field("regions").type),
        )
        mark = table.schema.metadata[b"devoid"].replace(b'"version": 2', b'"version": 1')
        pq.write_table(table.replace_schema_metadata({"devoid": mark}), path)
    library = opened(photos, alone)
    assert load_shards(library, shards) == library.status().outdated == PHOTOS
    assert library.search("a cat")
    waiting, _ = Run(photos, shards, None, None, None, False)._compare(Report())
    assert len(waiting) == PHOTOS


def test_damage_and_newer_formats_are_named(shards, photos):
    shard = max(shards.glob("*.parquet"), key=lambda path: path.stat().st_size)
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    with pytest.raises(ValueError, match=f"{shard.name} cannot be read"):
        load_shards(devoid.Library(photos), shards)
    (shards / MANIFEST).write_text('{"version": 3}')
    with pytest.raises(ValueError, match="newer devoid"):
        index_folder(photos, "local", shards)
    (shards / MANIFEST).unlink()
    with pytest.raises(ValueError, match="other Parquet files"):
        index_folder(photos, "local", shards)


def test_filter_embeds_what_is_missing_and_agrees(cluster, shards, photos, alone):
    held = Shards.open(Place.at(shards))
    lost, edited = [name for name in held.names() if held.records(name)[0].times is None][:2]
    (shards / lost).unlink()
    held._write(edited, [replace(record, mtime=1) for record in held.records(edited)])
    others = {path: path.stat().st_mtime_ns for path in shards.glob("*.parquet") if path.name != edited}
    steps = []
    found = list(filter_folder(TEXTS[1], photos, cluster, shards, progress=lambda *step: steps.append(step)))
    assert steps[-1] == (2, 2)
    assert others == {path: path.stat().st_mtime_ns for path in others}
    assert pq.read_table(shards).num_rows == len(found) == PHOTOS + 1
    expected = {verdict.path: verdict for verdict in alone.filter(TEXTS[1])}
    for verdict in found:
        other = expected[verdict.path]
        assert (verdict.verdict, verdict.problem) == (other.verdict, other.problem)
        assert verdict.score == pytest.approx(other.score, abs=1e-3)
        assert verdict.reasons == pytest.approx(other.reasons, abs=1e-3)


def test_the_filter_command_joins_a_cluster_and_resumes(cluster, shards, photos, alone, run, tmp_path):
    import ray

    out, address = tmp_path / "rows.jsonl", ray.get_runtime_context().gcs_address
    expected = [verdict for verdict in alone.filter("no cat") if verdict.path.parent.name != "sub"]
    write_verdicts(expected[:1], devoid.parse("no cat"), [photos], out)
    done = run(
        "filter", "no cat", photos, "--ray", address, "--shards", shards, "--out", out, "--exclude", "sub"
    )
    assert done.returncode == 0, done.stderr
    found = [(Path(row["path"]), row["verdict"]) for row in map(json.loads, out.read_text().splitlines())]
    assert sorted(found) == sorted((verdict.path, verdict.verdict) for verdict in expected)


def test_an_object_store(cluster, samples, alone, tmp_path):
    from moto.server import ThreadedMotoServer

    folder = tmp_path / "photos"
    for name in ["a b+c.png", "a b+c.dng", "x/cat.png", "x/cat.xmp", ".x/a.png", "@eaDir/a.png", "old/a.png"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(samples / "chelsea.png", folder / name.replace("c.png", "c.jpg"))
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = f"endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}&scheme=http&region=us-east-1"
        source, shards = (
            f"s3://dummy:dummy-secret@bucket/{name}?{endpoint}&allow_bucket_creation=true"
            for name in ("in", "out")
        )
        place = Place.at(source)
        place.filesystem.create_dir("bucket")
        for path in filter(Path.is_file, folder.rglob("*")):
            place.write(path.relative_to(folder).as_posix(), path.read_bytes())
        listed, walked = place.scan(["old"]), scan(folder, ["old"])
        assert (listed.files.keys(), listed.other) == (walked.files.keys(), walked.other)

        options = {"exclude": ["old"], "fast": True}
        assert index_folder(source, cluster, shards, **options).added == 2
        again = index_folder(source, cluster, shards, **options)
        assert (again.added, again.unchanged, again.shards) == (0, 2, "s3://bucket/out")
        assert Shards.open(Place.at(shards)).folder == "s3://bucket/in"
        library = opened(folder, alone)
        assert load_shards(library, shards) == 2
        np.testing.assert_allclose(
            library.score("a cat", "plain"), alone.score("a cat", "plain").max(), atol=0.02
        )

        verdicts = filter_folder("no cat", source, cluster, shards, **options)
        assert {(str(each.path), each.verdict) for each in verdicts} == {
            ("bucket/in/a b+c.jpg", "drop"),
            ("bucket/in/x/cat.png", "drop"),
        }
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("settings", "resources", "crew"),
    [
        ({}, {"CPU": 8}, Crew(8)),
        ({}, {}, Crew(1)),
        ({"DEVOID_THREADS": "4"}, {"CPU": 8}, Crew(2, 4)),
        ({"DEVOID_THREADS": "64"}, {"CPU": 8}, Crew(1, 8)),
        ({}, {"CPU": 8, "GPU": 2}, Crew(2, 4, 1, "")),
        ({"DEVOID_DEVICE": "cuda:1"}, {"CPU": 64, "GPU": 2}, Crew(2, 8, 1, "cuda")),
        ({"DEVOID_DEVICE": "openvino"}, {"CPU": 8, "GPU": 2}, Crew(8)),
    ],
)
def test_workers_fit_the_cluster(settings, resources, crew, monkeypatch):
    for name in ("DEVOID_THREADS", "DEVOID_DEVICE"):
        monkeypatch.setenv(name, settings.get(name, ""))
    assert Crew.for_photos(resources) == crew


def test_a_worker_says_what_its_node_lacks(shards, photos):
    work = Run(photos, shards, None, None, None, False)._embed
    for changed, message in [
        (replace(work, source=Place.at(photos / "elsewhere")), "mount it at that path"),
        (
            replace(work, shards=replace(work.shards, place=Place.at(photos))),
            "storage that every node shares",
        ),
        (replace(work, shards=replace(work.shards, model="another")), "models' files differ"),
    ]:
        assert message in _Worker(changed, {})({"job": "[]"})["error"]


def test_mistakes_get_one_line(run, photos, tmp_path, monkeypatch):
    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))
    for arguments, message in [
        ((photos, "--ray", f"127.0.0.1:{closed.getsockname()[1]}"), "nothing answers"),
        ((photos, "--ray", "cluster"), "give local, auto"),
        ((tmp_path / "none", "--ray", "local"), "cannot read this folder"),
        (("nothing://key:secret@bucket", "--ray", "local"), "cannot open this nothing:// URL"),
        ((photos, "--shards", tmp_path), "no shards here"),
        ((photos, "--ray", "local", "--prune"), "leave out --ray"),
    ]:
        done = run("index", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert message in done.stderr
        assert "secret" not in done.stderr
    closed.close()
    monkeypatch.setenv("DEVOID_DEVICE", "cuda")
    with pytest.raises(ClusterError, match="no GPU"):
        Crew.for_photos({"CPU": 2})
