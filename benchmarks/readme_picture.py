"""Make the README's picture: a screenshot of the page with `plain` beside `logic`.

    python benchmarks/readme_picture.py

Needs the `test` extra and chromium on PATH. The photos are scikit-image's bundled samples whose docstrings
say public domain or CC0.
"""

import io
import os
import shutil
import sys
import tempfile
import threading
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image
from playwright.sync_api import sync_playwright

import devoid
from devoid.web import Indexer, Server

QUERY = "a person without a camera"
TARGET = Path(__file__).parents[1] / "docs" / "plain-and-logic.jpg"
SAMPLES = (
    "astronaut.png",  # NASA, public domain
    "camera.png",  # Lav Varshney, CC0
    "chelsea.png",  # Stefan van der Walt, CC0
    "coffee.png",  # Rachel Michetti, CC0
    "hubble_deep_field.jpg",  # NASA, public domain
    "rocket.jpg",  # SpaceX, public domain
)
WIDTH = 980
QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")


def screenshot(url: str, chromium: str) -> Image.Image:
    """The page down to the end of the first row of results."""
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{flag}" for flag in QUIET)]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(f"{url}&{urlencode({'q': QUERY, 'compare': 1})}", wait_until="networkidle")
        page.wait_for_selector(".logic .loaded")
        rows = [page.locator(f".{side} .tile").first.bounding_box() for side in ("plain", "logic")]
        height = max(row["y"] + row["height"] for row in rows if row) + 4
        clip = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": height}, animations="disabled")
    return Image.open(io.BytesIO(clip)).convert("RGB")


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("this needs chromium on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEVOID_INDEX_DIR"] = str(Path(scratch, "index"))
        (folder := Path(scratch, "samples")).mkdir()
        for name in SAMPLES:
            (folder / name).write_bytes((files("skimage") / "data" / name).read_bytes())
        library = devoid.Library(folder)
        library.update()
        for method in ("plain", "logic"):
            print(method, [match.path.name for match in library.search(QUERY, method=method)])
        server = Server(Indexer(library))
        thread = threading.Thread(target=server.serve_and_index)
        thread.start()
        try:
            screenshot(server.url, chromium).save(TARGET, quality=86, optimize=True, subsampling=0)
        finally:
            server.should_exit = True
            thread.join()
    print(f"{TARGET}: {TARGET.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
