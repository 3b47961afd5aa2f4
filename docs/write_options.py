"""Writes options.md from the docstrings that also give Python's and the command line's help."""

import inspect
import re
from pathlib import Path

import striate

PAGE = Path(__file__).with_name("options.md")
VERBS = ("find", "compare", "check", "discretize", "stripes", "associations", "select", "explore", "report")
HEAD = """\
# Options

Each option is a keyword in Python, and the flag of the same name on the [command line](command-line.md).
`make docs` writes this page from the docstrings.
"""


def section(title, function, skipped=()):
    entries = re.findall(r"(?m)^(\w+)\n((?:    .*\n?)+)", inspect.getdoc(function))
    meanings = {name: " ".join(text.split()).replace("|", "\\|") for name, text in entries}
    lines = [f"\n## {title}\n", "| option | default | meaning |", "|---|---|---|"]
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in skipped:
            default = parameter.default
            shown = (
                "required"
                if default is parameter.empty
                else ""
                if default in (None, ())
                else f"`{default!r}`"
            )
            lines.append(f"| `{name}` | {shown} | {meanings[name]} |")
    return "\n".join(lines) + "\n"


def page():
    shared = inspect.signature(striate.read_table).parameters
    own = [section(verb, getattr(striate, verb), shared) for verb in VERBS]
    return "".join([HEAD, *own, section("read_table, and every verb above", striate.read_table)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
