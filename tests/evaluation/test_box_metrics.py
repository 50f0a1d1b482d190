import contextlib
import io
import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from devoid.evaluation.box_metrics import curves, detection_metrics, survivors
from devoid.evaluation.boxes import Boxes, read_benchmark

WITH, WITHOUT = 0, 1
LEFT, RIGHT, NOWHERE = (0, 0, 20, 20), (100, 0, 200, 100), (300, 300, 340, 340)


def found(*boxes):
    return Boxes.from_rows((0, text, *xyxy, score, score >= 0.5) for text, xyxy, score in boxes)


@pytest.fixture
def metrics(written):
    """One photo: a small door with a handle on the left, and a large one without on the right."""
    texts = ["door with a handle", "door without a handle"]
    data = {
        "categories": [{"id": number, "name": text} for number, text in enumerate(texts)],
        "images": [{"id": 0, "file_name": "a.jpg", "text": texts[1:], "neg_text": texts[:1]}],
        "annotations": [
            {"id": 0, "image_id": 0, "category_id": WITH, "bbox": [0, 0, 20, 20]},
            {"id": 1, "image_id": 0, "category_id": WITHOUT, "bbox": [100, 0, 100, 100]},
            {"id": 2, "image_id": 0, "category_id": WITHOUT, "bbox": [500, 0, 50, 50], "iscrowd": 1},
        ],
    }
    benchmark = read_benchmark(written("doors.json", json.dumps(data)))
    return lambda *boxes: {(r.subset, r.metric): r.score for r in detection_metrics(benchmark, found(*boxes))}


@pytest.mark.parametrize(
    ("boxes", "ap", "nms_ap", "nms_ar", "fpr"),
    [
        ([], 0, 0, 0, 0),
        ([(WITH, LEFT, 0.9), (WITHOUT, RIGHT, 0.9)], 100, 100, 100, 0),
        # Blind to the negation: each door gets both texts, and "with" always wins.
        (
            [(WITH, LEFT, 0.9), (WITH, RIGHT, 0.8), (WITHOUT, LEFT, 0.6), (WITHOUT, RIGHT, 0.7)],
            100,
            50,
            50,
            100,
        ),
        # A wrong box that loses on its object is removed, so NMS-AP exceeds AP.
        ([(WITH, LEFT, 0.9), (WITHOUT, LEFT, 0.8), (WITHOUT, RIGHT, 0.7)], 75, 100, 100, 50),
        # A box on nothing stays.
        ([(WITH, LEFT, 0.9), (WITHOUT, NOWHERE, 0.8), (WITHOUT, RIGHT, 0.7)], 75, 75, 100, 0),
        # The winner is the best score, not the best fit: at IoU 0.72 it is right at five of ten levels.
        ([(WITH, LEFT, 0.9), (WITHOUT, (100, 0, 200, 72), 0.8), (WITHOUT, RIGHT, 0.7)], 87.5, 75, 75, 0),
        # A box on an ignored object costs nothing.
        ([(WITH, LEFT, 0.9), (WITHOUT, (500, 0, 550, 50), 0.8), (WITHOUT, RIGHT, 0.7)], 100, 100, 100, 0),
    ],
)
def test_cases_worked_out_by_hand(metrics, boxes, ap, nms_ap, nms_ar, fpr):
    got = metrics(*boxes)
    assert [got["all", name] for name in ("AP", "NMS-AP", "NMS-AR", "FPR")] == pytest.approx(
        [ap, nms_ap, nms_ar, fpr]
    )


