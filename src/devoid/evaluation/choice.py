"""Choose the true caption of a photo: NegBench's multiple choice, and tests with two captions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from devoid.evaluation.methods import CHOICE_PRIOR, Methods, columns, in_top, paired, scorers
from devoid.evaluation.results import Result, mean
from devoid.evaluation.tables import find_files, read_table
from devoid.library import Library
from devoid.library.indexing import Progress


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
    return questions


def option_scores(
    library: Library, questions: Sequence[Question], methods: Methods, progress: Progress | None = None
) -> dict[str, np.ndarray]:
    """For each method, (questions, options). The scorer sees each text alone, in alphabetical order."""
    asked = sorted(
        (text, q, o) for q, each in enumerate(questions) for o, text in enumerate(each.options) if text
    )
    texts, rows, slots = map(list, zip(*asked, strict=True))
    places = columns(library, (question.file for question in questions))[rows]
    scores = {}
    for name, scorer in scorers(library, methods, CHOICE_PRIOR).items():
        scores[name] = np.full((len(questions), max(slots) + 1), -np.inf)
        scores[name][rows, slots] = paired(library, scorer, texts, places, progress)
    return scores


def accuracy(method: str, questions: Sequence[Question], scores: np.ndarray) -> list[Result]:
    """Over all questions and by kind. Options that tie for the best score share the credit."""
    credit = np.array([in_top(row, 1)[q.answer] for q, row in zip(questions, scores, strict=True)])
    files, kinds = np.array([str(q.file) for q in questions]), np.array([q.kind for q in questions])
    subsets = {"all": np.ones(len(kinds), bool)} | {k: kinds == k for k in sorted(set(kinds.tolist()) - {""})}
    return [mean(method, name, "accuracy", credit[rows], files[rows]) for name, rows in subsets.items()]


def multiple_choice(
    library: Library,
    questions: Sequence[Question],
    methods: Methods = ("logic",),
    progress: Progress | None = None,
) -> list[Result]:
    scores = option_scores(library, questions, methods, progress)
    return [result for method in scores for result in accuracy(method, questions, scores[method])]
