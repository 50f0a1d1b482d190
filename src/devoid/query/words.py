"""The two long lists, of English words and of place names. Each is read only when a query needs it."""

import re
import unicodedata
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("lists")
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "ı": "i", "đ": "d", "æ": "ae", "œ": "oe", "ð": "d"})


def folded(text: str) -> str:
    """In lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN_LETTERS)
    return " ".join(re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c))))


def is_english(word: str) -> bool:
    return _is_listed("english", word)


def is_place(name: str, for_certain: bool) -> bool:
    """Without `for_certain`, also a small town, or one whose name is an ordinary word."""
    return _is_listed("places", name) or (not for_certain and _is_listed("places", f"{name}?"))


def one_slip_apart(typed: str, word: str) -> bool:
    """Whether one letter was added, left out, changed, or swapped with its neighbour."""
    if typed == word or abs(len(typed) - len(word)) > 1:
        return False
    i = next(
        (i for i, (a, b) in enumerate(zip(typed, word, strict=False)) if a != b), min(len(typed), len(word))
    )
    swapped = typed[i : i + 2] == word[i : i + 2][::-1] and typed[i + 2 :] == word[i + 2 :]
    return swapped or typed[i + 1 :] in (word[i:], word[i + 1 :]) or typed[i:] == word[i + 1 :]


@cache
def _content(name: str) -> bytes:
    return b"\n" + (FOLDER / f"{name}.txt").read_bytes().replace(b"\r", b"")


def _is_listed(name: str, entry: str) -> bool:
    """A binary search over the file's sorted lines, which is quicker than building a set of them."""
    content, wanted = _content(name), entry.encode(errors="replace")
    low, high = 1, len(content)
    while low < high:
        start = content.rfind(b"\n", 0, (low + high) // 2) + 1
        end = content.find(b"\n", start)
        if content[start:end] == wanted:
            return True
        low, high = (end + 1, high) if content[start:end] < wanted else (low, start)
    return False
