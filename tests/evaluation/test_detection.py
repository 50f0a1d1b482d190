import json
from types import SimpleNamespace

import numpy as np
import pytest

from devoid.detection import Detections
from devoid.evaluation.box_metrics import detection_metrics
from devoid.evaluation.boxes import read_benchmark, read_predictions, write_predictions
from devoid.evaluation.detection import predict

TEXTS = ["open door", "door that is not open", "door with a bell", "tall door without any bell beside it"]


def dataset(**asked):
    files = {7: "a.jpg", 8: "b.jpg", 9: "a.jpg"}
    return json.dumps(
        {
            "categories": [{"id": number, "name": text} for number, text in enumerate(TEXTS, 1)],
            "images": [
                {"id": key, "file_name": name, "width": 200, "height": 100} | asked.get(f"_{key}", {})
                for key, name in files.items()
            ],
            "annotations": [
                {"image_id": image, "category_id": text, "bbox": [20, 20, 40, 40]}
                for image, text in [(7, 1), (8, 2), (9, 4)]
            ],
        }
    )


@pytest.fixture
def benchmark(written):
    first, second = {"text": TEXTS[:1], "neg_text": TEXTS[1:2]}, {"text": TEXTS[3:], "neg_text": ["a gate"]}
    return read_benchmark(written("doors.json", dataset(_7=first, _8=first, _9=second)))


@pytest.fixture
def detector():
    """Boxes the same place for every text, in a photo half the labelled size."""

    def detect(file, queries, threshold):
        self.calls.append((file.name, len(queries), threshold))
        numbers = np.arange(len(queries))
        xyxy, reasons = np.tile([10.0, 10, 30, 30], (len(queries), 1)), ({},) * len(queries)
        return Detections(xyxy, 1 / (2 + numbers), numbers, reasons, size=(100, 50), accepted=numbers == 0)

    return (self := SimpleNamespace(method="plain", detect=detect, calls=[]))


def test_one_pass_for_each_file_and_each_record_gets_its_own_texts(benchmark, detector):
    found = predict(benchmark, detector)
    assert detector.calls == [("a.jpg", 4, 0), ("b.jpg", 2, 0)]
    assert sorted(zip(found.record, found.text, strict=True)) == [
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
        (2, 3),
        (2, 4),
    ]
    assert (found.xyxy == [20, 20, 60, 60]).all()


def test_saved_boxes_score_the_same(benchmark, detector, tmp_path):
    found = predict(benchmark, detector)
    write_predictions(file := tmp_path / "boxes.json", benchmark, found)
    first = {"image_id": 7, "category_id": 1, "bbox": [20, 20, 40, 40], "score": 0.5, "accepted": True}
    assert json.loads(file.read_text())[0] == first
    loaded, part = read_predictions(file, benchmark), benchmark.first(1)
    assert detection_metrics(benchmark, loaded) == detection_metrics(benchmark, found)
    assert list(part.records) == ["7", "9"]
    assert detection_metrics(part, loaded.within(benchmark, part)) == detection_metrics(
        part, predict(part, detector)
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 1}, "box 0: its image_id, 1, is not in"),
        ({"bbox": [1, 2, -3, 4]}, "box 0: its bbox or score"),
        ({"category_id": 77}, "none of its category ids"),
    ],
)
def test_predictions_for_other_files_are_refused(benchmark, written, change, cause):
    box = {"image_id": 7, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 1} | change
    with pytest.raises(ValueError, match=cause):
        read_predictions(written("boxes.json", json.dumps([box])), benchmark)


def test_d3_is_asked_by_group_or_in_full_and_split_by_length_and_absence(written, detector):
    file = written("d3.json", dataset())
    groups = {"1": {"img_id": [7, 8], "inner_sent_id": [1, 2]}, "2": {"img_id": [9], "inner_sent_id": [3, 4]}}
    intra = read_benchmark(file, groups=written("groups.json", json.dumps(groups)))
    assert intra.asked == ((0, 1), (0, 1), (2, 3))
    swapped = written("swapped.json", json.dumps([{"img_id": [7, 8, 9], "inner_sent_id": [1]}]))
    assert (intra.unasked, read_benchmark(file, groups=swapped).unasked) == (0, 2)
    assert read_benchmark(file).asked == ((0, 1, 2, 3),) * 3
    results = detection_metrics(intra, predict(intra, detector), negated={TEXTS[3]})
    counts = {result.subset: result.count for result in results if result.metric == "AP"}
    assert counts == {
        "all": 3,
        "affirmative": 2,
        "negated": 1,
        "1-3 words": 1,
        "4-6 words": 1,
        "7-9 words": 1,
    }
