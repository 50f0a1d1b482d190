"""`Verifier`: a second look at each box by a vision-language model."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from devoid.media import Photo
from devoid.models.answerers import open_answerer
from devoid.query import And, Concept, Condition, Span, Subject, indefinite, leaves
from devoid.scoring import Evidence, Scorer
from devoid.scoring.claims import conditions_of
from devoid.scoring.geometry import widened
from devoid.system import in_parallel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MODES = ("crop", "coordinates")
MARGIN = 0.1  # of a box's size, on each side of its crop
WIDE_MARGIN = 0.5  # for conditions that are about the box's surroundings
WORTH_ASKING = 0.3  # a subject's probability


class Verifier:
    """Asks a local model, or the one at `url`, affirmative questions about boxes.

    `crop` shows each box on its own. `coordinates` shows the whole photo once, and names the boxes by
    their corners. `key_env` names the environment variable that holds the endpoint's key.
    """

    def __init__(
        self,
        model: str | os.PathLike | None = None,
        url: str | None = None,
        key_env: str | None = None,
        mode: str = "crop",
        reasoning_effort: str | None = None,
    ) -> None:
        if mode not in MODES:
            raise ValueError(f"the verifier's mode is {mode!r}; choose {' or '.join(MODES)}")
        self.mode, self.answerer = mode, open_answerer(model, url, key_env, reasoning_effort)
        self._arguments = model, url, key_env, mode, reasoning_effort

    def __reduce__(self) -> tuple[type[Verifier], tuple]:
        return Verifier, self._arguments

    def model_with(self, key: str) -> Any:
        """The local network, if it has these weights."""
        from devoid.models.local_answerer import LocalAnswerer

        local = self.answerer
        return local.model if isinstance(local, LocalAnswerer) and local.checkpoint.key == key else None

    @property
    def notice(self) -> str | None:
        """One line that says where photos will go, or None for a local model."""
        return self.answerer.notice

    def verified(
        self, photo: Photo, scorers: Sequence[Scorer], evidence: Sequence[Evidence]
    ) -> list[dict[str, np.ndarray]]:
        """For each scorer, the logits (1, regions) to add, by phrase. No answer adds nothing.

        Descriptions of one noun share their boxes, so each box is looked at once for them all.
        """
        groups = defaultdict(list)
        for number, (scorer, own) in enumerate(zip(scorers, evidence, strict=True)):
            assert own.regions
            for some, regions in scorer.worth_a_look(own, WORTH_ASKING).items():
                conditions = [has.node for has, _ in conditions_of(some)]
                boxes = own.regions.boxes[0, regions]
                groups[some.thing.name, bool(conditions), boxes.tobytes()].append(
                    (number, regions, boxes, conditions)
                )
        added: list[dict[str, np.ndarray]] = [{} for _ in scorers]
        for (noun, _, _), members in groups.items():
            asked = {condition.phrase: condition for *_, conditions in members for condition in conditions}
            subject = Subject(noun, Concept(noun, Span(0, 0)), And(tuple(asked.values())), bound=True)
            for condition, answers in self.judge(photo, photo.in_pixels(members[0][2]), subject).items():
                for number, regions, _, _ in members:
                    # A box that was too faint to ask about must not overtake one that was turned down.
                    unasked = 0 if condition else np.nan_to_num(answers).min(initial=0)
                    logits = np.full(evidence[number].regions.shift.shape, unasked, np.float32)  # type: ignore[union-attr]
                    logits[0, regions] = np.nan_to_num(answers)
                    added[number][condition.phrase if condition else noun] = logits
        return added

    def judge(self, photo: Photo, xyxy: ArrayLike, subject: Subject) -> dict[Condition | None, np.ndarray]:
        """Each condition's logit for each box, NaN without an answer. A bare noun's are under None."""
        conditions = list(dict.fromkeys(c for c, _ in leaves(subject.conditions) if isinstance(c, Condition)))
        if not conditions:
            return {None: self._ask(photo, xyxy, [f"Is this {indefinite(subject.noun)}?"], MARGIN)[0]}
        logits: dict[Condition | None, np.ndarray] = {}
        for margin in (MARGIN, WIDE_MARGIN) if self.mode == "crop" else (None,):
            if group := [c for c in conditions if margin in (None, _margin(c))]:
                questions = [_question(subject.noun, condition) for condition in group]
                logits.update(zip(group, self._ask(photo, xyxy, questions, margin or 0), strict=True))
        return logits

    def judge_text(self, photo: Photo, xyxy: ArrayLike, text: str) -> np.ndarray:
        """The logit that each box fits a description as typed, negation included."""
        return self._ask(photo, xyxy, [text_question(text)], MARGIN)[0]

    def _ask(self, photo: Photo, xyxy: ArrayLike, questions: Sequence[str], margin: float) -> np.ndarray:
        """Logits, (questions, boxes)."""
        boxes = np.asarray(xyxy, float).reshape(-1, 4)
        if not len(boxes):
            return np.empty((len(questions), 0), np.float32)
        if self.mode == "crop":
            crops = (photo.crop(widened(box, margin)) for box in boxes)
            rows = in_parallel(
                lambda crop: self.answerer.logits(crop, questions), crops, self.answerer.workers
            )
            return np.array(list(rows), np.float32).T
        percents = np.round(100 * boxes / ([photo.width, photo.height] * 2)).clip(0, 100)
        places = [
            f"Look only at the box from {x0:g}% to {x1:g}% across and {y0:g}% to {y1:g}% down."
            for x0, y0, x1, y1 in percents
        ]
        asked = [f"{place} {each}" for each in questions for place in places]
        return self.answerer.logits(photo, asked, together=True).reshape(len(questions), -1)


def text_question(text: str) -> str:
    return f'Does this fit the description "{text.strip()}"?'


def question(noun: str, predicate: str) -> str:
    """The affirmative question, such as "Is the man wearing a hat?" or "Does the door have a handle?"."""
    if predicate.startswith("with "):
        return f"Does the {noun} have {predicate.removeprefix('with ')}?"
    return f"Is the {noun} {predicate}?"


def _question(noun: str, condition: Condition) -> str:
    if condition.kind == "state":
        return question(noun, condition.target)
    if condition.phrase.startswith(f"{noun} "):
        return question(noun, condition.phrase.removeprefix(f"{noun} "))
    return f"Is this {indefinite(condition.phrase)}?"


def _margin(condition: Condition) -> float:
    return WIDE_MARGIN if condition.kind in ("on", "relation") else MARGIN
