"""The endpoint route: a capable model writes, verifies and aligns the captions, in validated JSON."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from devoid.covand.captions import fault
from devoid.covand.journal import Journal
from devoid.covand.regions import Region
from devoid.covand.routes import MIN_ATTRIBUTES, Captions, Dropped, Labels
from devoid.media import Photo
from devoid.models.answering import Answerer, Schema, listed, record, with_schema
from devoid.models.endpoint import PICTURE_TOKENS

ATTEMPTS = 3
TARGET = "unlettered"
_LIMIT = 1500  # tokens in a reply
_TYPICAL_REPLY = 300

_CUES = {  # with how often each is suggested
    '"not"': 5,
    '"without"': 5,
    '"no"': 3,
    'a contraction such as "isn\'t"': 3,
    '"lacking" or "lacks"': 1,
    '"devoid of" or "free of"': 1,
    'a prefix such as "un-" or "non-"': 1,
    'the suffix "-less" or "-free"': 1,
}
_TEXT: Schema = {"type": "string"}
_DRAFT = record(
    present=listed(_TEXT),
    absent=listed(_TEXT),
    pairs=listed(
        record(
            negative_attribute=_TEXT, negative_caption=_TEXT, positive_attribute=_TEXT, positive_caption=_TEXT
        )
    ),
)


class Prompting:
    def __init__(self, answerer: Answerer, journal: Journal, seed: int) -> None:
        self.answerer, self.journal, self.seed = answerer, journal, seed
        self.name, self.workers = answerer.name, answerer.workers

    def label(self, region: Region, count: int) -> Labels:
        faults: list[str] = []
        for _ in range(ATTEMPTS):
            draft = self._ask(region, region.marked, _drafting(region, count, self.seed, faults), _DRAFT)
            present, absent = (_distinct(draft[side]) for side in ("present", "absent"))
            captions, found = _checked(draft["pairs"], present, absent, count)
            if captions:
                verdicts = self._ask(region, region.marked, *_verifying(region, captions))
                if verified := [c for c in captions if _holds(c, verdicts, _texts(captions))]:
                    return Labels(present, absent, self._aligned(region, verified))
                found = ["On a second look, no pair had one true caption and one false one."]
            faults.append(f"Attempt {len(faults) + 1}: {' '.join(found)}")
        raise Dropped("not verified")

    def _aligned(self, region: Region, captions: list[Captions]) -> list[Captions]:
        if not region.others:
            return captions
        reply = self._ask(region, region.lettered, *_aligning(region, captions))
        fits = {text: set(reply[str(number)]) for number, text in enumerate(_texts(captions), 1)}
        boxes = dict(zip(region.letters, region.others, strict=True))
        kept = [
            each._replace(
                negative_boxes=tuple(boxes[letter] for letter in sorted(fits[each.negative_caption]))
            )
            for each in captions
            if fits[each.positive_caption] == {TARGET} and TARGET not in fits[each.negative_caption]
        ]
        if not kept:
            raise Dropped("not aligned")
        return kept

    def _ask(self, region: Region, picture: Callable[[], Photo], prompt: str, schema: Schema) -> Any:
        key = [self.name, region.key, prompt]
        return self.journal.reply(key, lambda: self.answerer.write(picture(), prompt, schema, _LIMIT))


def estimate(regions: Sequence[Region], count: int) -> dict[str, int]:
    """The requests and tokens of a build in which every first attempt passes, and the most requests."""
    aligning = sum(bool(region.others) for region in regions)
    requests = 2 * len(regions) + aligning
    prompt = len(with_schema(_drafting(regions[0], count, 0, []), _DRAFT)) // 4
    return {
        "requests": requests,
        "most_requests": 2 * ATTEMPTS * len(regions) + aligning,
        "input_tokens": requests * (PICTURE_TOKENS + prompt),
        "output_tokens": len(regions) * _TYPICAL_REPLY + (requests - len(regions)) * 20 * count,
    }


def _drafting(region: Region, count: int, seed: int, faults: Sequence[str]) -> str:
    rng = random.Random(f"{seed} {region.scene.name} {region.index}")
    cues = "; ".join(rng.choices(list(_CUES), list(_CUES.values()), k=count))
    earlier = "\n\nAvoid the faults of your earlier attempts.\n" + "\n".join(faults) if faults else ""
    return (
        f"The red box in this photo marks: {region.noun!r}. Describe only that; never mention the box.\n\n"
        f'1. Under "present", list {MIN_ATTRIBUTES} or more attributes that it plainly has: colours, '
        'materials, poses, actions, states, things worn or held, neighbours. Under "absent", list '
        f"{MIN_ATTRIBUTES} or more that would be natural for it here, but that it plainly does not have. "
        "Word each affirmatively, in one to four words.\n\n"
        f"2. Write {count} pair(s) of captions, each pair on attributes of its own. A caption is a short "
        "noun phrase that names the marked thing and denies exactly one attribute, in that attribute's "
        "words. The negative caption denies a present attribute, so it is false. The positive caption "
        "denies an absent one, so it is true. Copy each attribute exactly from its list. Where it reads "
        f"naturally, negate the pairs in turn with: {cues}.{earlier}"
    )


def _checked(
    drafts: list[dict[str, str]], present: list[str], absent: list[str], count: int
) -> tuple[list[Captions], list[str]]:
    """The pairs whose captions the parser reads as meant, and what was wrong with the rest."""
    if min(len(present), len(absent)) < MIN_ATTRIBUTES or {*present} & {*absent}:
        return [], [f"Each list needs {MIN_ATTRIBUTES} attributes or more, and none may be in both."]
    kept: list[Captions] = []
    faults, used = [] if drafts else ["There were no pairs."], set()
    for draft in drafts[: 3 * count]:
        found = []
        for side, attributes in (("negative", present), ("positive", absent)):
            attribute = draft[f"{side}_attribute"] = _tidy(draft[f"{side}_attribute"]).lower()
            caption = draft[f"{side}_caption"] = _tidy(draft[f"{side}_caption"])
            if attribute not in attributes or attribute in used:
                found.append(f"{attribute[:80]!r} is not in the right list, or is used twice.")
            elif problem := fault(caption, attribute):
                found.append(f"{caption[:200]!r} {problem}.")
        if not found and len(kept) < count:
            kept.append(Captions(**draft))  # type: ignore[arg-type]
            used |= {draft["negative_attribute"], draft["positive_attribute"]}
        faults += found
    return kept, faults


def _texts(captions: Sequence[Captions]) -> list[str]:
    """In alphabetical order, so that a caption's place does not tell the model what to answer."""
    return sorted({text for each in captions for text in (each.positive_caption, each.negative_caption)})


