"""The manual's examples run, its links lead somewhere, and its references are whole."""

import re
import runpy
import shlex
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest

import striate
from striate.cli import run
from striate.demos import patients_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """The (language, code) of each fenced block, but for those under a comment that says why they are not run."""
    found = re.findall(
        r"(?ms)^(<!-- not run: [^\n]*\n)?```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8")
    )
    return [(language, code) for excuse, language, code in found if not excuse]


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyarrow.csv.write_csv(striate.demo_table(4_000), "customers.csv")
    pyarrow.csv.write_csv(striate.demo_table(4_000, seed=1), "new.csv")
    pyarrow.parquet.write_to_dataset(striate.demo_table(4_000), "events")
    pyarrow.csv.write_csv(patients_table(), "patients.csv")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, example_files):
    names = {"striate": striate}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in code.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True) or [""]
            if program == "striate" and words[0] != "explore":
                assert run(words) == 0, line


@pytest.mark.parametrize("page", ["README.md", "docs/subgroups.md"])
def test_the_result_shown_is_the_real_one(page, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    [shown] = [code for language, code in blocks(ROOT / page) if language == "text"]
    assert shown in str(striate.demo())


@pytest.mark.parametrize("name", ["ratios", "survival", "slopes", "models"])
def test_a_tutorial_shows_what_its_first_example_finds(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    (_, code), (_, shown), *_ = blocks(ROOT / "docs" / f"{name}.md")
    exec(code, {})
    assert shown in capsys.readouterr().out


def test_the_selections_shown_are_the_real_ones(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    shown = [code for language, code in blocks(ROOT / "docs" / "selection.md") if language == "text"]
    assert shown == [f"{striate.select(patients_table(), target)}\n" for target in (None, "waist")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_references_are_whole():
    options = runpy.run_path(str(ROOT / "docs" / "write_options.py"))
    assert options["PAGE"].read_text(encoding="utf-8") == options["page"](), "run `make docs`"
    api = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in striate.__all__ if f"`{name}" not in api] == []
