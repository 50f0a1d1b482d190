"""`devoid parse`: show how a text is read."""

import json
from collections.abc import Iterator
from dataclasses import fields, is_dataclass

import click

from devoid.query import And, Concept, Condition, Node, Not, Or, Span, Subject, children, parse


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("text", default="")
@click.option("--not", "exclude", multiple=True, metavar="TEXT", help="Also exclude this, in any language.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
def command(text: str, exclude: tuple[str, ...], as_json: bool) -> None:
    """Show how TEXT is read: what is wanted, what is not, and why."""
    query = parse(text, exclude)
    if query.language != "en":  # only then is a model loaded
        from devoid.detection import Detector

        query = Detector().read(query)
    if as_json:
        names = (
            "text",
            "wanted",
            "unwanted",
            "affirmative",
            "tree",
            "instance",
            "marks",
            "language",
            "notes",
        )
        click.echo(json.dumps({name: getattr(query, name) for name in names}, default=_record))
        return
    lines = [query.describe(), "", "For photos:", *_outline(query.tree, text)]
    if query.instance:
        lines += ["", "For detection:", *_outline(query.instance, text)]
    click.echo("\n".join(lines).encode(errors="replace").decode())


def _record(node: object) -> dict[str, object]:
    assert is_dataclass(node)
    return {"type": type(node).__name__.lower()} | {f.name: getattr(node, f.name) for f in fields(node)}


def _outline(node: Node, text: str, depth: int = 1) -> Iterator[str]:
    def where(span: Span) -> str:
        return f"[{span.start}:{span.end}]" if span.end > span.start else "(--not)"

    def quote(span: Span) -> str:
        return f"{text[span.start : span.end]!r} {where(span)}"

    match node:
        case And(operands=()):
            return
        case Concept():
            line = f"{node.kind} {node.text!r} {where(node.span)}"
        case Condition():
            line = f"{node.kind} {node.target!r} {where(node.span)}, as in {node.phrase!r}"
        case Not():
            line = (
                f"not: cue {quote(node.cue)}, scope {quote(node.scope)}"
                if node.cue.start < len(text)
                else "not"
            )
        case Subject():
            line = f"subject {node.noun!r}" + (", judged one by one" if node.bound else "")
        case And() | Or():
            line = type(node).__name__.lower()
    yield "  " * depth + line
    for child in children(node):
        yield from _outline(child, text, depth + 1)
