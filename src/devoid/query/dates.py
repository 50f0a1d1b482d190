"""The words for a time to a `Period`."""

from __future__ import annotations

import re
from datetime import date, timedelta

from . import lexicon as lex
from .facts import Period

_MONTH = rf"(?:{'|'.join(f'{name}|{name[:3]}' for name in lex.MONTHS)}|sept)"
_SEASON = r"(?:winter|spring|summer|autumn|fall)"
_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d(?:st|nd|rd|th)?"
_UNIT = r"(?:day|week|month|year)"
DATED = (  # what can only be a time
    rf"(?:{_YEAR}-[01]\d(?:-[0-3]\d)?(?!\d)|(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? (?:of )?{_YEAR}"
    rf"|(?:the )?{_SEASON} (?:of )?{_YEAR}|(?:the )?(?:19|20)\d0s|{_YEAR}|yesterday|today"
    rf"|(?:the )?(?:last|past) (?:\d\d?\d?|{'|'.join(lex.CARDINALS)}) {_UNIT}s?"
    rf"|(?:last|this) (?:{_UNIT}|{_SEASON}|{_MONTH}))"
)
MONTH, SEASON = rf"(?:{'|'.join(lex.MONTHS)})", rf"(?:the )?{_SEASON}"
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_FIRST_MONTHS = {"winter": 12, "spring": 3, "summer": 6, "autumn": 9}


def period(words: str, today: date) -> Period:
    """The period of words that `DATED`, `MONTH` or `SEASON` match. ValueError for a day that no month has."""
    parts = re.findall(r"[a-z]+|\d+", words.replace("fall", "autumn"))
    numbers = [int(part) for part in parts if part.isdigit()]
    year = next((number for number in numbers if number > 1000), None)
    month = next(
        (
            n
            for n, name in enumerate(lex.MONTHS, 1)
            for part in parts
            if len(part) > 2 and name.startswith(part)
        ),
        None,
    )
    season = next((part for part in parts if part in _FIRST_MONTHS), "")
    if parts[0] in ("yesterday", "today"):
        return _days(day := today - timedelta(parts[0] == "yesterday"), day)
    if year is None and {"last", "past", "this"} & set(parts):
        return _recent(parts, month or _FIRST_MONTHS.get(season), 3 if season else 1, today)
    if year is None:
        return Period(months=(month,) if month else (), season=season)
    if season:  # the winter of a year may be either of its two
        return Period(*_bounds(_months(year, 1, 14 if season == "winter" else 12)), season=season)
    if parts[-1] == "s":
        return _months(year, 1, 120)
    numbers.remove(year)
    month = month or (numbers.pop(0) if numbers else None)
    if month and numbers:
        return _days(day := date(year, month, numbers[0]), day)
    return _months(year, 1, 12) if month is None else _months(year, month, 1)


def _recent(parts: list[str], first_month: int | None, months: int, today: date) -> Period:
    """ "Last summer" is the latest that has ended, and "last week" the calendar's week before this one."""
    back, unit = int("this" not in parts), parts[-1].removesuffix("s")
    if first_month:
        periods = [_months(today.year - n, first_month, months) for n in range(3)]
        return next(
            each
            for each in periods
            if (each.last < today.isoformat() if back else each.first <= today.isoformat())
        )
    if parts[-2] not in ("last", "this"):
        count = int(parts[-2]) if parts[-2].isdigit() else lex.CARDINALS.index(parts[-2]) + 1
        return _days(today - timedelta(count * _DAYS[unit]), today)
    if unit == "year":
        return _months(today.year - back, 1, 12)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return _months(year, month + 1, 1)
    first = today - timedelta(back if unit == "day" else today.weekday() + 7 * back)
    return _days(first, first + timedelta(_DAYS[unit] - 1))


def _months(year: int, month: int, count: int) -> Period:
    years, following = divmod(month - 1 + count, 12)
    return _days(date(year, month, 1), date(year + years, following + 1, 1) - timedelta(1))


def _days(first: date, last: date) -> Period:
    return Period(first.isoformat(), last.isoformat())


def _bounds(own: Period) -> tuple[str, str]:
    return own.first, own.last


def relative(preposition: str, own: Period) -> Period:
    """The time before, after, since or until a period."""
    if preposition == "before":
        return Period(last=(date.fromisoformat(own.first) - timedelta(1)).isoformat())
    if preposition == "after":
        return Period(first=(date.fromisoformat(own.last) + timedelta(1)).isoformat())
    return Period(first=own.first) if preposition == "since" else Period(last=own.last)
