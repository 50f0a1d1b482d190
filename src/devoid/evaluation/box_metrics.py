"""Detection metrics, as pure functions of true and predicted boxes. pycocotools does the matching."""

import contextlib
import io
from collections.abc import Collection, Iterator
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from devoid.evaluation.boxes import Benchmark, Boxes
from devoid.evaluation.methods import read
from devoid.evaluation.results import Result, mean, resampled
from devoid.system import require

OVERLAP = 0.5
MOST_BOXES = 100  # of one description in one record
SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}  # COCO's, in pixels
LENGTHS = {"1-3 words": (1, 3), "4-6 words": (4, 6), "7-9 words": (7, 9), "10+ words": (10, np.inf)}
_RECALLS = np.linspace(0, 1, 101)
_LEVELS, _ROUNDS = 10, 200
_IGNORED, _FALSE = -2, -1


class Curves(NamedTuple):
    """Each is (bootstrap rounds, texts), and NaN for a text that has no true box."""

    ap: np.ndarray
    ap50: np.ndarray
    ar: np.ndarray


def _groups(keys: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts[1:]), strict=False))


def _overlaps(first: Boxes, second: Boxes) -> np.ndarray:
    if not len(first) or not len(second):
        return np.zeros((len(first), len(second)), bool)
    return require("pycocotools.mask", "eval").iou(first.xywh, second.xywh, [0] * len(second)) > OVERLAP


def _by_record(truth: Boxes, found: Boxes) -> Iterator[tuple[int, Boxes, np.ndarray]]:
    rows = _groups(found.record)
    for record, own in _groups(truth.record).items():
        yield record, truth[own], rows.get(record, own[:0])


def survivors(truth: Boxes, found: Boxes) -> np.ndarray:
    """OVDEval's suppression: of the boxes on a true object, whatever their texts, only the best one stays."""
    kept = np.ones(len(found), bool)
    for _, objects, rows in _by_record(truth, found):
        # Of equal scores the later box wins, as upstream's usually does.
        rows = rows[np.argsort(found.score[rows], kind="stable")[::-1]]
        if (on := _overlaps(found[rows], objects)).any():
            kept[rows[on.any(1)]] = False
            kept[rows[on.argmax(0)[on.any(0)]]] = True
    return kept


def _pairs(boxes: Boxes) -> np.ndarray:
    return boxes.record << 32 | boxes.text


def _ranked(found: Boxes) -> Boxes:
    """Each record's best boxes for each text, in COCO's order: by score, then by record."""
    found = found[np.lexsort((-found.score, _pairs(found)))]
    pairs = _pairs(found)
    found = found[np.arange(len(found)) - pairs.searchsorted(pairs) < MOST_BOXES]
    return found[np.argsort(-found.score, kind="stable")]


def matches(truth: Boxes, found: Boxes) -> np.ndarray:
    """(10 IoU levels, found): the true box that each one hits, -1 for none, or -2 for an ignored one."""

    def coco(boxes: Boxes, rows: np.ndarray, crowd: bool) -> Any:
        # Each pair of record and text is one image, so the many pairs with no true box cost nothing.
        part, index = boxes[rows], require("pycocotools.coco", "eval").COCO()
        columns = rows, _pairs(part), part.xywh, part.score, part.flag & crowd
        notes = [
            {"id": row + 1, "image_id": pair, "category_id": 0, "bbox": box, "area": 1, "score": score}
            | {"iscrowd": flag}
            for row, pair, box, score, flag in zip(*(column.tolist() for column in columns), strict=True)
        ]
        images = [{"id": pair} for pair in np.unique(_pairs(truth)).tolist()]
        index.dataset = {"images": images, "categories": [{"id": 0}], "annotations": notes}
        index.createIndex()
        return index

    hits = np.full((_LEVELS, len(found)), _FALSE, np.int32)
    with contextlib.redirect_stdout(io.StringIO()):
        judge = require("pycocotools.cocoeval", "eval").COCOeval(
            coco(truth, np.arange(len(truth)), True),
            coco(found, np.flatnonzero(np.isin(_pairs(found), _pairs(truth))), False),
            "bbox",
        )
        judge.params.areaRng = [[0, np.inf]]
        judge.evaluate()
    for image in judge.evalImgs:
        rows = np.array(image["dtIds"], int) - 1
        hits[:, rows] = np.where(image["dtIgnore"], _IGNORED, image["dtMatches"] - 1)
    return hits


def curves(truth: Boxes, found: Boxes, texts: int, weights: np.ndarray) -> Curves:
    """COCO's AP and AR for each text, once for each row of `weights`, which counts every record."""
    found = _ranked(found)
    hits, boxes = matches(truth, found), _groups(found.text)
    precision, recall = np.full((2, _LEVELS, len(weights), texts), np.nan)
    real = truth[~truth.flag]
    for text, own in _groups(real.text).items():
        total = weights[:, real.record[own]].sum(1, dtype=float)
        rows = boxes.get(text, own[:0])
        # Only the boxes that hit something can raise recall; the rest just count as false before them.
        touching, records = (hits[:, rows] != _FALSE).any(0), found.record[rows]
        false = np.array([np.cumsum(draw[records] * ~touching, dtype=float)[touching] for draw in weights])
        counts = weights[:, records[touching]].astype(float)
        for level, hit in enumerate(hits[:, rows[touching]]):
            right = np.cumsum(counts * (hit >= 0), 1)
            seen = false + np.cumsum(counts * (hit != _IGNORED), 1)
            best = np.maximum.accumulate((right / seen.clip(min=1))[:, ::-1], 1)[:, ::-1]
            points = np.diff(_RECALLS.searchsorted(right / total.clip(min=1)[:, None], "right"), prepend=0)
            precision[level, total > 0, text] = ((points * best).sum(1) / len(_RECALLS))[total > 0]
            recall[level, total > 0, text] = (counts @ (hit >= 0))[total > 0] / total[total > 0]
    return Curves(precision.mean(0), precision[0], recall.mean(0))


