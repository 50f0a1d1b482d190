"""The app on a loopback port, with indexing beside it."""

import logging
import secrets
import socket
from types import FrameType

import uvicorn

from devoid.web.app import create_app
from devoid.web.indexer import Indexer


class Server(uvicorn.Server):
    """Listens from the moment that it is made, so `url` can be opened at once. Port 0 takes a free one."""

    def __init__(self, indexer: Indexer, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            cause = error.strerror.partition(" (")[0] if error.strerror else error
            raise OSError(f"port {port}: {cause}; choose another --port, or leave it out") from error
        # asyncio sets this only on sockets of its own making. Without it each answer waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.indexer, self.url = indexer, f"http://127.0.0.1:{port}/?token={token}"
        config = uvicorn.Config(
            create_app(indexer, token, port),
            access_log=False,  # it would hold the token and the queries
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)

    def serve_and_index(self) -> None:
        """Until Ctrl-C, or until `should_exit` is set."""
        self.indexer.start()
        try:
            self.run([self._socket])
        finally:
            self.indexer.stop()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.indexer.stop()
        logging.getLogger("uvicorn.error").disabled = True  # requests that are cut short are no errors
        super().handle_exit(sig, frame)
