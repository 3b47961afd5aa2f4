"""The workbench in a notebook. Requests travel over the kernel's own connection, so it opens no port."""

from threading import Thread
from typing import Any

import anywidget
import traitlets

from striate.workbench.exports.downloads import Download
from striate.workbench.handler import Handler
from striate.workbench.page import bundle
from striate.workbench.session import Session

MOST_DOWNLOAD_BYTES = 100 << 20


class Widget(Session, anywidget.AnyWidget):
    _esm = bundle()
    height = traitlets.Int(680).tag(sync=True)

    def __init__(self, handler: Handler, height: int) -> None:
        self.handler = handler
        anywidget.AnyWidget.__init__(self, height=height)
        self.on_msg(self._receive)

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # On a thread, so that slow work blocks neither the kernel nor the page's other requests.
        Thread(target=self._reply, args=(message["id"], message["request"]), daemon=True).start()

    def _reply(self, number: str, request: object) -> None:
        reply = self.handler.handle(request)
        if isinstance(reply, Download):
            if reply.size <= MOST_DOWNLOAD_BYTES:
                self.send({"id": number, "reply": {}, "name": reply.name}, [b"".join(reply.chunks())])
                return
            limit = MOST_DOWNLOAD_BYTES >> 20
            reply = {
                "error": f"A notebook downloads at most {limit} MB. Call the widget's to_frame() instead."
            }
        self.send({"id": number, "reply": reply})

    def __repr__(self) -> str:
        return f"<Workbench of {self.handler.engine.name}>"
