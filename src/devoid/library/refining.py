"""A closer look at a search's leading photos, which opens the files."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from devoid.detection.closer import Crops
from devoid.detection.observer import Observer
from devoid.detection.tiling import LARGEST_SIDE, survey
from devoid.library.ranking import Scorer
from devoid.media import MediaError, read_photo
from devoid.models import unit
from devoid.models.runtime import in_parallel
from devoid.query import Node
from devoid.scoring import Prompt, Responses, instances, logic
from devoid.scoring.prompts import leaves

_CROPS = 2  # for each thing that the query names
_MOST_PHOTOS = 100


def refine(
    scorer: Scorer,
    observer: Observer,
    tree: Node,
    files: np.ndarray,
    odds: dict[Hashable, np.ndarray],
    bonus: np.ndarray,
    top: int,
) -> None:
    """Replace the leaders' `odds`, and then those of the photos that move up in their place."""
    held, numbers = scorer.snapshot, scorer.numbers
    if scorer.probes.region is None:
        raise ValueError("refining needs regions; run `devoid index` or update() without fast first")
    things = {prompt.text for prompt in scorer.keys if isinstance(prompt, Prompt) and prompt.kind == "thing"}
    things |= {noun for _, noun in leaves(tree) if noun}

    def look(file: int) -> dict[Hashable, np.ndarray]:
        if file in held.times:
            return {}
        try:
            photo = read_photo(held.path(file), LARGEST_SIDE)
        except (MediaError, OSError):  # its drive is away, so the stored evidence stands
            return {}
        evidence = survey(observer, photo)
        assert evidence.regions
        responses, views = Responses(evidence, scorer.probes), np.array(evidence.regions.views)
        best = {
            int(r)
            for thing in things
            for r in instances.candidates(responses, thing, numbers, _CROPS).regions[0]
        }
        if chosen := sorted(best):
            views[0, chosen] = unit(
                views[0, chosen] + Crops(observer, photo)(evidence.regions.boxes[0, chosen])
            )
        return scorer.by_frame(replace(evidence, regions=replace(evidence.regions, views=views)))

    seen: set[int] = set()
    while len(seen) < min(3 * top, _MOST_PHOTOS):
        leaders = np.argsort(-logic.rank(tree, odds, numbers) - bonus[files], kind="stable")[
            : min(top, _MOST_PHOTOS)
        ]
        places = [place for place in leaders.tolist() if place not in seen]
        if not places:
            break
        seen.update(places)
        for place, closer in zip(places, in_parallel(look, files[places].tolist()), strict=True):
            for key, value in closer.items():
                odds[key][place] = value[0]
