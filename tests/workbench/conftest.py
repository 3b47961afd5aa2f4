import json
import os
import shutil
import time
from contextlib import ExitStack

import pyarrow as pa
import pytest

import striate
from striate.demos import patients_table
from striate.options.workbench import WorkbenchOptions
from striate.workbench.handler import Handler
from striate.workbench.verbs import start

# Chromium would otherwise call its maker's servers.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_SECONDS = int(os.environ.get("STRIATE_PATIENCE", "180"))  # A first run compiles kernels.
LATE_REPLIES = """{
    const prompt = fetch;
    fetch = (...given) => prompt(...given).finally(() => new Promise(go => setTimeout(go, 300)));
}"""


class Client:
    """Asks a handler as the page does, through JSON. Where a test gives a position, it names what is there."""

    def __init__(self, data, **options):
        self.handler = Handler(*start(data, WorkbenchOptions(**options)))

    def reply(self, ask, **fields):
        request = {"ask": ask, **self.pointed(ask, **fields)}
        return json.loads(json.dumps(self.handler.handle(request), allow_nan=False))

    def pointed(self, ask, **fields):
        def at(items, index):
            return items[index] if index < len(items) else {"key": "none", "off": False, "parts": []}

        if isinstance(fields.get("subgroup"), int):
            fields["subgroup"] = at(self("subgroups")["subgroups"], fields["subgroup"])["key"]
        if positions := [name for name in ("bucket", "to") if isinstance(fields.get(name), int)]:
            column = fields["column"]
            shown = (
                self("stripes")["stripes"] if column is None else self("partition", column=column)["buckets"]
            )
            if ask == "toggle":
                fields.setdefault("off", not at(shown, fields["bucket"])["off"])
            if ask == "boundary":
                parts = at(shown, fields.pop("bucket"))["parts"]
                return fields | {"at": parts[0]["label"] if parts else ""}
            fields |= {name: at(shown, fields[name])["key"] for name in positions}
        return fields

    def __call__(self, ask, **fields):
        reply = self.reply(ask, **fields)
        assert "answer" in reply, reply
        return reply["answer"]

    def refusal(self, ask, **fields):
        before, reply = self.handler.state, self.reply(ask, **fields)
        assert self.handler.state is before
        assert "Striate failed" not in reply["error"]
        return reply["error"]

    def export(self, what, **fields):
        download = self.handler.handle({"ask": "export", "what": what, **fields})
        assert not isinstance(download, dict), download
        return b"".join(download.chunks())

    def search(self, *targets, **form):
        self("search", form={"targets": list(targets), **form})
        self.wait_for("search")
        return self("subgroups")

    def wait_for(self, job):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (self("overview")[job] or {}).get("running"):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    @property
    def selected(self):
        return [column["name"] for column in self("selection")["selected"]]

    def labels(self, column):
        return [bucket["label"] for bucket in self("partition", column=column)["buckets"]]


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path_factory, monkeypatch):
    """A workbench leaves its analysis in a temporary file, on purpose."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def open_table():
    return Client


@pytest.fixture(scope="session")
def patients():
    return patients_table()


@pytest.fixture(scope="session")
def customers():
    return striate.demo_table(6000)


@pytest.fixture(scope="session")
def awkward():
    """Names and values that would be markup, formulas or code if they were not kept as text."""
    values = [
        "<img src=x onerror=window.ran=1>",
        "</script><script>window.ran=1</script>",
        "=1+1",
        "'); x('\n",
    ]
    return pa.table(
        {
            "<b>bold</b>": [values[row % 4] for row in range(400)],
            '=SUM("a")': [values[row % 4 // 2] for row in range(400)],
            "it's": [row % 7 - 3 for row in range(400)],
        }
    )


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running that other tests must not meet."""
    path = os.environ.get("STRIATE_BROWSER") or next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        give_up = pytest.fail if os.environ.get("STRIATE_NEEDS_BROWSER") else pytest.skip
        give_up("the browser tests need Chromium on the PATH, or its path in STRIATE_BROWSER")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=QUIET) as launched,
    ):
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        yield context.new_page()


@pytest.fixture
def late(page):
    """Every reply comes 300 ms late, in all windows."""
    page.context.add_init_script(LATE_REPLIES)


@pytest.fixture
def watched_page(page):
    """A page on which any script error, or anything that its policy blocks, fails the test."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    assert not faults


@pytest.fixture
def open_server(page):
    with ExitStack() as stack:
        yield lambda data, **options: stack.enter_context(
            striate.explore(data, browser=False, wait=False, **options)
        )
        for window in page.context.pages:
            window.close()


@pytest.fixture
def explore(watched_page, open_server):
    """Opens a table in the browser, and returns the page and the Python side."""

    def opened(data, **options):
        server = open_server(data, **options)
        watched_page.goto(server.url)
        return watched_page, server

    return opened
