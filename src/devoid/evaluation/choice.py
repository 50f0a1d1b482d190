"""Choose the true caption of a photo: NegBench's multiple choice, and tests with two captions."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from devoid.datasets.tables import find_files, read_table
from devoid.detection import Detector
from devoid.evaluation.detection import boxable
from devoid.evaluation.methods import CHOICE_PRIOR, Methods, Scorer, columns, paired, read, scorers
from devoid.evaluation.results import Result, mean
from devoid.library import Library
from devoid.media import Photo, read_photo
from devoid.system import Progress

COSINE_SCALE = 100  # CLIP's logit scale; SigLIP's is near it


@dataclass(frozen=True)
class Question:
    """`options[answer]` is true of the photo, or of its `box` (xyxy). An empty option is never chosen."""

    file: Path
    options: tuple[str, ...]
    answer: int = 0
    kind: str = ""
    box: tuple[float, ...] | None = None


def read_questions(path: str | os.PathLike, folder: str | os.PathLike | None) -> list[Question]:
    """A NegBench multiple-choice file, with any number of options. Without a folder, files stay as named."""
    rows = read_table(
        path, ["image_path", "correct_answer", "caption_0", "caption_1"], ["correct_answer_template"]
    )
    names = [row.text("image_path") for row in rows]
    count = sum(name.startswith("caption_") and name[8:].isdecimal() for name in rows[0].cells)
    if gap := next((f"caption_{i}" for i in range(count) if f"caption_{i}" not in rows[0]), None):
        raise ValueError(f"{path}: no column is called {gap}; number the captions from 0 without a gap")
    questions = []
    for row, file in zip(rows, find_files(names, folder, path) if folder else map(Path, names), strict=True):
        options, answer = tuple(row[f"caption_{i}"] for i in range(count)), row.integer("correct_answer")
        if not 0 <= answer < count:
            raise row.error(f"correct_answer is {answer}; write a caption's number, 0 to {count - 1}")
        if sum(map(bool, options)) < 2:
            raise row.error("it has fewer than two captions; fill them in or delete the row")
        questions.append(Question(file, options, answer, row["correct_answer_template"].lower()))
    if not any(question.options[question.answer] for question in questions):
        raise ValueError(f"{path}: every correct caption is empty; fill them in")
    return questions


def asked(questions: Sequence[Question]) -> tuple[list[str], list[int], list[int]]:
    """Each option's text, question and slot. Alphabetical order hides the slots from a scorer."""
    options = ((text, q, slot) for q, each in enumerate(questions) for slot, text in enumerate(each.options))
    texts, rows, slots = zip(*sorted(option for option in options if option[0]), strict=True)
    return list(texts), list(rows), list(slots)


def _unscored(questions: Sequence[Question]) -> np.ndarray:
    return np.full((len(questions), max(len(question.options) for question in questions)), -np.inf)


def by_question(questions: Sequence[Question], scores: np.ndarray) -> np.ndarray:
    """(questions, options), from scores in the order of `asked`."""
    table, (_, rows, slots) = _unscored(questions), asked(questions)
    table[rows, slots] = scores
    return table


def accuracy(
    method: str, questions: Sequence[Question], scores: np.ndarray, scale: float | None = None
) -> list[Result]:
    """Over all questions and by kind. Options that tie for the best score share the credit.

    With a `scale`, also the true option's mean confidence: its share of softmax(scale × scores).
    """
    true = np.arange(len(questions)), [question.answer for question in questions]
    best = scores == scores.max(1, keepdims=True)
    metrics = {"accuracy": best[true] / best.sum(1)}
    if scale:
        weights = np.exp(scale * (scores - scores.max(1, keepdims=True)))
        metrics["confidence"] = weights[true] / weights.sum(1)
    files, kinds = np.array([str(q.file) for q in questions]), np.array([q.kind for q in questions])
    subsets = {"all": np.ones(len(kinds), bool)} | {k: kinds == k for k in sorted(set(kinds.tolist()) - {""})}
    return [
        mean(method, subset, metric, values[rows], files[rows])
        for subset, rows in subsets.items()
        for metric, values in metrics.items()
    ]


def scorers_for_choosing(library: Library, methods: Methods) -> Mapping[str, Scorer]:
    return scorers(library, methods, CHOICE_PRIOR)


def multiple_choice(
    library: Library,
    questions: Sequence[Question],
    methods: Methods = ("logic",),
    progress: Progress | None = None,
) -> list[Result]:
    """Score each option on its own from the index. For questions about regions, see `cropped`."""
    if any(question.box for question in questions):
        raise ValueError("the index holds whole photos; ask about regions through `cropped`")
    texts, rows, _ = asked(questions)
    places, results = columns(library, (question.file for question in questions))[rows], []
    for method, scorer in scorers_for_choosing(library, methods).items():
        scores = by_question(questions, paired(library, scorer, texts, places, progress))
        results += accuracy(method, questions, scores, 1 if method == "logic" else COSINE_SCALE)
    return results


def choice_by_detector(
    detector: Detector, questions: Sequence[Question], method: str = "", progress: Progress | None = None
) -> list[Result]:
    """An option scores as its most confident box, which for a plain detector is its highest logit."""
    scores = _unscored(questions)
    for photo, rows in _pictures(questions, progress):
        texts = sorted({text for row in rows for text in questions[row].options if text})
        best = dict.fromkeys(texts, 0.0)
        if usable := [text for text in texts if boxable(read(text), detector.method)]:
            found = detector.detect(photo, [read(text) for text in usable], threshold=0.0)
            best |= {
                text: found.confidence[found.class_id == i].max(initial=0) for i, text in enumerate(usable)
            }
        for row in rows:
            options = questions[row].options
            scores[row, : len(options)] = [best.get(text, -np.inf) for text in options]
    return accuracy(method or detector.method, questions, scores)


@contextmanager
def cropped(
    questions: Sequence[Question], model: str | None = None, detector: str | None = None
) -> Iterator[tuple[Library, list[Question]]]:
    """A library of the questions' regions, to be updated, and the questions about it. Both are temporary."""
    with TemporaryDirectory(prefix="devoid-") as scratch:
        folder, moved = Path(scratch, "regions"), list(questions)
        folder.mkdir()
        for number, (photo, rows) in enumerate(_pictures(questions)):
            photo.image().save(file := folder / f"{number}.png", compress_level=1)
            for row in rows:
                moved[row] = replace(questions[row], file=file, box=None)
        library = Library(folder, model, detector)
        library.store.path = Path(scratch, "index.sqlite")  # the user's index has no use for crops
        yield library, moved


def _pictures(
    questions: Sequence[Question], progress: Progress | None = None
) -> Iterator[tuple[Photo, list[int]]]:
    """Each photo or region once, with the questions about it."""
    files: dict[Path, dict[tuple[float, ...] | None, list[int]]] = {}
    for row, question in enumerate(questions):
        files.setdefault(question.file, {}).setdefault(question.box, []).append(row)
    for done, (file, regions) in enumerate(files.items(), 1):
        photo = read_photo(file)
        for box, rows in regions.items():
            if box and (box[0] >= photo.width or box[1] >= photo.height or min(box[2:]) <= 0):
                raise ValueError(f"{file}: the region {list(box)} lies outside the photo; correct it")
            yield photo.crop(box) if box else photo, rows
        if progress:
            progress(done, len(files))
