"""`devoid eval`"""

import click

from devoid.cli import eval_boxes, eval_photos


@click.group("eval")
def command() -> None:
    """Measure a model and method on a benchmark's own files."""


for subcommand in (*eval_photos.COMMANDS, *eval_boxes.COMMANDS):
    command.add_command(subcommand)
