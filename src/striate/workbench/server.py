"""The workbench in a browser tab, served on this machine's loopback address from a thread."""

import asyncio
import json
import os
import secrets
import socket
import time
import webbrowser
from contextlib import suppress
from threading import Thread
from typing import Self
from urllib.parse import quote

import uvicorn
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from striate.errors import StriateError
from striate.workbench.exports import Download
from striate.workbench.handler import Handler, Reply
from striate.workbench.page import page
from striate.workbench.session import Session

MAX_REQUEST_BYTES = 8 << 20
_CLOSING_SECONDS = 2
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _WebApp:
    """The page and its one endpoint over HTTP, behind guards against other sites and other users.

    `ticket` is good for one redirect to the page. The browser is started with it in place of the token, since
    other users of the machine can read a command line.
    """

    def __init__(self, handler: Handler) -> None:
        self.handler = handler
        self.token = secrets.token_urlsafe(32)
        self.ticket: str | None = secrets.token_urlsafe(32)
        routes = [Route("/", self._page), Route("/api", self._api, methods=["POST"])]
        self.asgi = Starlette(routes=routes, exception_handlers={HTTPException: _refusal})

    async def _page(self, request: Request) -> Response:
        _check_source(request)
        if self.ticket and _is_same(request.query_params.get("ticket", ""), self.ticket):
            self.ticket = None
            return RedirectResponse(f"/?token={self.token}", 303, _HEADERS)
        self._check_token(request.query_params.get("token", ""))
        html, policy = page(self.handler.engine.name)
        return HTMLResponse(
            html, headers=_HEADERS | {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
        )

    async def _api(self, request: Request) -> Response:
        _check_source(request)
        self._check_token(request.headers.get("Authorization", "").removeprefix("Bearer "))
        reply = await self._handled(await _message(request))
        if isinstance(reply, Download):
            headers = _HEADERS | {"X-File-Name": quote(reply.name)}
            return StreamingResponse(reply.chunks(), 200, headers, "application/octet-stream")
        return _json(reply)

    async def _handled(self, message: object) -> Reply | Download:
        """Gives up on closing: work such as compiling cannot stop at once, and uvicorn would log a traceback."""
        work = asyncio.ensure_future(run_in_threadpool(self.handler.handle, message))
        while not work.done():
            if self.handler.is_closed:
                raise HTTPException(503, "The workbench has stopped.")
            await asyncio.wait([work], timeout=0.2)
        return work.result()

    def _check_token(self, given: str) -> None:
        if not _is_same(given, self.token):
            raise HTTPException(403, "This needs the address that Striate printed, with its token.")


def _check_source(request: Request) -> None:
    """A foreign Host is a site that has pointed its name at this machine. Any port will do, for SSH tunnels."""
    host = request.headers.get("Host", "")
    name, _, port = host.partition(":")
    is_local = name in _LOOPBACK_NAMES and (port.isdigit() or not port)
    if not is_local or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(403, "The workbench answers its own page only.")


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


async def _message(request: Request) -> object:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise HTTPException(413, f"A request may have at most {MAX_REQUEST_BYTES >> 20} MB.")
        return json.loads(body)
    except (ClientDisconnect, RecursionError, ValueError) as error:
        raise HTTPException(400, "A request must be JSON.") from error


def _json(reply: object, status: int = 200) -> Response:
    return Response(to_json(reply), status, _HEADERS, "application/json")


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _json({"error": error.detail}, error.status_code)


class Server(Session):
    """Serves `url` until it is closed. It can be used in a `with` block."""

    def __init__(self, handler: Handler, port: int = 0) -> None:
        self.handler, self._app, listener = handler, _WebApp(handler), _listen(port)
        self._address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        self.url = f"{self._address}?token={self._app.token}"
        # An access log would hold the token.
        config = uvicorn.Config(
            self._app.asgi,
            log_config=None,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=([listener],), name="striate-server", daemon=True)
        self._thread.start()

    def open_browser(self) -> None:
        # On a thread, since a text browser keeps the call waiting.
        Thread(
            target=webbrowser.open, args=(f"{self._address}?ticket={self._app.ticket}",), daemon=True
        ).start()

    def wait(self) -> None:
        """Until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                time.sleep(0.2)
        self.close()

    def close(self) -> None:
        self.handler.close()
        self._server.should_exit = True
        # The port is free at once, but the thread ends only with the last step of the work under way.
        self._thread.join(_CLOSING_SECONDS)
        self.handler.finish_saving()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Workbench of {self.handler.engine.name} at {self._address}>"


def _listen(port: int) -> socket.socket:
    # asyncio sends small replies without delay only on a socket that names TCP.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # Lets a restart take the same port. On Windows it would let anyone take it.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise StriateError(
            f"Cannot use port {port}: {error.strerror}. Choose another, or leave it out."
        ) from error
    return listener
