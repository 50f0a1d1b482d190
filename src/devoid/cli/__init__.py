"""The `devoid` command."""

import os
import sys
from importlib import import_module

import click

# Each is a module of this package with a click command named `command`, imported only when run.
COMMANDS = ("search", "detect", "index", "filter", "parse", "serve", "eval", "calibrate", "covand", "train")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"devoid.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="devoid")
def devoid() -> None:
    """Find photos and objects from descriptions that say what is not there."""


def main() -> None:
    """Run the command. An ordinary mistake ends with one line and exit code 2."""
    # The work is spread over threads already, and BLAS's own would spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(devoid(prog_name="devoid", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        _fail("interrupted; finished work is kept, and the same command resumes", 130)
    except click.ClickException as error:
        _fail(error.format_message())
    except (ValueError, OSError, ImportError) as error:
        if os.environ.get("DEVOID_DEBUG"):
            raise
        _fail(str(error))


def _fail(message: str, code: int = 2) -> None:
    from devoid.system import printable

    click.echo(f"devoid: {printable(message)}", err=True)
    sys.exit(code)
