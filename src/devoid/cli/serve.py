"""`devoid serve`"""

import os
import threading
import time
from contextlib import suppress

import click

from devoid.cli import notices, options
from devoid.library import Library
from devoid.system import require

_PATIENCE = 2  # seconds for the work in hand after Ctrl-C


@click.command("serve")
@click.argument("folder", default=".")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free port]")
@options.fast
@options.no_index
@options.exclude
@options.model
@options.detector
def command(
    folder: str,
    port: int,
    fast: bool,
    no_index: bool,
    exclude: tuple[str, ...] | None,
    model: str | None,
    detector: str | None,
) -> None:
    """Search FOLDER in a web page on this machine, while it is being indexed."""
    require("fastapi", "web")
    require("uvicorn", "web")
    from devoid.web import Indexer, Server

    server = Server(Indexer(Library(folder, model, detector, exclude), fast, update=not no_index), port)
    with suppress(KeyboardInterrupt):
        click.echo(server.url)
        notices.notice("Open this address in a browser, and keep it to yourself. Ctrl-C stops the server.")
        server.serve_and_index()
    notices.notice("Stopped. What was indexed is kept.")
    _leave()


def _leave() -> None:
    """End soon even if a thread is in a download or a long video. Each indexed file is committed already."""
    deadline = time.monotonic() + _PATIENCE
    with suppress(KeyboardInterrupt):
        while threading.active_count() > 1 and time.monotonic() < deadline:
            time.sleep(0.02)
    if threading.active_count() > 1:
        os._exit(0)
