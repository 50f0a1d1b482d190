"""Find the words that speak of the file: when and where it was taken, with what, its shape and its medium."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from . import lexicon as lex
from .dates import DATED, MONTH, SEASON, period, relative
from .facts import Fact, Period
from .reading import Mark, QueryError
from .tree import Concept, Node, Not, Span
from .words import folded, is_place

_PICTURES = r"(?:photo|picture|pic|image|shot|video|clip)s?"
_TAKEN = r"(?:(?:that |which )?(?:were |was )?(?:taken|shot|photographed|filmed|recorded) )"
_ENDS = r"(?= *(?:$|[,.;!?)]|(?:of|and|but|or|with|without|in|from|at|taken|not|no|only)\b))"
_TIME = rf"(?:{DATED}|{MONTH}|{SEASON})"
_SHAPES = {
    "portrait": "portrait",
    "vertical": "portrait",
    "landscape": "landscape",
    "horizontal": "landscape",
    "square": "square",
}
_CAMERA = rf"(?:{'|'.join(sorted(lex.CAMERAS))})(?: (?:\w*\d\w*|{'|'.join(sorted(lex.CAMERA_LINES))}))*"


@cache
def _pattern(words: str) -> re.Pattern[str]:
    """Whole words with any spacing. A pattern is compiled only once a query hints at it."""
    return re.compile(rf"(?<![\w'-])(?:{words})(?![\w-])".replace(" *", r"\s*").replace(" ", r"\s+"))


_LINK = "between|before|after|since|until|till|up to|from|in|during|on"
_RANGE = rf"(?P<joint> (?:to|until|through|and) | *[-–] *)(?P<last>{_TIME})"
_DATE = (
    rf"(?P<taken>{_TAKEN})?(?:(?P<link>{_LINK}) )?(?P<first>{_TIME})"
    rf"(?:{_RANGE}|(?P<others>(?:,? (?:or )?{_TIME})+))?"
)
_SLASHED = r"(?:before|after|since|until|from|on) \d\d?[/.]\d\d?[/.](?:19|20)\d\d"
_BEFORE_A_PLACE = rf"(?P<taken>{_TAKEN}|(?P<pictures>{_PICTURES} |^)(?=from))?(?:in|from|near|around|at)"
_SHAPE, _PLAIN_SHAPE = "|".join(_SHAPES), "vertical|horizontal|square"
# "Portrait" and "landscape" are also kinds of picture, so they need "in" or a word such as "format".
_BEFORE_A_SHAPE = (
    rf"in (?=portrait|landscape)|(?<=,\s)(?={_PLAIN_SHAPE})|(?=(?:{_PLAIN_SHAPE}) {_PICTURES}\b)"
)
_OTHERS = {
    "camera": rf"(?:{_TAKEN}(?:with|on|by)|from) (?:my |our |an? |the )?(?P<value>{_CAMERA})"
    rf"(?: camera| phone)?|(?P<other>{_CAMERA})(?= {_PICTURES}\b)",
    "shape": rf"(?:in )?(?P<value>{_SHAPE})[\s-](?:orientation|format|mode|oriented)"
    rf"|(?:{_BEFORE_A_SHAPE})(?P<other>{_SHAPE})(?:{_ENDS}|(?= {_PICTURES}\b))",
    "medium": rf"(?:only )?(?:an? )?(?P<value>video|clip|footage)s?(?: only)?(?: of|{_ENDS})"
    rf"|only (?P<other>photo|still)s(?: of|{_ENDS})|(?:photo|still)s only",
}
# What a clip follows when it is a video, and no paper clip or hair clip.
_BEFORE_A_CLIP = re.compile(
    rf"(?:^|[,.;]|\b(?:no|not|me|find|only|without|except|excluding|and|but|or|all|my|{_PLAIN_SHAPE}))\s*$"
)
_NEGATED = re.compile(
    r"(?<![\w'-])((?:but\s+)?(?:not|no|never|except(?:\s+for)?|excluding|without|other\s+than))"
    r"(?:\s+(?:those|any|ones))?\s+$"
)
_HINTS = {
    "date": re.compile(rf"\d\d|last|past|this|day|winter|spring|summer|autumn|fall|{MONTH}"),
    "camera": re.compile("|".join(lex.CAMERAS)),
    "shape": re.compile("|".join(_SHAPES)),
    "medium": re.compile("video|clip|footage|only"),
}


class Found(NamedTuple):
    node: Node
    span: Span  # with its cue
    marks: list[Mark]


def find_facts(text: str) -> list[Found]:
    lowered = "".join(letter.lower()[0] for letter in text)
    if slashed := _pattern(_SLASHED).search(lowered):
        raise QueryError(f"{slashed[0]!r} could be day first or month first. Write the date like 2019-06-30.")
    phrases = [*_places(lowered), *_others(lowered)]
    phrases += _dates(
        lowered,
        about_the_file=bool(phrases or re.match(rf"\W*(?:show me |find )?{_PICTURES}\s+(?!of)", lowered)),
    )
    found: list[Found] = []
    for span, label, fact in sorted(phrases, key=lambda phrase: (phrase[0].start, -phrase[0].end)):
        floor = found[-1].span.end if found else 0
        if span.start >= floor:
            leaf = Concept(label, span, "fact", fact=fact)
            if cue := _NEGATED.search(lowered, max(floor, span.start - 40), span.start):
                marks = [Mark(Span(*cue.span(1)), "cue"), Mark(span, "unwanted")]
                found.append(Found(Not(leaf, marks[0].span, span), Span(cue.start(), span.end), marks))
            else:
                found.append(Found(leaf, span, [Mark(span, "wanted")]))
    return found


def of_options(since: str | None, until: str | None, place: str | None, at: Span) -> Iterator[Concept]:
    for link, words in (("since", since), ("until", until)):
        if words is not None:
            if not _pattern(DATED).fullmatch(words := words.strip().lower()):
                raise QueryError(f"{link} is {words!r}; give a year, a month or a day, such as 2019-06-30")
            yield Concept(
                f"taken {link} {words}", at, "fact", fact=Fact("date", (relative(link, _period(words)),))
            )
    if place is not None:
        if not (name := ", ".join(filter(None, map(_place_name, place.split(","))))):
            raise QueryError("place is empty; give a town, a region or a country")
        yield Concept(f"taken in {name}", at, "fact", fact=Fact("place", (name,)))


Phrase = tuple[Span, str, Fact]


def _period(words: str) -> Period:
    try:
        return period(words, date.today())
    except ValueError as error:
        raise QueryError(f"{words!r} is no date. Check its day and month.") from error


def _dates(text: str, about_the_file: bool) -> Iterator[Phrase]:
    """A season alone is a look ("a forest in winter"), and so is a year before a noun ("a 1969 car")."""
    for match in _pattern(_DATE).finditer(text) if _HINTS["date"].search(text) else ():
        link = " ".join((match["link"] or "in").split())
        first = match["first"]
        stands_alone = re.match(_ENDS.replace(" *", r"\s*") + rf"|\s+{_PICTURES}\b", text[match.end() :])
        is_dated = _pattern(DATED).fullmatch(match["last"] or first)
        is_look = _pattern(SEASON).fullmatch(first) and not (match["taken"] or about_the_file)
        is_a_time = (match["link"] or stands_alone) if is_dated else match["link"] and stands_alone
        if not is_a_time or (is_look and not is_dated):
            continue
        periods = [_period(words) for words in (first, *_pattern(_TIME).findall(match["others"] or ""))]
        if match["last"]:
            start, stop = periods[0], _period(match["last"])
            if "and" in match["joint"] and link != "between":
                periods = [start, stop]
            elif start.months and stop.months:
                months = range(start.months[0], start.months[0] + (stop.months[0] - start.months[0]) % 12 + 1)
                periods = [Period(months=tuple((month - 1) % 12 + 1 for month in months))]
            else:  # in "from March to May 2019", the year is that of both
                start = _period(f"{first} {stop.last[:4]}") if start.months else start
                periods = [Period(start.first, stop.last)]
        elif link in ("before", "after", "since", "until", "till", "up to"):
            latest = periods[0] if is_dated else _period(f"this {first.removeprefix('the ')}")
            periods = [relative(link, latest)]
        words = " ".join(text[match.start("first") : match.end()].split())
        label = f"taken {'in' if link in ('from', 'during') and not match['last'] else link} {words}"
        yield Span(*match.span()), label, Fact("date", tuple(periods))


def _place_name(words: str) -> str:
    name = folded(words).removeprefix("the ")
    return lex.PLACE_NAMES.get(name, name)


def _places(text: str) -> Iterator[Phrase]:
    """A name is a place after "in" or "from". An ordinary word needs "taken in" or "photos from"."""
    for match in _pattern(_BEFORE_A_PLACE).finditer(text):
        names, end, joint = list[str](), match.end(), ""
        while found := _place_at(text, end + len(joint), for_certain=match["taken"] is None or bool(names)):
            name, end = found
            names += [f"{names.pop()}, {name}" if joint.strip() == "," else name]
            if not (following := re.match(r"\s*,(?=\s)|\s+(?:or|and)\b", text[end:])):
                break
            joint = following[0]
        if names:
            start = match.end("pictures") if match["pictures"] else match.start()
            yield Span(start, end), f"taken in {' or '.join(names)}", Fact("place", tuple(names))


def _place_at(text: str, start: int, for_certain: bool) -> tuple[str, int] | None:
    """The longest name that starts here and that no noun follows, as one does in "in Paris style"."""
    words = re.match(r"(?:\s+[^\W\d][\w'.-]*){1,5}", text[start:])
    for end in reversed([start + word.end() for word in re.finditer(r"\S*\w", words[0])] if words else []):
        following = re.match(r"\s*(?:$|[,.;!?)\d]|(\w+))", text[end:])
        if following and (
            not following[1] or following[1] in lex.AFTER_A_PLACE or following[1].endswith("ing")
        ):
            typed = text[start:end]
            if typed.split()[0] == "the" and folded(typed)[4:] not in lex.WITH_THE:
                return None
            if (name := _place_name(typed)) and name not in lex.MONTHS and is_place(name, for_certain):
                return name, end
    return None


def _others(text: str) -> Iterator[Phrase]:
    for kind, pattern in _OTHERS.items():
        for match in _pattern(pattern).finditer(text) if _HINTS[kind].search(text) else ():
            value = " ".join((match["value"] or match["other"] or "photo").split())
            if kind == "camera":
                yield Span(*match.span()), f"taken with {value}", Fact("camera", (value,))
            elif kind == "shape":
                yield Span(*match.span()), f"{_SHAPES[value]} format", Fact("shape", (_SHAPES[value],))
            elif value in ("photo", "still"):
                yield Span(*match.span()), "photos only", Fact("medium", ("photo",))
            elif value != "clip" or _BEFORE_A_CLIP.search(text[: match.start()]):
                yield Span(*match.span()), "videos", Fact("medium", ("video",))
