"""The main path in a stock Firefox. Playwright drives only its own build, so this speaks WebDriver BiDi."""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing
from itertools import count

import pytest
from websocket import create_connection

import striate

PATIENCE_SECONDS = 180
ENTER, TAB = "\ue006", "\ue004"
# The first visible element of a kind whose name or text starts so.
FIND = """(selector, text) => [...document.getElementById("striate-page")?.shadowRoot?.querySelectorAll(selector) ?? []]
    .find(one => !one.disabled && one.checkVisibility({ visibilityProperty: true })
        && (one.getAttribute("aria-label") ?? one.textContent).startsWith(text))"""


def eventually(look):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return seen


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers = socket, count()
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.create", type="tab")["context"]
        self.call(
            "browsingContext.setViewport", context=self.context, viewport={"width": 1366, "height": 768}
        )

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        reply = json.loads(self.socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def visit(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def find(self, selector, text=""):
        request = {
            "functionDeclaration": FIND,
            "arguments": [{"type": "string", "value": value} for value in (selector, text)],
            "target": {"context": self.context},
            "awaitPromise": False,
        }
        return eventually(lambda: self.call("script.callFunction", **request)["result"].get("sharedId"))

    def click(self, selector, text=""):
        self.find(".app[aria-busy=false]")
        origin = {"type": "element", "element": {"sharedId": self.find(selector, text)}}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, keys):
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.call("input.performActions", context=self.context, actions=[source])


@pytest.fixture
def firefox(tmp_path):
    if (path := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        give_up = pytest.fail if os.environ.get("STRIATE_NEEDS_BROWSER") else pytest.skip
        give_up("this test needs Firefox on the PATH")
    # Firefox would otherwise call its maker's servers.
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);')
    arguments = [path, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(arguments, env=os.environ | {"HOME": str(tmp_path)}) as process:
        try:
            written = tmp_path / "WebDriverBiDiServer.json"
            port = json.loads(eventually(lambda: written.exists() and written.read_text()))["ws_port"]
            address = f"ws://127.0.0.1:{port}/session"
            with closing(create_connection(address, PATIENCE_SECONDS, suppress_origin=True)) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_the_main_path(firefox, customers, tmp_path):
    with striate.explore(customers, focus="contract", browser=False, wait=False) as workbench:
        firefox.visit(workbench.url)
        firefox.click("[role=switch]", "contract = two-year")
        firefox.find(".change", "Since rows were switched off")
        assert [rule.text for rule in workbench.excluded] == ["contract = two-year"]

        firefox.click("[role=tab]", "Buckets")
        firefox.click(".bar", "contract = monthly")
        firefox.click("button", "Merge right")
        firefox.find(".badge", "edited")

        firefox.click("[role=tab]", "Subgroups")
        firefox.click("button", "Add a target")
        firefox.type(f"churned{ENTER}")
        firefox.click("button", "Search")
        firefox.click("button", "Add a condition")
        firefox.find(".item", "age")
        firefox.type(f"age{ENTER}")
        firefox.click("input", "From")
        firefox.type(f"30{TAB}50{ENTER}")
        firefox.find(".conditions button", "30 <= age <= 50")
        firefox.find(
            ".figures b", f"{(workbench.analysis.subgroups[0].mask(customers) & workbench.mask).sum():,}"
        )

        firefox.click("[role=tab]", "Compare")
        firefox.click("button", "Groups in")
        firefox.type(f"region{ENTER}")
        firefox.click("button.primary", "Compare")
        firefox.find("h2", "How the rows differ")
        striate.report(customers, analysis=workbench.analysis).save(tmp_path / "report.html")

    firefox.find("[role=alert]", "The workbench does not answer")
    firefox.visit((tmp_path / "report.html").as_uri())
    firefox.find(".summary h2", "Where churned = yes is more common")
