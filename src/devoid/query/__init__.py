"""English text to logic over affirmative concepts, by rule."""

from .parser import MAX_LENGTH, MAX_NESTING, as_query, cues, parse
from .phrases import indefinite
from .polarity import flip, flip_part
from .reading import Mark, Query, QueryError, Role, children, leaves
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
    "Role",
    "Span",
    "Subject",
    "as_query",
    "children",
    "cues",
    "flip",
    "flip_part",
    "indefinite",
    "leaves",
    "parse",
]
