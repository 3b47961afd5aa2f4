"""The workbench in a notebook. Requests travel over the kernel's own connection, so it opens no port."""

from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import anywidget
import traitlets

from striate.workbench.exports import Download
from striate.workbench.handler import Handler
from striate.workbench.page import bundle
from striate.workbench.session import Session

MAX_DOWNLOAD_BYTES = 100 << 20
_WAITING_SECONDS = 0.03


class Widget(Session, anywidget.AnyWidget):
    _esm = bundle()
    height = traitlets.Int(680).tag(sync=True)

    def __init__(self, handler: Handler, height: int) -> None:
        self.handler = handler
        self._replies = SimpleQueue[tuple[dict[str, Any], list[bytes]]]()
        anywidget.AnyWidget.__init__(self, height=height)
        self.on_msg(self._receive)

    def close(self) -> None:
        self.handler.close()
        super().close()

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        """The work runs on a thread, so that it blocks neither the kernel nor the page's other requests.

        Colab delivers only what is sent while a message is handled. So replies wait here, and the page keeps
        calling for them.
        """
        if "request" in message:
            Thread(target=self._work, args=(message["tag"], message["request"]), daemon=True).start()
        try:
            self.send(*self._replies.get(timeout=_WAITING_SECONDS))
            while True:
                self.send(*self._replies.get_nowait())
        except Empty:
            self.send({"heard": message["view"]})

    def _work(self, tag: str, request: object) -> None:
        # The key is not "id", since ipykernel remembers each of those until the page sends it back.
        reply = self.handler.handle(request)
        if not isinstance(reply, Download):
            self._replies.put(({"tag": tag, "reply": reply}, []))
        elif reply.size <= MAX_DOWNLOAD_BYTES:
            self._replies.put(({"tag": tag, "reply": {}, "name": reply.name}, [b"".join(reply.chunks())]))
        else:
            limit = MAX_DOWNLOAD_BYTES >> 20
            error = f"A notebook downloads at most {limit} MB. Call the widget's to_frame() instead."
            self._replies.put(({"tag": tag, "reply": {"error": error}}, []))

    def __repr__(self) -> str:
        return f"<Workbench of {self.handler.engine.name}>"
