"""Options that several commands take."""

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
exclude = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    callback=lambda _context, _option, globs: globs or None,
    help="Leave files out. Repeatable, and remembered for the folder; --exclude '' forgets them.",
)
fast = click.option(
    "--fast", is_flag=True, help="Index the whole-photo vector alone; a later run adds regions."
)
no_index = click.option("--no-index", is_flag=True, help="Answer from what is indexed already.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
