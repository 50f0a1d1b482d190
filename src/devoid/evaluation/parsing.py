"""The parser against labelled text. No photo or model takes part."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from devoid.datasets.tables import Row, read_table
from devoid.evaluation.captions import PHOTO_COLUMNS, read_captions
from devoid.evaluation.choice import read_questions
from devoid.evaluation.pairs import read_valse
from devoid.evaluation.results import Result, mean
from devoid.query import Query

_IRREGULAR = {"people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse"}
_OPTION = re.compile(r"This \w+ (?:includes (.+?)(?: but not (.+?))?|does not include (.+?))\.?")
_SENTENCE = re.compile(r"There is no (.+?) in the (?:image|video)")
_FLICKR_KINDS = {"salient absence": True, "false positive": False, "quotes and idioms": False}

Metric = Literal["exact reading", "unwanted found", "unwanted exact", "negation found", "left alone"]


class Case(NamedTuple):
    """A text, what is checked of its reading, and the truth."""

    metric: Metric
    text: str
    wanted: Collection[str] = ()
    unwanted: Collection[str] = ()

    def holds(self, query: Query) -> bool:
        match self.metric:
            case "exact reading":
                return _same(query.wanted, self.wanted) and _same(query.unwanted, self.unwanted)
            case "unwanted found":
                return all(any(_names(found, name) for found in query.unwanted) for name in self.unwanted)
            case "unwanted exact":
                return _same(query.unwanted, self.unwanted)
        return bool(query.unwanted) == (self.metric == "negation found")


def _stems(text: str) -> str:
    """Words in lower case, cut so that singular and plural agree."""
    words = (_IRREGULAR.get(word, word) for word in re.findall(r"\w+", text.lower()))
    return " ".join(
        re.sub(r"(?<=..)(?:(?<=[shx])es|ves|fe?|ies|y|s)$", "", word).rstrip("s") for word in words
    )


def _names(text: str, thing: str) -> bool:
    return f" {_stems(thing)} " in f" {_stems(text)} "


def _same(found: Iterable[str], truth: Iterable[str]) -> bool:
    return set(map(_stems, found)) == set(map(_stems, truth))


def _cases(text: str, wanted: Sequence[str] | None, unwanted: Sequence[str]) -> Iterator[Case]:
    """A paraphrase is judged only on the names that it kept. `wanted` is None where it is unknown."""
    if wanted is not None and all(_names(text, name) for name in (*wanted, *unwanted)):
        yield Case("exact reading", text, wanted, unwanted)
    if unwanted and all(_names(text, name) for name in unwanted):
        yield Case("unwanted found", text, (), unwanted)
        yield Case("unwanted exact", text, (), unwanted)


def read_cases(path: str | os.PathLike, truth: str | os.PathLike | None = None) -> list[Case]:
    """A labelled file, known by its columns. NegBench's files take their labels from `truth`."""
    if Path(path).suffix.lower() == ".json":
        texts = [text for _, *pair in read_valse(path) for text in pair]
        return [
            _polarity(text, bool(re.search(r"\b(?:no|not)\b|n't", text, re.IGNORECASE))) for text in texts
        ]
    row = read_table(path, [("query", "sentence", "captions", "caption_0")])[0]
    if "query" in row:
        rows = read_table(path, ["query", "wanted", "unwanted"])
        cases = [
            Case("exact reading", r.text("query"), _list(r, "wanted"), _list(r, "unwanted")) for r in rows
        ]
    elif "sentence" in row:
        kinds = [
            (r.text("sentence"), r["category"].lower()) for r in read_table(path, ["sentence", "category"])
        ]
        cases = [_polarity(text, _FLICKR_KINDS[kind]) for text, kind in kinds if kind in _FLICKR_KINDS]
    elif "negative_concept" in row and not truth:
        rows = read_table(path, ["captions", "negative_concept"])
        cases = [
            c for r in rows for t in r.strings("captions") for c in _cases(t, None, [r["negative_concept"]])
        ]
    elif not truth:
        raise ValueError(f"{path}: this file holds no labels; name its templates or labels with --truth")
    elif "captions" in row:
        cases = list(_against_sentences(path, truth))
    elif "caption_0" in read_table(truth, [("caption_0", "positive_objects")])[0]:
        cases = list(_against_templates(path, truth))
    else:
        cases = list(_against_labels(path, truth))
    if not cases:
        raise ValueError(
            f"{truth or path}: it labels none of the texts; check that the files belong together"
        )
    return cases


