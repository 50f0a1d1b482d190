"""`devoid eval`"""

import click

from devoid.cli import eval_boxes, eval_choice, eval_filter, eval_photos, eval_texts


@click.group("eval")
def command() -> None:
    """Measure a model and method on a benchmark's own files."""


for subcommand in (*eval_choice.COMMANDS, *eval_photos.COMMANDS, *eval_boxes.COMMANDS, *eval_texts.COMMANDS):
    command.add_command(subcommand)
command.add_command(eval_filter.command)
