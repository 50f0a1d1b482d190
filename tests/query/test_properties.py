"""Seeded texts of the words that the rules react to, and of any characters."""

import random
import sys
from itertools import pairwise

import pytest

from devoid.query import MAX_LENGTH, QueryError, cues, english, flip, flip_part, lexicon, parse
from devoid.query.reading import leaves

LISTS = [sorted(words) for words in vars(lexicon).values() if isinstance(words, frozenset)]
COMMON = ["a", "the", "no", "not", "with", "without", "is", "and", "or", "of", "dog", "hats", "red", "it"]
ODD = [*",.()\"'-:", "-cat", "isn't", "hatless", "unlit", "free", "non", "nobody", "wearing", "'s"]


def sentence(rng):
    pools = [rng.choice([COMMON, COMMON, ODD, rng.choice(LISTS)]) for _ in range(rng.randint(1, 12))]
    return " ".join(map(rng.choice, pools))


def characters(rng):
    return "x" + "".join(chr(rng.randrange(rng.choice([128, 0x3000, 0x110000]))) for _ in range(20))


def check(text):
    query = parse(text)
    assert query.wanted or query.unwanted
    assert all(query.wanted + query.unwanted)
    assert hash(query) == hash(parse(text))
    assert "\n" not in query.describe()
    spans = [leaf.span for leaf, _ in leaves(query.tree)] + [cue.span for cue in cues(text)]
    spans += [span for negation in query.negations for span in (negation.cue, negation.scope)]
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(a.span.end <= b.span.start for a, b in pairwise(query.marks))
    assert {cue.span for cue in cues(text)} == {negation.cue for negation in english.read(text).negations}
    assert flip(text) != ""
    for span, role in query.marks:
        assert role == "cue" or flip_part(query, span)


@pytest.mark.parametrize("make", [sentence, characters])
def test_any_text_parses_with_its_spans_inside_it(make):
    rng = random.Random(0)
    for _ in range(600):
        check(make(rng))


def test_case_and_spacing_change_nothing():
    rng = random.Random(1)
    for _ in range(600):
        text = sentence(rng)
        plain, other = parse(text), parse(" " + text.upper().replace(" ", " \t  ") + "\n")
        assert (plain.describe(), plain.affirmative) == (other.describe(), other.affirmative), text


def calls(text):
    """Work counted in function calls, which a busy machine does not change."""
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        parse(text)
    except QueryError:
        pass
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "unit",
    ["no cat, ", "dog ", "red ", "very ", "the ", "not ", "is ", '" ', "a cat is not and ", "hatless "],
)
def test_work_grows_linearly(unit):
    repeats = MAX_LENGTH // len(unit) // 4
    assert calls(unit * repeats * 4) < 5 * calls(unit * repeats)
