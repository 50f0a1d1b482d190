"""The closer look at a library's photos, each taken once."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from devoid.encoding import LARGEST_SIDE, OpenPhoto
from devoid.index import Snapshot
from devoid.library.searching import Found
from devoid.media import MediaError, read_photo
from devoid.scoring import Answer, Scorer

_REMEMBERED = 1000


class CloserLooks:
    def __init__(self) -> None:
        self._looks: OrderedDict[tuple, Answer] = OrderedDict()

    def at(
        self, snapshot: Snapshot, scorer: Scorer, boxes: float | None, example: np.ndarray | None = None
    ) -> Callable[[Found], Found]:
        """A clip keeps its stored answer, and so does a photo that cannot be read now."""
        if scorer.prompts.region is None:
            raise ValueError("refining needs regions; run `devoid index` or update() without fast first")

        def look(found: Found) -> Found:
            file = found[0]
            key = (
                snapshot.names[file],
                snapshot.content(file),
                repr(scorer.claims),
                id(scorer.calibration.networks),
                repr(scorer.lessons),
                boxes,
            )
            if example is None and (known := self._looks.get(key)):
                return file, known
            try:
                photo = (
                    None
                    if file in snapshot.times or snapshot.has_changed(file)
                    else read_photo(snapshot.path(file), LARGEST_SIDE)
                )
            except (MediaError, OSError):
                photo = None
            if photo is None:
                return found
            evidence = replace(
                OpenPhoto(snapshot.models, photo).evidence(scorer),
                facts=lambda: [snapshot.facts(file)],
                contents=snapshot.contents[[file]],
            )
            (answers,) = scorer(evidence, boxes)
            if example is not None:
                return file, answers.like(evidence.whole @ example).at(0)
            self._looks[key] = answer = answers.at(0, snapshot.size(file))
            if len(self._looks) > _REMEMBERED:
                self._looks.popitem(last=False)
            return file, answer

        return look