def _numbered(prompt: str, captions: Sequence[Captions], answer: Schema) -> tuple[str, Schema]:
    texts = {str(number): text for number, text in enumerate(_texts(captions), 1)}
    lines = "\n".join(f"{number}. {text}" for number, text in texts.items())
    return f"{prompt}\n{lines}", record(**dict.fromkeys(texts, answer))


def _verifying(region: Region, captions: Sequence[Captions]) -> tuple[str, Schema]:
    prompt = (
        f"The red box in this photo marks: {region.noun!r}. Look at it closely. "
        "For each numbered caption, answer true if it is true of what is marked, and false if it is not."
    )
    return _numbered(prompt, captions, {"type": "boolean"})


def _holds(captions: Captions, verdicts: dict[str, bool], texts: list[str]) -> bool:
    true = {text for number, text in enumerate(texts, 1) if verdicts[str(number)]}
    return captions.positive_caption in true and captions.negative_caption not in true


def _aligning(region: Region, captions: Sequence[Captions]) -> tuple[str, Schema]:
    prompt = (
        f"This photo has red boxes. One has no letter: call it {TARGET}. The others are lettered "
        f"{', '.join(region.letters)} at a corner. For each numbered caption, list every box whose content "
        "it is true of. A list may be empty."
    )
    return _numbered(prompt, captions, listed({"type": "string", "enum": [TARGET, *region.letters]}))


def _tidy(text: str) -> str:
    return " ".join(text.split()).rstrip(".")


def _distinct(attributes: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (_tidy(attribute).lower() for attribute in attributes))))
