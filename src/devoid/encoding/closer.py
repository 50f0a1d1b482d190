"""The closer look: what opening a photo adds to its stored evidence."""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from devoid.encoding.pair import ModelPair
from devoid.encoding.tiling import survey
from devoid.media import Photo
from devoid.models.grounders import Grounder
from devoid.scoring import CloserLook, Evidence, RegionEvidence, Scorer
from devoid.scoring.geometry import widened

WORTH_A_CROP = 0.15  # a subject's probability
_MARGIN = 0.1
_GROUNDED_BOXES = 100  # kept for each name
_UNSEEN = -20.0


class OpenPhoto:
    """Gives more regions, tiles of a large still, and each likely subject's own crop at full size.

    Nothing is computed twice, however many queries ask for it.
    """

    def __init__(self, models: ModelPair, photo: Photo, grounder: Grounder | None = None) -> None:
        self.models, self.photo = models, photo
        self._ground = grounder and cache(lambda name: grounder.ground(photo, name))
        self._crops: dict[bytes, np.ndarray] = {}

    def evidence(self, scorer: Scorer) -> Evidence:
        evidence = self._grounded(scorer) if self._ground else self._survey
        assert evidence.regions
        regions = sorted(
            {r for own in scorer.worth_a_look(evidence, WORTH_A_CROP, crops=True).values() for r in own}
        )
        crops = dict(zip(regions, self.crops(evidence.regions.boxes[0, regions]), strict=True))
        return replace(evidence, closer=replace(evidence.closer, crops=crops))

    def crops(self, boxes: np.ndarray) -> list[np.ndarray]:
        """The embedding of each box's crop. Boxes are xyxy, 0 to 1."""
        new = {box.tobytes(): box for box in boxes if box.tobytes() not in self._crops}
        pictures = [self.photo.crop(widened(self.photo.in_pixels(box), _MARGIN)) for box in new.values()]
        self._crops.update(zip(new, self.models.photos.encode_photos(pictures), strict=True))
        return [self._crops[box.tobytes()] for box in boxes]

    @cached_property
    def _survey(self) -> Evidence:
        return survey(self.models, self.photo)

    def _grounded(self, scorer: Scorer) -> Evidence:
        """A grounder reads the text with the photo, so each name has regions and logits of its own."""
        assert self._ground
        boxes, logits, names = [np.array([[0, 0, 1, 1]], np.float32)], [np.full(1, _UNSEEN)], [""]
        for name in scorer.things():
            found, own = self._ground(name)
            best = np.argsort(-own)[:_GROUNDED_BOXES]
            boxes.append(found[best])
            logits.append(own[best])
            names += [name] * len(best)
        xyxy, every = np.concatenate(boxes, dtype=np.float32), np.concatenate(logits, dtype=np.float32)
        grounded = {name: np.where(np.equal(names, name), every, _UNSEEN)[None] for name in scorer.things()}
        features, zeros = self.models.photos.features(self.photo), np.zeros((1, len(xyxy)), np.float32)
        rois = self.models.photos.roi_embeddings(features, xyxy)
        regions = RegionEvidence(None, rois[None], zeros, zeros + 1, zeros, xyxy[None])
        return Evidence(features.embedding[None], regions, closer=CloserLook(grounded=grounded))
