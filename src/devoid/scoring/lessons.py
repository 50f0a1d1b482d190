"""What a person has said of some photos, and what was learned from that. It outranks the models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from devoid.query import Concept
from devoid.scoring.claims import AllOf, AnyOf, AtLeast, Claim, Has, Lacks, Leaf, Thing
from devoid.scoring.evidence import Prompt
from devoid.scoring.logits import sigmoid

Statement = tuple[str, bool]  # a claim's key, and whether it holds

# The prior spread of a correction: along any direction of the embedding, of its bias, and of its slope.
SPREAD = 2.5, 1.0, 0.3
_HALF_TRUSTED = 3  # answers. One or two may be slips, or about a speck that no model could see.


def key_of(leaf: Leaf) -> str:
    """The same for every wording of one meaning."""
    match leaf:
        case Thing():
            role, unless = leaf.role and leaf.role.meaning.name, leaf.unless and leaf.unless.name
            return leaf.meaning.name.lower() + f" as {role}" * bool(role) + f" but no {unless}" * bool(unless)
        case Concept():
            return f"{leaf.kind}: {leaf.text.lower()}"
        case Has():
            what = f"{leaf.link} {key_of(leaf.target)}" if leaf.target else leaf.phrase.lower()
            return what + f" ({leaf.count})" * bool(leaf.count)
        case AtLeast():
            return f"at least {leaf.number} {key_of(leaf.some)}"
    conditions = conjuncts(leaf.conditions)
    return key_of(leaf.thing) + f" [{together(conditions)}]" * bool(conditions)


def together(literals: Iterable[Statement]) -> str:
    return " & ".join(sorted(key if holds else f"not ({key})" for key, holds in literals))


def conjuncts(claim: Claim, truth: bool = True) -> list[Statement]:
    """All that follows if the claim is `truth`. What cannot be taken apart has one key of its own."""
    if isinstance(claim, Lacks):
        return conjuncts(claim.operand, not truth)
    if not isinstance(claim, AllOf | AnyOf):
        return [(key_of(claim), truth)]
    if isinstance(claim, AllOf) == truth:
        return list(dict.fromkeys(each for operand in claim.operands for each in conjuncts(operand, truth)))
    opposite = conjuncts(claim, not truth)
    return [(opposite[0][0], not opposite[0][1])] if len(opposite) == 1 else [(together(opposite), False)]


def content_keys(digests: np.ndarray | bytes) -> np.ndarray:
    """One number for each 16-byte hash."""
    halves = (np.frombuffer(digests, "<u8") if isinstance(digests, bytes) else digests).reshape(-1, 2)
    return halves[:, 0] ^ halves[:, 1]


class Correction(NamedTuple):
    """A concept's logit becomes (1 + slope) × logit + direction · whole-photo embedding + bias."""

    slope: float
    bias: float
    direction: list[float]

    @classmethod
    def fit(
        cls, logits: np.ndarray, wholes: np.ndarray, holds: np.ndarray, usual: np.ndarray
    ) -> "Correction":
        """The most probable one, given some frames' answers. `usual` is the mean embedding of any photos."""
        logits = logits.clip(-8, 8)
        inputs = np.column_stack(
            [(wholes - usual) * SPREAD[0], np.full(len(logits), SPREAD[1]), logits * SPREAD[2]]
        )
        kernel, shares = inputs @ inputs.T, np.zeros(len(logits))
        for _ in range(30):  # Newton's method, in half steps
            p = sigmoid(logits + kernel @ shares)
            curvature = (p * (1 - p))[:, None] * kernel + np.eye(len(p))
            shares += np.linalg.solve(curvature, holds - p - shares) / 2
        weights = inputs.T @ shares * len(shares) / (len(shares) + _HALF_TRUSTED)
        direction = weights[:-2] * SPREAD[0]
        bias = weights[-2] * SPREAD[1] - direction @ usual
        return cls(float(weights[-1] * SPREAD[2]), float(bias), direction.round(5).tolist())


def direction_for(key: str) -> Prompt:
    return Prompt("direction", f"taught {key}")


@dataclass(frozen=True)
class Lessons:
    """By claim's key: whether it holds of each of some `content_keys`, and its correction."""

    said: Mapping[str, Mapping[int, bool]] = field(default_factory=dict)
    corrections: Mapping[str, Correction] = field(default_factory=dict)

    def signs(self, key: str, contents: np.ndarray | None) -> np.ndarray | None:
        """For each file 1, −1, or 0 where nobody has said. None if nobody has said it of any."""
        if contents is None or not (said := self.said.get(key)):
            return None
        signs, rows = np.zeros(len(contents), np.int8), np.isin(contents, np.array(list(said), np.uint64))
        signs[rows] = [1 if said[content] else -1 for content in contents[rows].tolist()]
        return signs

    def of_claim(self, claim: Claim, contents: np.ndarray | None) -> np.ndarray | None:
        """The same for a whole claim, where what was said settles it."""
        if contents is None or not self.said or not (literals := conjuncts(claim)):
            return None
        unsaid = np.zeros(len(contents), np.int8)

        def signs(key: str) -> np.ndarray:
            return unsaid if (own := self.signs(key, contents)) is None else own

        every = np.min([signs(key) * (1 if holds else -1) for key, holds in literals], 0)
        return np.where(signs(together(literals)) < 0, -1, every) if len(literals) > 1 else every
