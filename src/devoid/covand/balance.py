"""Each attribute is denied as often rightly as wrongly, or its words would give the answer away."""

from collections import Counter
from collections.abc import Iterable

# Captions by which one side may lead. Pairs with a rival are scarce, so they may go further.
SLACK, SLACK_WITH_RIVAL = 1, 5


class Balance:
    """The captions so far for one type of thing."""

    def __init__(self) -> None:
        self._owed: Counter[str] = Counter()  # wrong denials, less right ones
        self._used: Counter[str] = Counter()
        self.seen: set[str] = set()  # the attributes that such things have had

    def rightly(self, attributes: Iterable[str], slack: int = SLACK) -> list[str]:
        """Those that a true caption may deny, the most needed first."""
        allowed = (attribute for attribute in attributes if self._owed[attribute] > -slack)
        return sorted(allowed, key=lambda attribute: (-self._owed[attribute], attribute not in self.seen))

    def wrongly(self, attributes: Iterable[str], slack: int = SLACK) -> list[str]:
        """Those that a false caption may deny, the rarest first."""
        allowed = (attribute for attribute in attributes if self._owed[attribute] < slack)
        return sorted(allowed, key=self._used.__getitem__)

    def add(self, absent: str, present: str) -> None:
        self._owed[absent] -= 1
        self._owed[present] += 1
        self._used[present] += 1
