"""Which attributes a box firmly has, and which it firmly lacks. Two witnesses must agree on each."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from devoid.covand.crops import Crop
from devoid.covand.vocabulary import LOOK_ALIKES, Group

# The answerer's logits. It leans towards yes.
YES, NO = 4.0, -1.0
NAMED = 2.5  # that a crop shows what its label says
CHOSEN, PASSED_OVER = 1.2, -2.5  # as the answer to an open question
# The encoder's leads, in hundredths of a cosine.
DOUBTED, LIKELY = -1.0, 0.5
# The detector's probabilities. It gives one half for what is out of view.
PROPOSED, UNSEEN = 0.35, 0.42
# What two witnesses must reach together, by `_choice_evidence` or by `_detail_evidence`.
FIRM_CHOICE, RULED_OUT_CHOICE = 3.5, -7.0
FIRM_DETAIL, RULED_OUT_DETAIL = 3.0, -2.4
_ASKED_IN_A_ROW = 2


def _choice_evidence(lead: float, logit: float) -> float:
    return 1.5 * lead + logit


def _detail_evidence(probability: float, logit: float) -> float:
    p = min(max(probability, 0.01), 0.99)
    return math.log(p / (1 - p)) + logit / 2


@dataclass
class Judgement:
    """`sighted` holds the detector's probability of each of `details`, whose rows hold look-alikes.

    `beside` holds the labelled neighbours, each True if it is firm, and `is_apart` tells of others.
    """

    crop: Crop
    details: Sequence[Sequence[str]]
    sighted: dict[str, float]
    beside: dict[str, bool]
    is_apart: Callable[[str], bool]

    @cached_property
    def present(self) -> list[str]:
        chosen = filter(None, (self._chosen(group) for group in self.crop.groups if group.deniable))
        return [*self._details(), *chosen, *(attribute for attribute, close in self.beside.items() if close)]

    @property
    def listed(self) -> list[str]:
        """With what one witness finds, which is not firm enough for a caption."""
        likely = [a for a, lead in (self.crop.leads | self.crop.settings).items() if lead > LIKELY]
        chosen = {
            a for group in self.crop.groups if {*group.attributes} & {*self.present} for a in group.attributes
        }
        return list(dict.fromkeys([*self.present, *self.beside, *(a for a in likely if a not in chosen)]))

    @property
    def unlikely(self) -> list[str]:
        """What the encoder is against, which is not firm enough for a caption either."""
        return [a for a, lead in self.crop.leads.items() if lead < DOUBTED and a not in self.present]

    def is_doubted(self, attribute: str) -> bool:
        """Whether the first witness denies it: the detector, the encoder or the labels."""
        if attribute in self.present or attribute in self.beside:
            return False
        if any(attribute in row for row in self.details):
            return self.sighted.get(attribute, 1) < UNSEEN
        if group := self._group_of(attribute):
            # Models also deny what is out of view, so a rival attribute has to be there instead.
            instead = [rival for rival in group.attributes if rival in self.present]
            is_like = any({*attribute.split()} ^ {*rival.split()} in LOOK_ALIKES for rival in instead)
            return self.crop.leads[attribute] < 0 and bool(instead) and not is_like
        return self.is_apart(attribute)

    def absent(self, attributes: Sequence[str]) -> list[str]:
        """Those of the attributes that the answerer denies too."""
        groups = {a: self._group_of(a) for a in attributes if self.is_doubted(a)}
        logits = self.crop.logits([a for a, group in groups.items() if not (group and group.question)])

        def is_denied(attribute: str, group: Group | None) -> bool:
            if group and group.question:
                said = self.crop.choice(group)[attribute]
                is_ruled_out = _choice_evidence(self.crop.leads[attribute], said) < RULED_OUT_CHOICE
                return len(group.words) == 2 or (said < PASSED_OVER and is_ruled_out)
            said = logits[attribute]
            return said < NO and (
                attribute not in self.sighted
                or _detail_evidence(self.sighted[attribute], said) < RULED_OUT_DETAIL
            )

        return [attribute for attribute, group in groups.items() if is_denied(attribute, group)]

    def _group_of(self, attribute: str) -> Group | None:
        return next((group for group in self.crop.groups if attribute in group.attributes), None)

    def _chosen(self, group: Group) -> str | None:
        leads = self.crop.leads
        if group.question:
            said = self.crop.choice(group)
        else:
            logits = self.crop.logits([attribute for attribute in group.attributes if leads[attribute] > 0])
            said = {attribute: logit - YES + CHOSEN for attribute, logit in logits.items()}
        for attribute, logit in said.items():
            if (
                logit > CHOSEN
                and leads[attribute] > DOUBTED
                and _choice_evidence(leads[attribute], logit) > FIRM_CHOICE
            ):
                return attribute
        return None

    def _details(self) -> Iterator[str]:
        rows = [[a for a in row if self.sighted.get(a, 0) > PROPOSED] for row in self.details]
        rows = [sorted(row, key=self.sighted.__getitem__)[-_ASKED_IN_A_ROW:] for row in rows if row]
        logits = self.crop.logits([attribute for row in rows for attribute in row])

        together = {a: _detail_evidence(self.sighted[a], logit) for a, logit in logits.items()}
        for best in (max(row, key=together.__getitem__) for row in rows):
            if logits[best] > YES and together[best] > FIRM_DETAIL:
                yield best
