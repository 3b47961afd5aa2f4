"""The workbench in a notebook. Requests travel over the kernel's own connection, so it opens no port."""

from contextvars import copy_context
from threading import Thread
from typing import Any

import anywidget
import traitlets

from striate.workbench.exports import Download
from striate.workbench.handler import Handler
from striate.workbench.page import bundle
from striate.workbench.session import Session

MAX_DOWNLOAD_BYTES = 100 << 20


class Widget(Session, anywidget.AnyWidget):
    _esm = bundle()
    height = traitlets.Int(680).tag(sync=True)

    def __init__(self, handler: Handler, height: int) -> None:
        self.handler = handler
        anywidget.AnyWidget.__init__(self, height=height)
        self.on_msg(self._receive)

    def close(self) -> None:
        self.handler.close()
        super().close()

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # On a thread, so that slow work blocks neither the kernel nor the page's other requests.
        # The context tells ipykernel which request, and so which subshell, a reply belongs to.
        Thread(target=copy_context().run, args=(self._reply, message), daemon=True).start()

    def _reply(self, message: dict[str, Any]) -> None:
        # The key is not "id", since ipykernel remembers each of those until the page sends it back.
        tag, reply = message["tag"], self.handler.handle(message["request"])
        if not isinstance(reply, Download):
            self.send({"tag": tag, "reply": reply})
        elif reply.size <= MAX_DOWNLOAD_BYTES:
            self.send({"tag": tag, "reply": {}, "name": reply.name}, [b"".join(reply.chunks())])
        else:
            limit = MAX_DOWNLOAD_BYTES >> 20
            error = f"A notebook downloads at most {limit} MB. Call the widget's to_frame() instead."
            self.send({"tag": tag, "reply": {"error": error}})

    def __repr__(self) -> str:
        return f"<Workbench of {self.handler.engine.name}>"
