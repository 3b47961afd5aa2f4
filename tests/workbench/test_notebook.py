"""The widget in a real JupyterLab."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect

import striate

CELLS = [
    "import threading, striate\n"
    "from striate.demos import LAB_TESTS, patients_table\n"
    "frame = patients_table().to_pandas()\n"
    "workbench = striate.explore(frame, focus='glucose')\n"
    # As in Colab, what is sent outside the handling of a message is lost.
    "handling, send, receive = threading.local(), workbench.send, workbench._receive\n"
    "def watched(*message):\n"
    "    handling.now = True\n"
    "    receive(*message)\n"
    "    handling.now = False\n"
    "workbench.on_msg(receive, remove=True), workbench.on_msg(watched)\n"
    "workbench.send = lambda *reply: getattr(handling, 'now', False) and send(*reply)\n"
    "workbench",
    "workbench.height = 500\n"
    "rows = frame.loc[workbench.mask, workbench.selected]\n"
    "serves = any(thread.name == 'striate-server' for thread in threading.enumerate())\n"
    "print('back in Python:', len(rows), set(LAB_TESTS) <= set(rows), workbench.excluded[0], serves)",
]
LAB_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    # These keep JupyterLab from calling any other host.
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
]


@pytest.fixture
def notebook_url(browser, tmp_path):
    cells = [
        {
            "cell_type": "code",
            "id": str(index),
            "source": source,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for index, source in enumerate(CELLS)
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (tmp_path / "story.ipynb").write_text(
        json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})
    )
    homes = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | homes | {"IPYTHONDIR": str(tmp_path / "ipython"), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *LAB_OPTIONS], cwd=tmp_path, env=environment
    ) as lab:
        try:
            deadline = time.monotonic() + 180
            # It writes this page right after its settings.
            while not list(tmp_path.glob("RUNTIME/jpserver-*.html")):
                assert lab.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            server = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{server['url']}lab/tree/story.ipynb?token={server['token']}"
        finally:
            # JupyterLab may never end by itself if it is stopped while a kernel restarts.
            for process in [*psutil.Process(lab.pid).children(recursive=True), lab]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def test_the_widget_hands_its_rows_back_to_python(notebook_url, page):
    page.set_viewport_size({"width": 1440, "height": 1100})
    page.goto(notebook_url)

    def run_cell(index):
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.locator(".jp-Cell .cm-content").nth(index).click()
        page.keyboard.press("Control+Enter")

    run_cell(0)
    page.get_by_role("switch", name="glucose = -999").click()
    expect(page.locator(".change")).to_contain_text("ferritin")
    # The keys go on working when the control that had them is gone.
    page.get_by_role("button", name="Remove: glucose = -999").click()
    expect(page.locator(".filter")).to_have_count(0)
    page.keyboard.press("Control+z")
    expect(page.locator(".filter")).to_have_count(1)
    page.keyboard.press("2")  # JupyterLab's own shortcut would turn the cell into a heading.
    expect(page.get_by_role("region", name="Buckets of glucose")).to_be_visible()
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="CSV").click()
    assert len(started.value.path().read_text().splitlines()) == 1 + 4064

    page.mouse.move(0, 0)
    run_cell(1)
    expect(page.get_by_text("back in Python: 4064 True glucose = -999 False")).to_be_visible()
    expect(page.locator(".app")).to_have_css("height", "500px")

    page.get_by_role("button", name="Restart the kernel", exact=True).click()
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    page.locator(".app").hover()
    notice = page.locator(".app").get_by_role("alert")
    expect(notice).to_contain_text("kernel does not answer")
    assert len(striate.load_result(notice.locator("code").inner_text()).excluded) == 1
