"""Write the command reference from the commands' own help: python docs/generate_commands.py"""

from collections.abc import Iterator
from pathlib import Path

import click

from devoid.cli import devoid

PAGE = Path(__file__).with_name("commands.md")


def sections(command: click.Command, context: click.Context) -> Iterator[str]:
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            yield from sections(child, click.Context(child, context, name, **child.context_settings))


def reference() -> str:
    root = click.Context(devoid, info_name="devoid", terminal_width=100, **devoid.context_settings)
    opening = (
        "# Commands\n\nThe help of every command. `python docs/generate_commands.py` writes this page.\n"
    )
    return "\n".join([opening, *sections(devoid, root)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
