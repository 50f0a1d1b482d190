"""Time devoid beside its baselines: python benchmarks/speed.py FOLDER [PART...]

FOLDER holds at least 300 JPEG photos. Parts: command, others, first-run, index, fast, large, detect,
precision.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image

import devoid
from devoid.models import PHOTO_MODEL, REGION_MODEL
from devoid.models.checkpoint import locate
from devoid.system import cores

THINGS = "kettle ladder violin lantern cactus tractor pillow barrel trumpet hammock statue fountain".split()  # noqa: SIM905


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median(actions: Iterable[Callable[[], object]]) -> float:
    return statistics.median(map(seconds, actions))


def run(*args: object, **environment: str) -> None:
    command = [sys.executable, *map(str, args)]
    done = subprocess.run(command, capture_output=True, env=os.environ | environment, check=False)
    assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr.decode()


def copied(photos: list[Path], scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for photo in photos:
        shutil.copy(photo, folder)
    return folder


def our_rate(photos: list[Path], scratch: Path, fast: bool = False) -> float:
    """Photos a second through `Library.update`, once the models are loaded."""
    os.environ["DEVOID_INDEX_DIR"] = tempfile.mkdtemp(dir=scratch)
    folder = copied(photos[:4], scratch)
    library = devoid.Library(folder)
    library.update(fast)
    for photo in photos[4:]:
        shutil.copy(photo, folder)
    return (len(photos) - 4) / seconds(lambda: library.update(fast))


def stock(name: str, kind: str) -> tuple:
    import transformers

    transformers.logging.set_verbosity_error()
    path = locate(name).path
    return getattr(transformers, kind).from_pretrained(path), transformers.AutoProcessor.from_pretrained(path)


def index(photos: list[Path], scratch: Path) -> None:
    import torch

    ours = our_rate(photos[:100], scratch)
    (whole, prepare), (owl, prepare_owl) = (
        stock(PHOTO_MODEL, "AutoModel"),
        stock(REGION_MODEL, "OwlViTForObjectDetection"),
    )

    @torch.inference_mode()
    def embed(paths: list[Path], batch: int) -> None:
        for start in range(0, len(paths), batch):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + batch]]
            whole.get_image_features(**prepare(images=images, return_tensors="pt"))
            grid = owl.image_embedder(prepare_owl(images=images, return_tensors="pt").pixel_values)[0]
            owl.class_predictor(grid.flatten(1, 2))
            owl.box_predictor(grid.flatten(1, 2), grid)

    embed(photos[:1], 1)
    theirs = max(16 / seconds(lambda batch=batch: embed(photos[:16], batch)) for batch in (1, 8))
    print(f"full index: {ours:.2f} photos/s; stock float32: {theirs:.2f}; {ours / theirs:.2f}x")


def fast(photos: list[Path], scratch: Path) -> None:
    import onnxruntime
    import torch
    import transformers

    ours = our_rate(photos[:300], scratch, fast=True)
    model = transformers.CLIPVisionModelWithProjection(transformers.CLIPVisionConfig(image_size=256)).eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example, axes = (torch.zeros(2, 3, 256, 256),), {"x": {0: "batch"}}
        torch.onnx.export(
            model, example, scratch / "vit.onnx", dynamo=False, input_names=["x"], dynamic_axes=axes
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    session = onnxruntime.InferenceSession(scratch / "vit.onnx", options)

    def embed(paths: list[Path]) -> None:
        for start in range(0, len(paths), 8):
            images = [Image.open(path).convert("RGB").resize((256, 256)) for path in paths[start : start + 8]]
            session.run(None, {"x": np.array(images, np.float32).transpose(0, 3, 1, 2) / 255})

    embed(photos[:8])
    theirs = 96 / seconds(lambda: embed(photos[:96]))
    print(f"--fast: {ours:.1f} photos/s; ViT-B/32 in ONNX Runtime: {theirs:.1f}; {ours / theirs:.2f}x")


def enlarged(photos: list[Path], scratch: Path) -> list[Path]:
    """12-megapixel JPEGs, with a sensor's grain so that they weigh what a camera's do."""
    folder, grain = (
        Path(tempfile.mkdtemp(dir=scratch)),
        np.random.default_rng(0).integers(0, 9, (3000, 4000, 1), "u1"),
    )
    for photo in photos:
        pixels = np.array(Image.open(photo).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR))
        Image.fromarray(np.minimum(pixels, 247) + grain).save(folder / photo.name, quality=90)
    return sorted(folder.iterdir())


def large(photos: list[Path], scratch: Path) -> None:
    big = enlarged(photos[:52], scratch)
    print(f"12 MP files: {np.mean([path.stat().st_size for path in big]) / 1e6:.1f} MB each")
    for quick in (False, True):
        small, ours = our_rate(photos[:52], scratch, quick), our_rate(big, scratch, quick)
        print(f"12 MP{', --fast' * quick}: {ours:.2f} photos/s; originals: {small:.2f}; {ours / small:.2f}x")


def command(photos: list[Path], scratch: Path) -> None:
    folder = photos[0].parent
    run("-m", "devoid", "search", "a man without a hat", folder)
    torch = median(lambda: run("-c", "import torch") for _ in range(5))
    for form in ("a {} with no {}", "a {}, no {}"):
        queries = [form.format(*pair) for pair in zip(THINGS[:5], THINGS[5:], strict=False)]
        ours = median(lambda query=query: run("-m", "devoid", "search", query, folder) for query in queries)
        print(f"devoid search {form!r}: {ours:.2f} s; import torch: {torch:.2f} s; {ours / torch:.2f}x")


def first_run(photos: list[Path], scratch: Path) -> None:
    fresh = {"DEVOID_CACHE_DIR": str(scratch / "cache"), "DEVOID_INDEX_DIR": str(scratch / "first")}
    folder = copied(photos[:2], scratch)
    took = seconds(lambda: run("-m", "devoid", "search", "a man without a hat", folder, **fresh))
    print(f"first run: {took:.0f} s")


def detect(photos: list[Path], scratch: Path) -> None:
    import torch

    text, detector = "person without a hat", devoid.Detector()
    owl, prepare = stock(REGION_MODEL, "OwlViTForObjectDetection")

    @torch.inference_mode()
    def stock_pass(path: Path) -> None:
        owl(**prepare(text=[[text]], images=Image.open(path).convert("RGB"), return_tensors="pt"))

    detector.detect(photos[0], text)
    stock_pass(photos[0])
    for name, paths in (("as given", photos[:40]), ("12 MP", enlarged(photos[:5], scratch))):
        ours = [seconds(lambda path=path: detector.detect(path, text)) for path in paths]
        theirs = median(lambda path=path: stock_pass(path) for path in paths[:5])
        print(f"detect, {name}: mean {np.mean(ours):.2f} s, worst {max(ours):.2f} s; stock: {theirs:.2f} s")


def others(photos: list[Path], scratch: Path) -> None:
    import av

    folder, text = photos[0].parent, "a man with no hat rides a bike, not blurry"
    for name, query in (("a sentence", text), ("2,000 characters", f"{text}. " * 45)):
        took = median(lambda q=f"{query} {n}": devoid.parse(q) for n in range(50))
        print(f"parse {name}: {1000 * took:.2f} ms")
    library = devoid.Library(folder)
    library.update()
    library.search("a man without a hat")
    for name, things in (("search", THINGS[:6]), ("detect", THINGS[6:])):
        call = getattr(library, name)
        took = median(lambda t=f"{thing} without a label", c=call: c(t) for thing in things)
        print(f"Library.{name}, {len(photos)} photos, new words: {1000 * took:.0f} ms")
    few = copied(photos[:40], scratch)
    for args in (
        ("parse", text),
        ("detect", "person without a hat", photos[0]),
        ("detect", "person without a hat", few),
        ("filter", "no people, no text", folder),
        ("search", "a street with no cars", folder, "--refine"),
    ):
        shown = " ".join(
            f"({len(list(a.glob('*'))) or 1} photos)" if isinstance(a, Path) else a for a in args
        )
        print(f"devoid {shown}: {seconds(lambda args=args: run('-m', 'devoid', *args)):.2f} s")

    clips = Path(tempfile.mkdtemp(dir=scratch))
    with av.open(clips / "clip.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=10, width=1280, height=720)
        for photo in photos[:60]:
            frame = av.VideoFrame.from_image(Image.open(photo).convert("RGB").resize((1280, 720)))
            for _ in range(10):
                frame.pts = None
                video.mux(stream.encode(frame))
        video.mux(stream.encode())
    took = seconds(lambda: run("-m", "devoid", "index", clips, DEVOID_INDEX_DIR=str(scratch / "clips")))
    print(f"devoid index, one minute of 720p video: {took:.1f} s")


def precision(photos: list[Path], scratch: Path) -> None:
    """Scores of 60 photos for a dozen queries, against float32's, with and without newer instructions."""
    folder, texts = (
        copied(photos[:60], scratch),
        [*THINGS[:6], "man", "woman", "tree", "sign", "shoe", "window"],
    )
    program = (
        "import sys, devoid, numpy; library = devoid.Library(sys.argv[1]); library.update(); "
        "numpy.save(sys.argv[2], library.score(sys.argv[3:], prior=0.5))"
    )
    settings = {
        "float32": {"DEVOID_PRECISION": "float32"},
        "default": {},
        "AVX2": {"ONEDNN_MAX_CPU_ISA": "AVX2"},
    }
    for name, variables in settings.items():
        run("-c", program, folder, scratch / name, *texts, DEVOID_INDEX_DIR=str(scratch / name), **variables)
        ours, exact = (np.exp(np.load(scratch / f"{each}.npy")) for each in (name, "float32"))
        print(
            f"{name}: probabilities differ by {np.abs(ours - exact).mean():.3f} on average, "
            f"and {((ours > 0.5) == (exact > 0.5)).mean():.1%} fall on the same side of one half"
        )


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (command, others, first_run, index, fast, large, detect, precision)
}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or PARTS:
        before = dict(os.environ)
        with tempfile.TemporaryDirectory() as scratch_folder:
            PARTS[chosen](sorted(Path(sys.argv[1]).glob("*.jpg")), Path(scratch_folder))
        os.environ.clear()
        os.environ.update(before)
