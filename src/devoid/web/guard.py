"""Who may ask: the checks that stand before every request, and the headers on every answer."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 50_000_000  # bytes
_TOO_LARGE = f"the upload is past the limit of {MAX_UPLOAD // 10**6} MB; send a smaller copy"
_OLD_ADDRESS = """<!doctype html><html lang="en"><meta charset="utf-8"><title>devoid</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<h1>This address no longer works</h1>
<p>Each start of <code>devoid serve</code> prints a new address. Open the whole of the latest one, from the
terminal in which it runs. Your index and your answers are kept.</p></html>"""


class Guard:
    """The token is never put in a cookie, which a browser would send to every other port of this machine."""

    def __init__(self, app: ASGIApp, token: str, port: int, policy: str) -> None:
        self.app, self.token = app, token.encode()
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self.headers = {
            "Cache-Control": "no-store",
            "Content-Security-Policy": policy,
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_UPLOAD:  # a chunked body declares no length
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self.headers.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope))
        answer: ASGIApp = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        if refusal and scope["path"] == "/" and "text/html" in Request(scope).headers.get("accept", ""):
            answer = HTMLResponse(_OLD_ADDRESS, refusal[0])
        await answer(scope, counted, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        if host not in self.hosts:
            return 403, "this server answers only at the address that `devoid serve` printed"
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return 403, "requests from other pages are refused"
        token = request.query_params.get("token") or headers.get("authorization", "").removeprefix("Bearer ")
        if not secrets.compare_digest(token.encode(), self.token):
            return 403, "the token is missing or old; open the whole address that `devoid serve` printed"
        if int(headers.get("content-length", 0)) > MAX_UPLOAD:
            return 413, _TOO_LARGE
        return None
