"""Logic for whole photos and clips: each concept's log-odds, combined as the query says."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from devoid.query import And, Concept, Condition, Node, Not, Or, Subject
from devoid.scoring.calibration import Calibration
from devoid.scoring.evidence import Prompt, Responses
from devoid.scoring.instances import candidates, condition_features, condition_odds, conditions_of, satisfied
from devoid.scoring.odds import complement, either, holds, log_sigmoid, sigmoid
from devoid.scoring.presence import presence
from devoid.scoring.prompts import leaves, named, prompt_of

Odds = Mapping[Hashable, np.ndarray]
Curve = Callable[[np.ndarray, bool, bool], np.ndarray]

_CANDIDATES = 12
_SECOND_READING = -3.0  # log-weight of "some X lacks Y" beside "no Y in the photo"
_CAPTION_ROOM = 5.0  # keeps a caption's curve steep among its best matches, so that they stay in order
_LIKENESS = 25.0


class Instance(NamedTuple):
    """The key of the log-odds that some instance of a subject meets its conditions, or fails them."""

    subject: Subject
    meets: bool


def subjects(node: Node) -> Iterator[Subject]:
    if isinstance(node, Subject):
        yield node
    elif isinstance(node, Not | And | Or):
        for operand in (node.operand,) if isinstance(node, Not) else node.operands:
            yield from subjects(operand)


def needs(node: Node) -> list[Prompt | Instance]:
    """The log-odds that `rank` reads for this node."""
    keys: list[Prompt | Instance] = [prompt_of(c) for c, _ in leaves(node) if isinstance(c, Concept)]
    for subject in subjects(node):
        keys += [Instance(subject, True), Instance(subject, False)]
        keys += [Prompt("thing", c.target) for c in conditions_of(subject) if c.kind != "state"]
    return keys


def measure(
    responses: Responses, keys: list[Prompt | Instance], numbers: Calibration
) -> dict[Hashable, np.ndarray]:
    """Each key's log-odds in each photo. Over a clip's frames, the largest counts."""
    odds: dict[Hashable, np.ndarray] = {}
    for key in keys:
        if isinstance(key, Prompt):
            odds[key] = presence(responses, key, numbers)
        elif key not in odds:
            odds |= _instances(responses, key.subject, numbers)
    return odds


def _instances(responses: Responses, subject: Subject, numbers: Calibration) -> dict[Hashable, np.ndarray]:
    noun, conditions = subject.noun, conditions_of(subject)
    if responses.regions:
        found = candidates(responses, noun, numbers, _CANDIDATES)
        features = {c: condition_features(responses, found, noun, c, numbers) for c in conditions}
        odds = {c: condition_odds(c, features[c], numbers) for c in conditions}
        # Whether the noun is there at all is another key, so the likeliest candidate counts as certain.
        weight = 2 * (found.log_p - found.log_p.max(1, keepdims=True))
    else:
        odds, weight = (
            {c: _from_whole(responses, noun, c, numbers)[:, None] for c in conditions},
            np.zeros((1, 1)),
        )
    there = sigmoid(presence(responses, Prompt("thing", noun), numbers) + numbers.even + 2)
    result: dict[Hashable, np.ndarray] = {}
    for meets in (True, False):
        log_p = (weight + satisfied(subject, odds, meets)).max(1) + np.log(there + 1e-9)
        result[Instance(subject, meets)] = log_p - complement(log_p.clip(max=-1e-6))
    return result


def _from_whole(responses: Responses, noun: str, condition: Condition, numbers: Calibration) -> np.ndarray:
    """Without regions, the whole photo stands in for the subject's crop."""
    if condition.kind != "state":
        return presence(responses, Prompt("thing", condition.target), numbers) + numbers.even
    contrast = responses.whole(Prompt("thing", condition.phrase)) - responses.whole(Prompt("thing", noun))
    distance = np.full_like(contrast, responses.distance(condition.phrase, noun))
    return condition_odds(
        condition, np.stack([0 * contrast, contrast, distance, 0 * contrast], -1), numbers, contrast
    )


