"""No ending loses the analysis, and no start replaces one."""

import json
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import pyarrow.csv
import pytest
from playwright.sync_api import expect

import striate

# A process that is started in the background inherits an ignored Ctrl-C.
MAIN = (
    "import signal, striate.cli; signal.signal(signal.SIGINT, signal.default_int_handler); striate.cli.main()"
)
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="ends a process with signals")


@pytest.fixture
def command(patients, tmp_path, monkeypatch):
    """Starts `striate explore`, and gives its process and its address."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pyarrow.csv.write_csv(patients, tmp_path / "patients.csv")

    @contextmanager
    def started(*flags):
        arguments = [sys.executable, "-c", MAIN, "explore", "patients.csv", "--no-browser", *flags]
        with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process, process.stderr.readline().split()[-1]
            finally:
                process.kill()

    return started


def ask(url, what, **fields):
    address, _, token = url.partition("?token=")
    body = json.dumps({"ask": what, **fields}).encode()
    request = urllib.request.Request(f"{address}api", body, {"Authorization": f"Bearer {token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)["answer"]


def switch_off(url, column="glucose"):
    key = ask(url, "partition", column=column)["buckets"][0]["key"]
    return ask(url, "toggle", column=column, bucket=key, off=True)


def excluded(path):
    return [rule.text for rule in striate.load_result(path).excluded]


def serve(data, output, **options):
    return striate.explore(data, output=output, browser=False, wait=False, **options)


@needs_signals
def test_ctrl_c_leaves_a_whole_analysis_and_names_its_file(command):
    with command() as (process, url):
        switch_off(url)
        process.send_signal(signal.SIGINT)
        assert process.wait(180) == 0
        saved = process.stderr.read().split("Saved the analysis to ")[1].strip()
    assert excluded(saved) == ["glucose = -999"]
    assert "ferritin" in striate.load_result(saved).selected


def test_a_killed_server_is_said_to_be_gone_and_loses_nothing(command, page, patients, tmp_path):
    with command("--output", "saved.json", "--focus", "glucose") as (process, url):
        page.goto(url)
        page.get_by_role("switch", name="glucose = -999").click()
        expect(page.locator(".filter")).to_have_count(1)
        page.get_by_role("tab", name="Buckets").click()
        boundary = page.get_by_role("textbox", name="Boundary 2", exact=True).first
        before = boundary.input_value()
        process.kill()
        process.wait()
    expect(page.get_by_role("alert")).to_contain_text(str(tmp_path / "saved.json"))
    boundary.fill("99.5")
    boundary.press("Enter")
    expect(boundary).to_have_value(before)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")

    with serve(tmp_path / "patients.csv", tmp_path / "saved.json") as again:
        assert [rule.text for rule in again.excluded] == ["glucose = -999"]
    assert excluded(tmp_path / "saved.json") == ["glucose = -999"]


def test_a_change_is_in_the_file_before_it_is_answered_and_the_selection_follows(patients, tmp_path):
    with serve(patients, output := tmp_path / "saved.json") as server:
        switch_off(server.url)
        early = striate.load_result(output)
        assert early.mask(patients).sum() == 4064
        with pytest.raises(striate.StriateError, match="stopped while it selected"):
            early.transform(patients)
        selected = [column["name"] for column in ask(server.url, "selection")["selected"]]
        assert striate.load_result(output).selected == selected


def test_the_same_call_goes_on_with_what_was_chosen_since(customers, tmp_path):
    output = tmp_path / "saved.json"
    with serve(customers, output, target="churned", where="age < 70") as server:
        ask(server.url, "goal", target="bill", method=None)
        ask(server.url, "step", move="add", column="region")
    saved = output.read_bytes()
    serve(customers, output, target="churned").close()
    assert output.read_bytes() == saved


def test_a_removed_folder_is_made_again(patients, tmp_path):
    (folder := tmp_path / "work").mkdir()
    with serve(patients, folder / "saved.json") as server:
        shutil.rmtree(folder)
        switch_off(server.url)
        assert excluded(folder / "saved.json") == ["glucose = -999"]


def test_an_output_that_cannot_be_written_gives_way_to_a_temporary_file(patients, tmp_path):
    (folder := tmp_path / "work").mkdir()
    with serve(patients, folder / "saved.json") as server:
        shutil.rmtree(folder)
        folder.write_text("now a file")
        overview = switch_off(server.url)
    assert "Cannot write" in overview["save_problem"]
    assert excluded(overview["saved_to"]) == ["glucose = -999"]


def test_two_workbenches_with_one_output_keep_both_analyses(patients, tmp_path):
    output = tmp_path / "saved.json"
    with serve(patients, output) as first, serve(patients, output) as second:
        switch_off(first.url)
        switch_off(second.url, "ferritin")
    assert (excluded(first.output), excluded(second.output)) == (["glucose = -999"], ["ferritin = -999"])


def test_an_output_that_would_be_lost_is_refused(patients, customers, tmp_path):
    (notes := tmp_path / "notes.json").write_text("{}")
    serve(patients, saved := tmp_path / "saved.json").close()
    before = saved.read_bytes()
    for data, output, options, cause in [
        (patients, notes, {}, "no analysis"),
        (customers, saved, {}, "does not fit"),
        (patients, saved, {"analysis": shutil.copy(saved, tmp_path / "other.json")}, "holds an analysis"),
    ]:
        with pytest.raises(striate.StriateError, match=cause):
            serve(data, output, **options)
    assert (notes.read_text(), saved.read_bytes()) == ("{}", before)
