"""Whether each candidate for a subject meets a condition, judged on that candidate alone."""

import numpy as np

from devoid.query import Count
from devoid.scoring.claims import Has, Thing
from devoid.scoring.evidence import Prompt
from devoid.scoring.geometry import area, belonging, covered, nearness, ramp
from devoid.scoring.logits import at_least, log_sigmoid, logit, sigmoid
from devoid.scoring.presence import Presence

NOT_FOUND = -8.0  # a target's logit where no region could be it
_CLEAR_FACE = 0.3  # the probability from which a face counts as clearly seen
_SMALL_PERSON = (
    0.03,
    0.07,
)  # the root of a box's share of the frame: too small, and large enough


def condition_logits(presence: Presence, subject: Thing, has: Has) -> np.ndarray:
    """(frames, candidates)"""
    found = presence.candidates(subject)
    if has.target and has.count:  # what is counted is counted in the whole frame
        logits = _counted(presence, has.target, has.count)[:, None] + np.zeros_like(found.log_weight)
    elif has.target and (has.way == "nearby" or not presence.evidence.regions):
        logits = _nearby(presence, subject, has.target)
    else:
        features, name = condition_features(presence, subject, has), "having" if has.target else "state"
        logits = presence.networks[name](features)
        if "crop contrast" in features:
            close = presence.networks[f"close {name}"](features)
            logits = np.where(np.isnan(features["crop contrast"]), logits, close)
        # A carried or a neighbour's helmet makes a crop resemble "wearing a helmet" too. Where there is one,
        # only its position counts.
        logits = logits + features["stray target"] * np.minimum(features["own target"] / 2 - logits, 0)
        if has.way == "worn" and has.noun == "person":
            logits = _unsure_where_unseen(logits, _in_view(presence, subject, has))
    verified = presence.evidence.closer.verified.get(has.node.phrase)
    return logits if verified is None else logits + found.pick(verified)


def _in_view(presence: Presence, subject: Thing, has: Has) -> np.ndarray:
    """From 0 to 1, how well each person can be judged: large enough, and with the right part showing."""
    assert has.target
    people = presence.candidates(subject)
    large = ramp(np.sqrt(area(people.boxes)) * presence.evidence.closer.zoom, *_SMALL_PERSON)
    if not has.carrier:
        return large
    parts = presence.candidates(has.carrier)
    belongs = belonging(people.boxes, np.exp(people.log_weight), parts.boxes, "worn", "", "face")
    seen = sigmoid(presence.logits(has.carrier))[:, None] * sigmoid(parts.logits)
    face = ramp((belongs * seen[:, None]).max(-1), 0, _CLEAR_FACE)
    # The top of a head shows from any side, unless the frame cuts it off.
    return large * (
        np.maximum(face, people.boxes[..., 1] > 0.005) if has.target.meaning.worn == "head" else face
    )


def _unsure_where_unseen(logits: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """Not seen is not absent: out of view, the chance of a target rises to one half."""
    p = sigmoid(logits)
    return np.where(logits < 0, logit(np.log(p + (1 - in_view) * (0.5 - p) + 1e-12)), logits)


def _counted(presence: Presence, target: Thing, count: Count) -> np.ndarray:
    shown, chances = sigmoid(presence.logits(target)), np.exp(presence.candidates(target).log_weight)
    enough = shown * at_least(count.least, chances) if count.least else 1
    too_many = 0 if count.most is None else shown * at_least(count.most + 1, chances)
    return logit(np.log(np.maximum(enough - too_many + 0 * shown, 1e-12)))


def _nearby(presence: Presence, subject: Thing, target: Thing) -> np.ndarray:
    """P(it has one) = P(the frame shows one) × P(one of those is near it, or nearer to it than to others)."""
    shown = log_sigmoid(presence.logits(target))[:, None]
    owners, targets = presence.candidates(subject), presence.candidates(target)
    if not target.meaning.is_countable:
        return logit(shown + np.zeros_like(owners.log_weight))
    near = nearness(owners.boxes, targets.boxes)
    is_likely = owners.log_weight > np.log(0.5)
    nearest = np.where(is_likely[..., None], near, 0).max(1, keepdims=True)
    share = np.minimum(near / nearest, 1) ** 2 * np.exp(targets.log_weight)[:, None]
    return logit(shown + np.log(share.max(2) + 1e-6))


def condition_features(presence: Presence, subject: Thing, has: Has) -> dict[str, np.ndarray]:
    """Arrays (frames, candidates)."""
    similarities, found = presence.similarities, presence.candidates(subject)
    noun, phrase = Prompt("thing", has.noun), Prompt("phrase", has.phrase)
    difference = similarities.prompts[phrase] - similarities.prompts[noun]
    zeros = np.zeros_like(found.log_weight)
    if presence.evidence.regions and subject.meaning.is_countable:
        contrast = found.pick(similarities.roi(phrase) - similarities.roi(noun))
    else:
        contrast = zeros + (similarities.whole(phrase) - similarities.whole(noun))[:, None]
    features = {
        "contrast": contrast,  # how far the subject's own pixels prefer the phrase to the bare noun
        "distance": zeros + np.linalg.norm(difference),  # a crop resembles the plainer prompt by default
        "usual contrast": zeros
        + (difference @ usual if (usual := presence.calibration.means.get("roi")) else 0),
        "own target": zeros,
        "stray target": zeros,
    }
    if (crops := presence.evidence.closer.crops) and subject.meaning.is_countable:
        by_region = [crops[region] @ difference if region in crops else np.nan for region in found.regions[0]]
        features["crop contrast"] = np.array([by_region], np.float32)
    return features | (_target_features(presence, subject, has) if has.target else {})


def _target_features(presence: Presence, subject: Thing, has: Has) -> dict[str, np.ndarray]:
    """The logit of the subject's own target, and the chance that a target in its box is not its own."""
    assert has.target
    owners, targets = presence.candidates(subject), presence.candidates(has.target)
    shown = log_sigmoid(presence.logits(has.target))[:, None]
    likely, logits = np.exp(owners.log_weight), logit(shown + log_sigmoid(targets.logits))[:, None]
    zone = (has.target.meaning.worn or "body") if has.way == "worn" else None
    belongs = belonging(owners.boxes, likely, targets.boxes, has.kind, has.link, zone)
    own = NOT_FOUND + (belongs * (logits - NOT_FOUND).clip(min=0)).max(-1)
    # A loose target has to outshine the subject's own. A neighbour's counts if the subject shows none.
    owned = (belongs * (likely > 0.5)[..., None]).max(1, keepdims=True)
    loose = ramp(owned, 0.1, 0) * ramp(logits - own[..., None], 1, 3)
    foreign = np.maximum(loose, ramp(own, -4.5, -6)[..., None] * (belongs < 0.05))
    in_the_box = ramp(covered(owners.boxes, targets.boxes), 0.15, 0.4) * ramp(logits, -2, 0)
    return {"own target": own, "stray target": (foreign * in_the_box).max(-1)}