def detection_metrics(
    benchmark: Benchmark, found: Boxes, method: str = "", negated: Collection[str] | None = None
) -> list[Result]:
    """AP, AR, their NMS forms, the false-positive rate and pair accuracy, then precision and recall by size.

    `negated` names the descriptions that involve absence. By default the parser decides.
    """
    truth, texts = benchmark.truth, benchmark.texts
    if truth.flag.all():
        raise ValueError("the annotations hold no true box to find; name other labels, or more photos")
    photo = np.empty(len(benchmark.records), int)
    for number, records in enumerate(benchmark.files.values()):
        photo[records] = number
    weights = np.array([draw[photo] for draw in resampled(photo.max() + 1, _ROUNDS)], np.uint8)
    plain, suppressed = (
        curves(truth, f, len(texts), weights) for f in (found, found[survivors(truth, found)])
    )
    absence = np.array([bool(read(t).unwanted) if negated is None else t in negated for t in texts])
    subsets = {"all": np.ones(len(texts), bool), "affirmative": ~absence, "negated": absence}
    words = np.array([len(text.split(" ")) for text in texts])
    if not any(record.phrases for record in benchmark.records.values()) and words.max() > 3:  # as in D³
        subsets |= {name: (least <= words) & (words <= most) for name, (least, most) in LENGTHS.items()}
    metrics = {
        "NMS-AP": suppressed.ap,
        "NMS-AR": suppressed.ar,
        "AP": plain.ap,
        "AP50": plain.ap50,
        "AR": plain.ar,
        "pair accuracy": pair_accuracy(benchmark, truth, found, weights),
    }
    accepted = _ranked(found[found.flag])
    record, text, fooled = _wrong_descriptions(benchmark, truth, accepted).T
    results = []
    for subset, chosen in subsets.items():
        for metric, values in metrics.items():
            if count := int((~np.isnan(values[0, chosen])).sum()):
                rounds = np.ma.masked_invalid(values[:, chosen]).mean(1).filled(np.nan)
                results.append(Result.from_rounds(method, subset, metric, rounds, count))
        if (rows := chosen[text]).any():
            results.append(mean(method, subset, "FPR", fooled[rows], photo[record[rows]]))
    return results + _by_size(method, truth, accepted, photo)


def pair_accuracy(benchmark: Benchmark, truth: Boxes, found: Boxes, weights: np.ndarray) -> np.ndarray:
    """(bootstrap rounds, texts): the share of a text's true boxes on which it outscores its opposite.

    Only records that name one text and its opposite count. A tie is a half, also where neither has a box.
    """
    wins, totals = np.zeros((2, len(weights), len(benchmark.texts)))
    records = list(benchmark.records.values())
    numbers = {text: number for number, text in enumerate(benchmark.texts)}
    for record, objects, rows in _by_record(truth[~truth.flag], found):
        pair = {numbers[phrase.text] for phrase in records[record].phrases}
        if len(pair) != 2:
            continue
        scores = np.where(_overlaps(objects, found[rows]), found.score[rows], -np.inf)
        best = {text: scores[:, found.text[rows] == text].max(1, initial=-np.inf) for text in pair}
        for text, opposite in permutations(best):
            own = objects.text == text
            won = (best[text] > best[opposite]) + (best[text] == best[opposite]) / 2
            wins[:, text] += weights[:, record] * won[own].sum()
            totals[:, text] += weights[:, record].astype(float) * own.sum()
    return wins / np.where(totals > 0, totals, np.nan)


def _wrong_descriptions(benchmark: Benchmark, truth: Boxes, accepted: Boxes) -> np.ndarray:
    """(record, text, whether it got a box) for each true object and each asked text that does not fit it."""
    pairs = [np.empty((0, 3), np.int32)]
    for record, objects, rows in _by_record(truth, accepted):
        asked, same = np.array(benchmark.asked[record]), _overlaps(objects, objects)
        # An object that fits several descriptions is listed once for each.
        once = ~objects.flag & ~np.tril(same & ~objects.flag, -1).any(1)
        fits = same @ (objects.text[:, None] == asked)
        boxed = _overlaps(objects, accepted[rows]) @ (accepted.text[rows, None] == asked)
        thing, text = np.nonzero(~fits & once[:, None])
        pairs.append(
            np.stack([np.full(len(text), record), asked[text], boxed[thing, text]], 1, dtype=np.int32)
        )
    return np.concatenate(pairs)


def _by_size(method: str, truth: Boxes, accepted: Boxes, photo: np.ndarray) -> list[Result]:
    """A right box has the size of its object, and a wrong one its own."""
    hit, areas = matches(truth, accepted)[0], truth.xywh[:, 2:].prod(1)
    own = np.where(hit >= 0, areas[hit.clip(min=0)], accepted.xywh[:, 2:].prod(1))
    sides = {
        "recall": (np.isin(np.arange(len(truth)), hit), areas, ~truth.flag, truth.record),
        "precision": (hit >= 0, own, hit != _IGNORED, accepted.record),
    }
    return [
        mean(method, size, metric, right[rows], photo[records[rows]])
        for size, (least, most) in ({"any size": (0, np.inf)} | SIZES).items()
        for metric, (right, area, counted, records) in sides.items()
        if (rows := counted & (least <= area) & (area < most)).any()
    ]
