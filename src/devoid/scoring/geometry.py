"""Which boxes belong together. Boxes are xyxy, (..., n, 4); results over pairs are (..., n, m)."""

import numpy as np

_TINY = 1e-9
_DIRECTIONS = {"above": (1, 1), "over": (1, 1), "below": (1, -1), "under": (1, -1), "beneath": (1, -1)}
_DIRECTIONS |= {"underneath": (1, -1), "left": (0, 1), "right": (0, -1)}
_CLOSE = {"next", "near", "beside", "by", "close", "alongside", "around", "behind", "front", "at", "facing"}


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def widened(box: np.ndarray, margin: float) -> np.ndarray:
    size = box[2:] - box[:2]
    return np.concatenate([box[:2] - margin * size, box[2:] + margin * size])


def _overlaps(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width and height that each pair shares, negative where there is a gap."""
    a, b = a[..., :, None, :], b[..., None, :, :]
    across, down = (
        np.minimum(a[..., i + 2], b[..., i + 2]) - np.maximum(a[..., i], b[..., i]) for i in (0, 1)
    )
    return across, down


def shared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    across, down = _overlaps(a, b)
    return np.maximum(across, 0) * np.maximum(down, 0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    both = shared(a, b)
    return both / (area(a)[..., :, None] + area(b)[..., None, :] - both + _TINY)


def ramp(x: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.clip((x - zero) / (one - zero), 0, 1)


def duplicate_weight(boxes: np.ndarray) -> np.ndarray:
    """Soft NMS: for boxes in falling order of score, how far each repeats a better one or a piece of it."""
    both, size = shared(boxes, boxes), area(boxes)
    same = ramp(iou(boxes, boxes), 0.35, 0.55)
    nested = 0.85 * ramp(both / (np.minimum(size[..., :, None], size[..., None, :]) + _TINY), 0.7, 0.95)
    return np.triu(np.maximum(same, nested), 1).max(-2)


def covered(subjects: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The share of each target that lies in each subject's box."""
    return shared(subjects, targets) / (area(targets)[..., None, :] + _TINY)


def nearness(subjects: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """1 for a target inside the subject's box, one half for one that touches it, and less with the gap."""
    across, down = _overlaps(subjects, targets)
    gap = np.hypot(np.minimum(across, 0), np.minimum(down, 0)) / np.sqrt(area(subjects) + _TINY)[..., None]
    smaller = np.minimum(area(subjects)[..., None], area(targets)[..., None, :]) + _TINY
    return (1 + shared(subjects, targets) / smaller) / (2 + 8 * gap)


def belonging(
    subjects: np.ndarray, likely: np.ndarray, targets: np.ndarray, kind: str, link: str, zone: str | None
) -> np.ndarray:
    """How well each target sits where a condition says, 0 to 1. `likely` is each subject's chance."""
    s, t = subjects[..., :, None, :], targets[..., None, :, :]
    size = s[..., 2:] - s[..., :2] + _TINY
    start, end = (t[..., :2] - s[..., :2]) / size, (t[..., 2:] - s[..., :2]) / size  # the subject is 0 to 1
    middle, extent = (start + end) / 2, end - start + _TINY
    both = shared(subjects, targets)
    inside = both / (area(t) + _TINY)
    touching = both / (np.minimum(area(t), area(s)) + _TINY)

    if kind == "relation":
        words = link.split()
        across, down = _overlaps(subjects, targets)
        near = ramp(-np.minimum(across, down) / np.sqrt(np.maximum(area(s), area(t)) + _TINY), 0.8, 0.2)
        other = ramp(iou(subjects, targets), 0.9, 0.7)  # nothing is next to itself
        for axis, sign in (_DIRECTIONS[word] for word in words if word in _DIRECTIONS):
            return other * ramp(sign * (middle[..., axis] - 0.5), -0.1, 0.2) * (near if axis else 1)
        return other * (near if _CLOSE.intersection(words) else ramp(touching, 0, 0.2))

    miss = 2 * (middle[..., 0] - 0.5) ** 2
    if zone == "head":
        fits = ramp(inside, 0.1, 0.3) * ramp(start[..., 1], 0.3, 0.12) * ramp(extent[..., 0], 0.08, 0.16)
        miss = miss + 30 * np.minimum(np.abs(start[..., 1]), 0.5) ** 2
    elif zone == "face":
        fits = ramp(inside, 0.4, 0.8) * ramp(start[..., 1], 0.75, 0.55)
    elif zone == "feet":
        fits = ramp(inside, 0.3, 0.7) * ramp(end[..., 1], 0.55, 0.8)
    elif zone:
        fits = ramp(inside, 0.45, 0.8)
    elif kind == "on":
        fits = ramp(touching, 0.1, 0.35) * ramp(middle[..., 1], 1.0, 0.7)
    else:
        fits = np.maximum(ramp(inside, 0.1, 0.45), 0.5 * ramp(touching, 0, 0.3))
    # A target has one owner: the likely subject on which it sits best.
    claim = fits * np.exp(-miss) * np.minimum(likely / 0.3, 1)[..., None]
    apart, rivals = ramp(iou(subjects, subjects), 0.6, 0.4), np.zeros_like(claim)
    for rival in range(claim.shape[-2]):
        np.maximum(rivals, apart[..., rival, None] * claim[..., None, rival, :], out=rivals)
    return fits * np.minimum(fits * np.exp(-miss) / (rivals + _TINY), 1) ** 4
