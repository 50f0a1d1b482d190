"""What a terminal can do: links, inline pictures, words that start with a dash, and pipes that close."""

import base64
import io
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from devoid.media import Photo, jpeg_bytes
from devoid.system import clock, printable

PREVIEW_SIDE = 320  # pixels
_PREVIEW_ROWS = 8
_KITTY_CHUNK = 4096
_SIGPIPE = 141  # the shell's code for a program whose reader has gone


class QueryCommand(click.Command):
    """A command whose query may start with a dash, and which ends quietly when its reader does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # click's `ignore_unknown_options` would find -h in "-horse", and pass a mistyped --option as a query.
        options = {n: p for p in self.get_params(ctx) if isinstance(p, click.Option) for n in p.opts}
        named: list[str] = []
        words: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                words += rest
            elif arg in options and not options[arg].is_flag:
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, args if ctx.resilient_parsing else [arg])
                named += [arg, value]
            else:
                (named if arg in options or arg.startswith("--") else words).append(arg)
        return super().parse_args(ctx, [*named, "--", *words])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            discard_output()
            sys.exit(_SIGPIPE)


def discard_output() -> None:
    """Send standard output nowhere, now that its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def clear_of_progress() -> AbstractContextManager[Any]:
    """Lift the progress bar while something else is printed."""
    from tqdm import tqdm

    return tqdm.external_write_mode() if sys.stderr.isatty() else nullcontext()


def complete_folder(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def as_argument(path: Path) -> str:
    """A path that no other command can take for an option."""
    return "./" * str(path).startswith("-") + str(path)


def is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def link(path: Path) -> str:
    """A path that is safe to print, and on a terminal opens with a click (OSC 8)."""
    text = printable(as_argument(path))
    return f"\x1b]8;;{path.absolute().as_uri()}\x1b\\{text}\x1b]8;;\x1b\\" if is_terminal() else text


def moment(seconds: float | None) -> str:
    """What follows a clip's name: its time, as a player shows it."""
    return "" if seconds is None else f" at {clock(seconds)}"


def picture_protocol() -> str | None:
    """How this terminal takes pictures, if it does. Multiplexers inherit the variables and show nothing."""
    term, program = os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM")
    if not is_terminal() or "TMUX" in os.environ or term.startswith(("screen", "tmux")):
        return None
    if term in ("xterm-kitty", "xterm-ghostty"):
        return "kitty"
    if program in ("iTerm.app", "WezTerm") or (not program and os.environ.get("LC_TERMINAL") == "iTerm2"):
        return "iterm2"
    return None


def inline_picture(photo: Photo, protocol: str) -> str:
    """The escape sequence that shows a small copy of a photo at the cursor."""
    if protocol == "iterm2":
        data = jpeg_bytes(photo, PREVIEW_SIDE)
        settings = f"inline=1;size={len(data)};height={_PREVIEW_ROWS}"
        return f"\x1b]1337;File={settings}:{base64.b64encode(data).decode()}\a"
    image, buffer = photo.image(), io.BytesIO()
    image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    image.save(buffer, "PNG", compress_level=1)
    text = base64.b64encode(buffer.getvalue()).decode()
    first = f"a=T,f=100,q=2,r={_PREVIEW_ROWS},"  # show a PNG, and send no reply
    chunks = [text[start : start + _KITTY_CHUNK] for start in range(0, len(text), _KITTY_CHUNK)]
    return "".join(
        f"\x1b_G{first * (n == 1)}m={int(n < len(chunks))};{chunk}\x1b\\" for n, chunk in enumerate(chunks, 1)
    )