def _combine(node: Node, odds: Odds, curve: Curve, second: float, weakest: bool = False) -> np.ndarray:
    def anywhere(leaf: Concept | Condition | Subject, truth: bool) -> np.ndarray:
        if isinstance(leaf, Concept):
            return curve(odds[prompt_of(leaf)], truth, leaf.kind == "caption")
        if isinstance(leaf, Condition):
            return curve(odds[Prompt("thing", leaf.target)], truth, False)
        both = np.minimum if weakest else np.add
        meets = log_sigmoid(odds[Instance(leaf, True)])
        if is_bound(leaf):
            conditions = meets
        else:
            # The target may be in the photo after all, as long as it is with another such subject.
            others = both(meets, log_sigmoid(odds[Instance(leaf, False)])) + second
            nowhere = holds(leaf.conditions, anywhere, weakest=weakest)
            conditions = np.maximum(nowhere, others) if weakest else either([nowhere, others])
        log_p = both(anywhere(leaf.concept, True), conditions)
        return log_p if truth else complement(log_p)

    return holds(node, anywhere, weakest=weakest)


def is_bound(subject: Subject) -> bool:
    return subject.bound or any(condition.kind == "state" for condition in conditions_of(subject))


def _shifted(offset: float) -> Curve:
    return lambda z, truth, _: log_sigmoid(z + offset if truth else -z - offset)


def rank(node: Node, odds: Odds, numbers: Calibration) -> np.ndarray:
    """The log-probability that orders a search. A faint sign of an unwanted thing already counts against."""
    wanted, unwanted, weight = numbers.curves

    def curve(z: np.ndarray, truth: bool, caption: bool) -> np.ndarray:
        if truth:
            return log_sigmoid(z + (-_CAPTION_ROOM if caption else wanted))
        return weight * log_sigmoid(-z - unwanted)

    return _combine(node, odds, curve, _SECOND_READING)


def choose(node: Node, odds: Odds, numbers: Calibration, prior: float) -> np.ndarray:
    """The log-probability for choosing among captions, where each concept is there with chance `prior`.

    A caption that makes more claims is less often true by chance. Dividing its odds by those chance odds
    starts every caption level: logit P = logit P(claims | photo) − logit P(claims | coin flips).
    """
    log_p = _combine(node, odds, _shifted(numbers.even + float(np.log(prior / (1 - prior)))), _SECOND_READING)
    chance = _combine(node, dict.fromkeys(needs(node), np.zeros(())), _shifted(0), _SECOND_READING)
    return log_sigmoid(log_p - complement(log_p) - chance + complement(chance))


def plausibility(node: Node, odds: Odds, numbers: Calibration) -> np.ndarray:
    """The probability of the query's weakest claim. Above one half, a photo is a match."""
    return np.exp(_combine(node, odds, _shifted(numbers.shown), -0.4, weakest=True))


def second_readings(node: Node, odds: Odds, numbers: Calibration) -> dict[str, np.ndarray]:
    """Why a photo that does show Y fits "X without Y": the chance that one X lacks it, or else NaN."""
    shown = {}
    for subject in (subject for subject in subjects(node) if not is_bound(subject)):
        seen = (
            np.max([odds[Prompt("thing", c.target)] for c in conditions_of(subject)], 0) + numbers.shown > 0
        )
        shown[f"one {subject.noun} as described"] = np.where(
            seen, sigmoid(odds[Instance(subject, True)]), np.nan
        )
    return shown


def likeness(cosines: np.ndarray) -> np.ndarray:
    """The log-probability that stands for being like an example photo."""
    return _LIKENESS * np.minimum(cosines - 1, 0)


def reasons(node: Node, odds: Odds, numbers: Calibration) -> dict[str, np.ndarray]:
    """Each concept's probability by its name. A bound condition's is for the subject that fits best."""
    shown = {
        concept.text: sigmoid(odds[prompt_of(concept)] + numbers.shown)
        for concept, _ in leaves(node)
        if isinstance(concept, Concept)
    }
    for subject in subjects(node):
        conditions = conditions_of(subject)
        fails = sigmoid(-odds[Instance(subject, True)])
        if is_bound(subject):
            if len(conditions) == 1 and isinstance(subject.conditions, Not):
                shown[named(conditions[0])] = fails
            else:
                shown[f"{subject.noun} as described"] = 1 - fails
        else:
            shown |= {c.target: sigmoid(odds[Prompt("thing", c.target)] + numbers.shown) for c in conditions}
    return shown