@pytest.mark.parametrize(
    ("boxes", "affirmative", "negated"),
    [
        ([], 50, 50),
        ([(WITH, LEFT, 0.02), (WITHOUT, LEFT, 0.01), (WITHOUT, RIGHT, 0.01)], 100, 100),
        ([(WITH, LEFT, 0.9), (WITH, RIGHT, 0.8), (WITHOUT, LEFT, 0.6), (WITHOUT, RIGHT, 0.7)], 100, 0),
        ([(WITH, RIGHT, 0.7), (WITHOUT, RIGHT, 0.7), (WITHOUT, LEFT, 0.1), (WITH, NOWHERE, 0.9)], 0, 50),
    ],
)
def test_pair_accuracy_compares_the_two_descriptions_on_each_true_box(metrics, boxes, affirmative, negated):
    got = metrics(*boxes)
    subsets = ("affirmative", "negated", "all")
    assert [got[subset, "pair accuracy"] for subset in subsets] == [
        affirmative,
        negated,
        (affirmative + negated) / 2,
    ]


def test_negated_descriptions_and_sizes(metrics):
    got = metrics((WITH, LEFT, 0.4), (WITHOUT, NOWHERE, 0.8), (WITHOUT, RIGHT, 0.7))
    assert (got["affirmative", "AP50"], got["negated", "AP50"]) == pytest.approx((100, 50))
    assert (got["small", "recall"], got["large", "recall"], got["any size", "recall"]) == (0, 100, 50)
    assert (got["medium", "precision"], got["large", "precision"]) == (0, 100)


def test_a_box_that_wins_one_object_survives_losing_another():
    truth = found((0, (0, 0, 100, 100), 1), (0, (50, 0, 150, 100), 1))
    boxes = found((0, (0, 0, 100, 100), 0.9), (1, (25, 0, 125, 100), 0.8), (0, (50, 0, 150, 100), 0.7))
    assert survivors(truth, boxes).tolist() == [True, True, False]


def test_an_overlap_of_exactly_one_half_is_not_suppressed():
    boxes = found((0, (0, 0, 100, 100), 0.9), (0, (0, 0, 100, 50), 0.8))
    assert survivors(boxes[np.array([0])], boxes).tolist() == [True, True]


def stock(truth, boxes, records):
    """pycocotools from end to end, with a record repeated as often as it is listed."""

    def listed(each):
        return [
            {"image_id": image, "category_id": int(each.text[i]), "bbox": each.xywh[i].tolist()}
            | {"score": each.score[i], "iscrowd": int(each.flag[i]), "area": 1}
            for image, record in enumerate(records)
            for i in np.flatnonzero(each.record == record)
        ]

    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {
            "info": {},
            "images": [{"id": image} for image in range(len(records))],
            "categories": [{"id": text} for text in range(4)],
            "annotations": [note | {"id": i} for i, note in enumerate(listed(truth), 1)],
        }
        coco.createIndex()
        judge = COCOeval(coco, coco.loadRes(listed(boxes)), "bbox")
        judge.evaluate(), judge.accumulate(), judge.summarize()
    return judge.stats[[0, 1, 8]]


@pytest.mark.parametrize("seed", range(4))
def test_every_bootstrap_round_agrees_with_pycocotools(seed):
    random = np.random.default_rng(seed)
    corner = random.uniform(0, 80, (40, 2))
    rows = np.c_[random.integers(5, size=40), random.integers(3, size=40), corner, corner + 30, np.ones(40)]
    truth = Boxes.from_rows(np.c_[rows, random.random(40) < 0.15])
    rows = rows[random.integers(40, size=900)]
    rows[:, 2:6] += random.normal(0, 3, (900, 4))
    rows[:300, :2], rows[300:400, 1], rows[:, 6] = (
        0,
        3,
        random.random(900),
    )  # past 100 boxes; a text with no truth
    boxes, weights = Boxes.from_rows(np.c_[rows, np.zeros(900)]), np.array([[1, 1, 1, 1, 1], [2, 0, 3, 0, 0]])
    ours = np.nanmean(curves(truth, boxes, 4, weights), 2).T
    for draw, values in zip(weights, ours, strict=True):
        assert values == pytest.approx(stock(truth, boxes, np.repeat(range(5), draw)))
