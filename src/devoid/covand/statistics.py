"""How a data set's captions negate."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devoid.covand.pairs import Pair
from devoid.query import Cue, cues
from devoid.system import require

REGULAR = ("not", "without", "no", "never", "n't")
_TITLE = "devoid covand stats"


@dataclass(frozen=True)
class Statistics:
    """`two_sided` is the share of captions whose attribute is denied both rightly and wrongly somewhere.

    `with_rival` is the share of pairs with a second box of the type, of which the true caption is false.
    """

    pairs: int
    photos: int
    words: int
    negation_frequency: float  # cues for each word
    regular: dict[str, int]
    flexible: dict[str, int]
    attributes: int
    two_sided: float
    with_rival: float

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Statistics:
        captions = [text for pair in pairs for text in (pair.positive_caption, pair.negative_caption)]
        counts = Counter(_name(caption, cue) for caption in captions for cue in cues(caption))
        words = sum(len(re.findall(r"\w+(?:['’-]\w+)*", caption)) for caption in captions)
        absent, present = [p.positive_attribute for p in pairs], [p.negative_attribute for p in pairs]
        both = {*absent} & {*present}
        return cls(
            len(pairs),
            len({pair.photo for pair in pairs}),
            words,
            counts.total() / max(words, 1),
            {name: count for name, count in counts.most_common() if name in REGULAR},
            {name: count for name, count in counts.most_common() if name not in REGULAR},
            len({*absent, *present}),
            sum(attribute in both for attribute in absent + present) / max(len(captions), 1),
            sum(bool(pair.other_boxes) for pair in pairs) / max(len(pairs), 1),
        )

    def lines(self) -> list[str]:
        total = max(sum(self.regular.values()) + sum(self.flexible.values()), 1)
        kinds = [
            f"{kind} cues: {sum(counts.values()) / total:.1%}"
            + (f" ({', '.join(f'{name} {count:,}' for name, count in counts.items())})" if counts else "")
            for kind, counts in (("Regular", self.regular), ("Flexible", self.flexible))
        ]
        return [
            f"Pairs: {self.pairs:,}, on {self.photos:,} photos; {self.with_rival:.0%} have a rival box",
            f"Negation words: {self.negation_frequency:.2%} of {self.words:,} words",
            *kinds,
            f"Attributes: {self.attributes:,}; {self.two_sided:.0%} of captions deny one found on both sides",
        ]

    def plot(self, path: Path) -> None:
        """Draw the cues as bars. Only an earlier plot is ever replaced."""
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"{path}: a plot is saved as .png, .svg or .pdf; use one of these suffixes")
        if path.exists() and _TITLE.encode() not in path.read_bytes():
            raise FileExistsError(f"{path}: another file is there; choose a new name")
        figure = require("matplotlib.figure", "eval").Figure(
            (7, 1.5 + 0.3 * (len(self.regular) + len(self.flexible))), layout="constrained"
        )
        axes = figure.subplots()
        for kind, counts in (("regular", self.regular), ("flexible", self.flexible)):
            axes.bar_label(axes.barh(list(counts), list(counts.values()), label=kind), padding=3)
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.set(xlabel="cues", title=f"Negation cues: {self.negation_frequency:.1%} of {self.words:,} words")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower right")
        figure.savefig(path, dpi=150, metadata={"Title": _TITLE})


def _name(caption: str, cue: Cue) -> str:
    words = caption[cue.span.start : cue.span.end].lower().strip(" -")
    names = {"contraction": "n't", "prefix": f"{words}-", "suffix": f"-{words}", "minus": "minus sign"}
    return names.get(cue.kind) or ("lack" if words.startswith("lack") else words)
