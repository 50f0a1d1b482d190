"""negspacy's NegEx in place of devoid's parser, off the shelf."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from devoid.evaluation.methods import CHOICE_PRIOR, Scorer
from devoid.library import Library
from devoid.query import MAX_LENGTH, And, Concept, Node, Not, Query, Span
from devoid.system import require

_PIPELINE = "en_core_web_sm"


@cache
def _pipeline() -> tuple[Any, Any]:
    spacy = require("spacy", "negex")
    require("negspacy.negation", "negex")  # registers the component
    try:
        nlp = spacy.load(_PIPELINE, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise OSError(
            f"NegEx needs spaCy's English model; run `python -m spacy download {_PIPELINE}`"
        ) from error
    terms = require("negspacy.termsets", "negex").termset("en").get_patterns()
    return nlp, nlp.create_pipe("negex", config={"neg_termset": terms})


def read(texts: Sequence[str]) -> list[Query]:
    """Each noun chunk is a concept, unwanted where NegEx says so."""
    nlp, negex = _pipeline()
    queries = []
    for doc in nlp.pipe(text[:MAX_LENGTH] for text in texts):
        # NegEx looks for its cue before a span, so "no" may not be a part of it.
        chunks = (chunk[1:] if chunk[0].pos_ == "DET" else chunk for chunk in doc.noun_chunks)
        doc.ents = [doc.char_span(c.start_char, c.end_char, "THING") for c in chunks if len(c)]
        nodes: list[Node] = []
        for thing in negex(doc).ents:
            concept = Concept(thing.text.lower(), span := Span(thing.start_char, thing.end_char))
            nodes.append(Not(concept, span, span) if thing._.negex else concept)
        queries.append(Query(doc.text, And(tuple(nodes)), doc.text, None, ()))
    return queries


def scorer(library: Library) -> Scorer:
    """The embedding correction, for choosing among captions, of what NegEx finds negated."""
    _pipeline()
    return lambda texts: library.score(read(texts), "correct", CHOICE_PRIOR)
