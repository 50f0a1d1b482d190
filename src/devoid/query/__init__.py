"""English text to logic over affirmative concepts, by rule."""

from .parser import MAX_LENGTH, MAX_NESTING, cues, parse
from .polarity import flip, flip_part
from .reading import Mark, Query, QueryError
from .signals import Cue
from .tree import And, Concept, Condition, Node, Not, Or, Span, Subject

__all__ = [
    "MAX_LENGTH",
    "MAX_NESTING",
    "And",
    "Concept",
    "Condition",
    "Cue",
    "Mark",
    "Node",
    "Not",
    "Or",
    "Query",
    "QueryError",
    "Span",
    "Subject",
    "cues",
    "flip",
    "flip_part",
    "parse",
]