def _polarity(text: str, negated: bool) -> Case:
    return Case("negation found" if negated else "left alone", text)


def _list(row: Row, column: str) -> list[str]:
    return row.strings(column) if row[column].startswith("[") else [row[column]] * bool(row[column])


def _misaligned(path: str | os.PathLike, truth: str | os.PathLike) -> ValueError:
    return ValueError(
        f"{truth}: its rows are not those of {path}; name the templates that it was written from"
    )


def _against_sentences(path: str | os.PathLike, truth: str | os.PathLike) -> Iterator[Case]:
    texts, templates = (
        {file.name: captions for file, captions in read_captions(each, None).items()}
        for each in (path, truth)
    )
    for name, captions in texts.items():
        if len(templates.get(name, ())) != len(captions):
            raise _misaligned(path, truth)
        for text, template in zip(captions, templates[name], strict=True):
            if match := _SENTENCE.search(template):
                yield from _cases(text, None, [match[1]])


def _against_templates(path: str | os.PathLike, truth: str | os.PathLike) -> Iterator[Case]:
    questions, templates = read_questions(path, None), read_questions(truth, None)
    own, other = (
        [(q.file.name, q.answer, q.kind, len(q.options)) for q in qs] for qs in (questions, templates)
    )
    if own != other:
        raise _misaligned(path, truth)
    for question, template in zip(questions, templates, strict=True):
        for text, plain in zip(question.options, template.options, strict=True):
            if not (match := _OPTION.fullmatch(plain)):
                raise ValueError(f"{truth}: {plain[:80]!r} is no template; name the file before paraphrase")
            wanted = match[1].split(" and ") if match[1] else []
            yield from _cases(text, wanted, [name for name in match.groups()[1:] if name])


def _against_labels(path: str | os.PathLike, truth: str | os.PathLike) -> Iterator[Case]:
    """A true option wants the classes that it names and the photo holds, and denies the other named ones."""
    rows = read_table(truth, [PHOTO_COLUMNS, "positive_objects", "negative_objects"])
    held = {Path(row[row.column(PHOTO_COLUMNS)]).name: row.strings("positive_objects") for row in rows}
    classes = {name for row in rows for name in row.strings("negative_objects")}.union(*held.values()) - {""}
    stems = {name: f" {_stems(name)} " for name in sorted(classes, key=lambda name: (-len(name), name))}
    for question in read_questions(path, None):
        if (present := held.get(question.file.name)) is None:
            raise ValueError(f"{truth}: it has no row for {question.file.name}; name this set's labels")
        words = f" {_stems(text := question.options[question.answer])} "
        named = []
        for name, stem in stems.items():  # longest first, so that a name inside another is not counted
            if stem in words:
                named.append(name)
                words = words.replace(stem, " - ")
        if named:
            yield from _cases(
                text, [n for n in named if n in present], [n for n in named if n not in present]
            )


def parser_accuracy(
    method: str, subset: str, cases: Sequence[Case], readings: dict[str, Query]
) -> list[Result]:
    """The share of the cases that hold, by metric. `readings` has each text's."""
    return [
        mean(
            method,
            f"{subset}: {metric}",
            "accuracy",
            (c.holds(readings[c.text]) for c in cases if c.metric == metric),
        )
        for metric in sorted({case.metric for case in cases})
    ]
