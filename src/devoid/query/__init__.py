"""English text to logic over affirmative concepts, by rule."""

from .english import MAX_NESTING, cues
from .facts import Fact
from .parser import MAX_LENGTH, as_query, parse
from .parts import Part, flipped, parts
from .phrases import indefinite
from .polarity import flip, flip_part
from .reading import Mark, Query, QueryError, Role, children, leaves, rewritten
from .signals import Cue
from .tree import And, Concept, Condition, Count, Node, Not, Or, Span, Subject

__all__ = [
    "MAX_LENGTH",
    "MAX_NESTING",
    "And",
    "Concept",
    "Condition",
    "Count",
    "Cue",
    "Fact",
    "Mark",
    "Node",
    "Not",
    "Or",
    "Part",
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
    "flipped",
    "indefinite",
    "leaves",
    "parse",
    "parts",
    "rewritten",
]
