"""Make the pictures of the README and of the guides.

    python benchmarks/pictures.py

Needs the `test` extra and chromium on PATH. The photos are scikit-image's bundled samples whose docstrings
say public domain or CC0.
"""

import io
import os
import shutil
import subprocess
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
DOCS = Path(__file__).parents[1] / "docs"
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


def screenshot(url: str, down_to: str, name: str) -> None:
    """A page, down to the end of the lowest of the first elements of these kinds."""
    chromium = shutil.which("chromium") or sys.exit("this needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{flag}" for flag in QUIET)]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(url, wait_until="networkidle")
        rows = [page.locator(kind).first.bounding_box() for kind in down_to.split(",")]
        height = max(row["y"] + row["height"] for row in rows if row) + 8
        clip = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": height}, animations="disabled")
    Image.open(io.BytesIO(clip)).convert("RGB").save(DOCS / name, quality=86, optimize=True, subsampling=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEVOID_INDEX_DIR"] = str(Path(scratch, "index"))
        (folder := Path(scratch, "samples")).mkdir()
        for name in SAMPLES:
            (folder / name).write_bytes((files("skimage") / "data" / name).read_bytes())
        library = devoid.Library(folder)
        library.update()
        server = Server(Indexer(library))
        thread = threading.Thread(target=server.serve_and_index)
        thread.start()
        try:
            compared = urlencode({"q": QUERY, "compare": 1})
            screenshot(f"{server.url}&{compared}", ".plain .tile,.logic .tile", "plain-and-logic.jpg")
            piled = urlencode({"q": "no people, no animals", "view": "filter", "pile": "drop"})
            screenshot(f"{server.url}&{piled}", ".tile", "curating.jpg")
        finally:
            server.should_exit = True
            thread.join()

        detect, out = [sys.executable, "-m", "devoid", "detect"], Path(scratch, "out")
        subprocess.run(
            [*detect, "person without a helmet", folder, "--out", out, "--format=report"], check=True
        )
        screenshot((out / "report.html").as_uri(), "figure", "reporting.jpg")
        classes = "cup", "--also=spoon", "--also=saucer", "--format=yolo", "--format=pictures"
        subprocess.run([*detect, *classes, folder / "coffee.png", "--out", out], check=True)
        Image.open(out / "coffee.png").save(DOCS / "labelling.jpg", quality=86, optimize=True, exif=b"")


if __name__ == "__main__":
    main()
