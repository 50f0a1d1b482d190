"""Options that several commands take."""

from collections.abc import Callable
from typing import Any

import click

model = click.option(
    "--model",
    metavar="NAME",
    help="Whole-photo model: a hub name, a folder, or open_clip:ARCHITECTURE:FILE.  [default: SigLIP 2 base]",
)
detector = click.option(
    "--detector", metavar="NAME", help="Region model: a hub name or a folder.  [default: OWL-ViT B/32]"
)
method = click.option(
    "--method", type=click.Choice(["logic", "correct", "plain"]), default="logic", show_default=True
)
unwanted = click.option(
    "--not",
    "unwanted",
    metavar="TEXT",
    multiple=True,
    help="Something unwanted, in any language. Repeatable.",
)
_FACTS = (
    click.option(
        "--since", metavar="DATE", help="Taken in or after this year, month or day, such as 2019-06."
    ),
    click.option("--until", metavar="DATE", help="Taken in or before this year, month or day."),
    click.option("--place", metavar="NAME", help="Taken in this town, region or country."),
)


def facts(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `parse` takes as keywords."""
    for option in reversed(_FACTS):
        command = option(command)
    return command


exclude = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    callback=lambda _context, _option, globs: globs or None,
    help="Leave files out. Repeatable. Only `devoid index` remembers them; --exclude '' sets those aside.",
)
fast = click.option(
    "--fast", is_flag=True, help="Index the whole-photo vector alone; a later run adds regions."
)
no_index = click.option("--no-index", is_flag=True, help="Answer from what is indexed already.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
