"""Hold several clients on `devoid serve` at once, and print errors and latencies.

python benchmarks/web_load.py FOLDER [--seconds 60]

The script starts its own server on loopback and waits for indexing to end. Each client then searches, loads
thumbnails, opens a photo and lists objects, over and over with no pause.
"""

import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import httpx
import numpy as np

CLIENTS, THUMBNAILS, TOP = 8, 12, 120
WANTED = ("street", "kitchen", "beach", "table", "person", "dog", "field", "room", "boat", "window")
UNWANTED = ("cars", "people", "trees", "chairs", "hats", "clouds", "signs", "plants", "food", "lamps")


class Load:
    def __init__(self, url: str) -> None:
        self.base, _, self.token = url.partition("/?token=")
        self.latencies: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []

    def connect(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=f"{self.base}/api", headers=headers, timeout=60, trust_env=False)

    def ask(self, client: httpx.Client, kind: str, path: str, **params: Any) -> httpx.Response | None:
        began = time.perf_counter()
        try:
            response = client.get(path, params=params).raise_for_status()
        except httpx.HTTPError as error:
            cause = error.response.text if isinstance(error, httpx.HTTPStatusError) else repr(error)
            self.errors.append(f"{kind}: {cause}")
            return None
        self.latencies[kind].append(1000 * (time.perf_counter() - began))
        return response

    def browse(self, seed: int, deadline: float) -> None:
        chance = random.Random(seed)
        with self.connect() as client:
            while time.monotonic() < deadline:
                q = f"a {chance.choice(WANTED)} with no {chance.choice(UNWANTED)}"
                self.ask(client, "reading", "reading", q=q)
                self.ask(client, "plain search", "search", q=q, top=TOP, method="plain")
                found = self.ask(client, "logic search", "search", q=q, top=TOP)
                items = found.json()["items"] if found else []
                for item in items[:THUMBNAILS]:
                    self.ask(client, "thumbnail", f"photos/{item['id']}/picture")
                if items:
                    path = f"photos/{chance.choice(items)['id']}"
                    self.ask(client, "photo's boxes", path, q=q)
                    self.ask(client, "large picture", f"{path}/picture", size="large")
                self.ask(client, "objects", "objects", q=q, top=TOP)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False))
@click.option("--seconds", type=click.IntRange(1, 60), default=60, show_default=True)
def main(folder: str, seconds: int) -> None:
    command = [sys.executable, "-m", "devoid", "serve", "--", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not server.stdout or not (url := server.stdout.readline().strip()):
                raise click.ClickException("the server did not start")
            load = Load(url)
            with load.connect() as client:
                while (status := client.get("status").json())["phase"] not in ("ready", "failed"):
                    time.sleep(0.2)
                if status["error"] or not status["indexed"]:
                    raise click.ClickException(status["error"] or f"{folder}: no photos here; name another")
                client.get("search", params={"q": "a cup with no handle"})  # loads the models
            deadline = time.monotonic() + seconds
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(load.browse, range(CLIENTS), [deadline] * CLIENTS))
        finally:
            server.terminate()

    count = sum(map(len, load.latencies.values())) + len(load.errors)
    print(f"{CLIENTS} clients for {seconds} s on {status['indexed']:,} files: ", end="")
    print(f"{count:,} requests, {len(load.errors)} errors\n")
    print("| Request | Count | Median, ms | 95% | 99% | Slowest |\n|---|---|---|---|---|---|")
    for kind, times in load.latencies.items():
        cells = " | ".join(f"{value:,.0f}" for value in np.percentile(times, [50, 95, 99, 100]))
        print(f"| {kind} | {len(times):,} | {cells} |")
    for error, repeats in Counter(load.errors).most_common(10):
        print(f"{repeats} x {error}")
    sys.exit(bool(load.errors))


if __name__ == "__main__":
    main()
