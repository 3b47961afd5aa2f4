"""The workbench in a browser tab, served on this machine's loopback address from a thread."""

import os
import socket
import time
import webbrowser
from threading import Thread
from typing import Self

import uvicorn

from striate.errors import StriateError
from striate.workbench.handler import Handler
from striate.workbench.session import Session
from striate.workbench.web_app import WebApp

_CLOSING_SECONDS = 2


class Server(Session):
    """Serves `url` until it is closed. It can be used in a `with` block."""

    def __init__(self, handler: Handler, port: int = 0) -> None:
        self.handler, self._app, listener = handler, WebApp(handler), _listen(port)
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
        try:
            while self._thread.is_alive():
                time.sleep(0.2)
        except KeyboardInterrupt:
            self.close()

    def close(self) -> None:
        self.handler.close()
        self._server.should_exit = True
        # The port is free at once, but the thread ends only with the last step of the work under way.
        self._thread.join(_CLOSING_SECONDS)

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
