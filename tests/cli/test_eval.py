"""Every benchmark from its command, with the real models on the samples."""

import json
import shutil

import av
import pytest
from click.testing import CliRunner
from PIL import Image

from devoid.cli import eval_choice, eval_options
from devoid.cli.eval import command
from devoid.detection import Detector

THINGS = {"chelsea.png": "cat", "coffee.png": "cup", "rocket.jpg": "rocket"}
OTHERS = dict(zip(THINGS, ["cup", "rocket", "cat"], strict=True))
CAT = [0, 0, 440, 300]


@pytest.fixture
def evaluate(open_library, library, monkeypatch):
    """Runs in this process, so that the models load once. Gives each score by method, subset and metric."""
    for module in (eval_options, eval_choice):
        monkeypatch.setattr(module, "Library", lambda folder, *_: open_library(folder))
    monkeypatch.setattr("devoid.evaluation.embeddings.ModelPair", lambda _: library.models)

    def evaluate_(*args, as_json=True):
        result = CliRunner().invoke(command, [*map(str, args), *["--json"] * as_json], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        return {(row["method"], row["subset"], row["metric"]): row["score"] for row in rows}

    return evaluate_


def table(path, header, rows):
    path.write_text("\n".join([header, *rows]))
    return path


def questions(path, names=THINGS):
    rows = [
        f"data/{name},0,There is no {OTHERS[own]}.,There is no {THINGS[own]}.,A {OTHERS[own]}.,negative"
        for name, own in zip(names, THINGS, strict=True)
    ]
    return table(
        path, "image_path,correct_answer,caption_0,caption_1,caption_2,correct_answer_template", rows
    )


def test_choice(evaluate, samples, tmp_path):
    got = evaluate("choice", questions(tmp_path / "q.csv"), samples, "--method", "plain", "--method", "logic")
    assert (got["plain", "all", "accuracy"], got["logic", "negative", "accuracy"]) == (0, 100)
    assert got["logic", "all", "confidence"] > 50 > got["plain", "all", "confidence"]


def test_sweep_and_anchors_agree_with_the_methods(evaluate, library, samples, tmp_path):
    file, strength = questions(tmp_path / "q.csv"), library.models.calibration(False).choice_strength
    correct = evaluate("choice", file, samples, "--method", "correct")["correct", "all", "accuracy"]
    got = evaluate(
        "sweep", file, samples, "--strength", 0, "--strength", strength, "--figure", tmp_path / "s.svg"
    )
    assert got["equation 1", "λ 0", "accuracy"] == got["equation 2, no anchor", "λ 0", "accuracy"] == 0
    assert got["equation 2", f"λ {strength:g}", "accuracy"] == correct > 0
    assert "<svg" in (tmp_path / "s.svg").read_text()
    got = {
        subset: score for (_, subset, _), score in evaluate("anchors", file, samples, "--word", "red").items()
    }
    assert got["(mean of the four)"] == correct
    assert {"neutral", "red", "(mean of the options)"} < set(got)


def test_clips_pool_their_frames(evaluate, samples, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    for name, thing in THINGS.items():
        with av.open(clips / f"{thing}.mp4", "w") as video:
            stream = video.add_stream("mpeg4", rate=1, width=320, height=240)
            frame = av.VideoFrame.from_image(Image.open(samples / name).convert("RGB").resize((320, 240)))
            for each in (frame, None):
                video.mux(stream.encode(each))
    rows = [f"{thing},\"['a {thing}, with no dancing']\",data/video/{thing}.mp4" for thing in THINGS.values()]
    got = evaluate(
        "retrieval", table(tmp_path / "r.csv", "image_id,captions,filepath", rows), clips, "--method", "plain"
    )
    assert got["plain", "r", "R@1"] == 100


def test_retrieval_and_exclusion(evaluate, samples, tmp_path):
    rows = [f"{name},['{thing}'],\"['a {thing}', 'a {OTHERS[name]}']\"" for name, thing in THINGS.items()]
    file = table(tmp_path / "r.csv", "filepath,positive_objects,captions", rows)
    assert evaluate("retrieval", file, samples)["logic", "r", "R@1"] == 50
    assert evaluate("retrieval", file, samples, "--first-caption")["logic", "r", "R@1"] == 100
    asked = table(tmp_path / "q.csv", "query,wanted,unwanted", ["a cup without a cat,cup,cat"])
    assert evaluate("exclusion", file, samples, "--queries", asked)["logic", "all", "mAP"] == 100


def test_pairs_and_flips(evaluate, samples, tmp_path):
    rows = ["chelsea.png,There is a cat.,There is no cat.", "coffee.png,There is no cat.,There is a cat."]
    file = table(tmp_path / "p.csv", "image,caption,foil", rows)
    assert evaluate("pairs", file, samples)["logic", "all", "accuracy"] == 100
    assert evaluate("flips", file, samples)["logic", "negated", "accuracy"] == 100


def test_flips_on_regions(evaluate, samples, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    both = Image.new("RGB", (900, 300))
    for left, name in ((0, "chelsea.png"), (450, "coffee.png")):
        both.paste(Image.open(samples / name).resize((450, 300)), (left, 0))
    both.save(folder / "both.png")
    rows = ["both.png,There is a cat.,0,0,450,300", "both.png,There is no cat.,450,0,900,300"]
    file = table(tmp_path / "f.csv", "image,caption,xmin,ymin,xmax,ymax", rows)
    assert evaluate("flips", file, folder)["logic", "all", "accuracy"] == 100


def test_the_adapter_reaches_a_plain_detector(evaluate, samples, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("devoid.cli.detecting.Detector", lambda *args: made.append(args) or Detector(args[0]))
    file = table(tmp_path / "p.csv", "image,caption,foil", ["chelsea.png,a cat,a rocket"])
    assert (
        evaluate("pairs", file, samples, "--adapter", tmp_path)["detector, plain+adapter", "all", "accuracy"]
        == 100
    )
    assert made[0][:4] == ("plain", None, None, str(tmp_path))


def test_classify(evaluate, samples, tmp_path):
    for name, thing in THINGS.items():
        (tmp_path / "classes" / thing).mkdir(parents=True)
        shutil.copy(samples / name, tmp_path / "classes" / thing)
    got = evaluate("classify", tmp_path / "classes", "--figure", tmp_path / "confusion.png")
    assert list(got.values()) == [100, 0]
    assert Image.open(tmp_path / "confusion.png").width > 500


def test_detection(evaluate, samples, tmp_path):
    data = {
        "categories": [{"id": 0, "name": "cat without a hat"}, {"id": 1, "name": "cat with a hat"}],
        "images": [
            {
                "id": 0,
                "file_name": "chelsea.png",
                "text": ["cat without a hat"],
                "neg_text": ["cat with a hat"],
            }
        ],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 0, "bbox": CAT}],
    }
    (file := tmp_path / "cats.json").write_text(json.dumps(data))
    got = evaluate("detection", file, samples, "--from-index", "--save", tmp_path / "boxes.json")
    assert got["logic, index", "negated", "AP50"] == 100
    assert list(evaluate("detection", file, "--load", tmp_path / "boxes.json").values()) == list(got.values())
    with pytest.raises(FileExistsError):
        evaluate("detection", file, samples, "--save", file)
    assert evaluate("detection", file, samples)["logic", "negated", "AP50"] == 100


def test_arithmetic_and_pca(evaluate, tmp_path):
    got = evaluate("arithmetic", "owl", "kettle", "--figure", tmp_path / "a.png")
    without, anchored = (
        got["arithmetic", f"(X and Y) − Y{added}", "cosine with X"] for added in ("", " + a")
    )
    assert without < 30 < 60 < anchored
    evaluate("pca", "owl", "kettle", "--figure", tmp_path / "p.pdf", as_json=False)
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")


def test_the_parser_prints_a_table(run, tmp_path):
    rows = ["a desk without a lamp,desk,lamp", "a desk,,desk"]
    done = run("eval", "parser", table(tmp_path / "t.csv", "query,wanted,unwanted", rows), "--errors")
    assert done.stdout.split("\n")[1].split()[:6] == ["devoid", "t:", "exact", "reading", "2", "50.0"]
    assert done.stderr == "devoid: a desk => wanted: desk\n"


def test_a_missing_photo_is_one_line_before_any_indexing(run, samples, tmp_path, index_dir):
    done = run(
        "eval", "choice", questions(tmp_path / "q.csv", ["chelsea.png", "lost.png", "rocket.jpg"]), samples
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "1 of 3 named files" in done.stderr
    assert not list(index_dir.iterdir())
