"""The `devoid` command."""

import io
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module

import click

# Each is a module of this package with a click command named `command`, imported only when run.
COMMANDS = (
    "search",
    "detect",
    "index",
    "filter",
    "answers",
    "parse",
    "serve",
    "eval",
    "calibrate",
    "covand",
    "train",
)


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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe gets names as the file system spells them
            stream.reconfigure(
                encoding=None if stream.isatty() else sys.getfilesystemencoding(), errors="backslashreplace"
            )
    try:
        # On Windows click would turn `--exclude "*.png"` into the files that match it.
        sys.exit(devoid(prog_name="devoid", standalone_mode=False, windows_expand_args=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        with suppress(SystemExit, OSError):
            sys.stdout.flush()
            _fail("interrupted; finished work is kept, and the same command resumes")
        if threading.active_count() > 1 and "ray" not in sys.modules:  # they may be deep inside a model
            os._exit(130)
        sys.exit(130)
    except RecursionError:
        _fail("a path or a file is nested too deeply; use a shorter one")
    except click.ClickException as error:
        _fail(error.format_message())
    except (ValueError, OSError, ImportError) as error:
        if os.environ.get("DEVOID_DEBUG"):
            raise
        is_bare = isinstance(error, OSError) and error.strerror and error.filename
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if is_bare else str(error))  # type: ignore[union-attr]


def _fail(message: str) -> None:
    from devoid.system import printable

    click.echo(f"devoid: {printable(message)}", err=True)
    sys.exit(2)
