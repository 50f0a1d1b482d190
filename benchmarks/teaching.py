"""What a person's answers teach: python benchmarks/teaching.py LABELS IMAGES

The labels stand in for the person. For each word, they settle the most doubtful photos of "no WORD", five at
a time: three from the unsure pile, and the rest from the drop pile, or else the keep pile.
F1 is that of a search for the word.
"""

import sys

import numpy as np

import devoid
from devoid.datasets.shares import read_shares
from devoid.library import answers, reset, withdraw

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if answers():
        sys.exit("this index has answers of its own; set DEVOID_INDEX_DIR to another")
    library, shares = devoid.Library(sys.argv[2]), read_shares(*sys.argv[1:])
    library.update()
    paths, table = [library.resolve(file) for file in shares.files], []
    for word, share in shares.by_label.items():
        there = {path for path, each in zip(paths, share, strict=True) if each > 0}
        clear = {path for path, is_clear in zip(paths, shares.is_clear(share), strict=True) if is_clear}

        def f1(word: str = word, there: set = there & clear, clear: set = clear) -> float:
            listed = {match.path for match in library.search(word, len(paths), copies=True)} & clear
            return 200 * len(listed & there) / (len(listed) + len(there))

        row, given = [f1()], []
        for goal in range(5, 101, 5):
            for pile, most in (("unsure", 3), ("drop", 5), ("keep", 5)):
                count = min(most, goal - len(given))
                doubts = library.piles(f"no {word}", pile, count).doubts if count else []
                shown = [doubt.match.path for doubt in doubts if not doubt.match.answered]
                for holds in (True, False):
                    own = [path for path in shown if (path not in there) == holds]
                    given += library.answer(f"no {word}", own, holds) if own else []
            if goal in (30, 100):
                row.append(f1())
        withdraw(review.id for review in given[30:])
        reset()
        table.append([*row, f1()])
        withdraw(review.id for review in given)
    before, at_30, at_100, unlearned = np.transpose(table)
    print(f"{len(table)} words. F1 with no answers {before.mean():.1f}")
    print(f"30 answers {at_30.mean():.1f}, and the same without learning {unlearned.mean():.1f}")
    print(f"100 answers {at_100.mean():.1f}; worse than none for {(at_100 < before).sum()} words")
