"""Markdown and HTML, read back by parsers: the tables are whole, and users' text stays text."""

from html.parser import HTMLParser

import numpy as np
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

import striate
from striate.cli import run
from striate.display.markdown import markdown
from striate.display.rendering import html_page
from striate.display.sheet import Heading, Remarked, Sheet

TEXTS = [
    *("a|b", r"a\|b\\", "<script>alert(1)</script>", "<!-- x", "[x](http://x.example)", "![x](y)", "`x`"),
    *(
        "*x* __y__ ~~z~~",
        "&amp; &#60;",
        "# x",
        "1. x",
        "- x",
        "> x",
        "---",
        "===",
        "<1@x.example>",
        "a_b <= 3",
    ),
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def rendered(text):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(text):
    sheet = Sheet(
        f"On {text}", [text], [Heading(text), Heading("n", True)], [[Remarked(text, text), "1"]], [text]
    )
    plain = Sheet("On x", ["x"], [Heading("x"), Heading("n", True)], [[Remarked("x", "x"), "1"]], ["x"])
    for read in (lambda own: rendered(markdown(own)), lambda own: Page(html_page(own))):
        assert read(sheet).tags == read(plain).tags
        assert read(sheet).texts.count(text) == 5


def test_an_ordinary_rule_needs_no_backslash():
    assert "\\" not in striate.demo().to_markdown()


@pytest.mark.parametrize(
    "command",
    [
        ["find", "--target", "y"],
        ["check", "a < 3", "--target", "y"],
        ["discretize", "--target", "y"],
        ["select", "--target", "y"],
        ["stripes", "--focus", "y"],
        ["associations"],
    ],
    ids=lambda command: command[0],
)
def test_every_verb_writes_both(command, tmp_path, capsys):
    a = np.arange(400) % 10
    data, (verb, *flags) = tmp_path / "rows.csv", command
    data.write_text("a,b,y\n" + "".join(f"{own},{own // 2},{int(own < 3)}\n" for own in a))
    for format, ending, read in [("markdown", "md", rendered), ("html", "html", Page)]:
        assert run([verb, str(data), *flags, "--format", format]) == 0
        output = tmp_path / f"out.{ending}"
        assert run([verb, str(data), *flags, "--output", str(output)]) == 0
        printed, written = read(capsys.readouterr().out), read(output.read_text())
        assert printed.tags.count("td") == written.tags.count("td") > 2


def test_apply_reports_in_both(tmp_path, capsys):
    pq.write_table(table := striate.demo_table(3000), data := tmp_path / "rows.parquet")
    striate.find(table, "churned").save(saved := tmp_path / "found.json")
    for format, read in [("markdown", rendered), ("html", Page)]:
        assert run(["apply", str(saved), str(data), "--format", format]) == 0
        assert "holds" in read(capsys.readouterr().out).texts
