"""Small pieces of text that messages and results share."""

import re
import shutil
import sys
import textwrap


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """Text from a user's data with its control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def rule_lines(text: str, width: int) -> list[str]:
    """Conditions share a line if they fit. Each further line starts with its "and"."""
    lines: list[str] = []
    for condition in re.split(r" (?=and (?![\d,]+ more))", text):
        if lines and len(lines[-1]) + len(condition) < width:
            lines[-1] += f" {condition}"
        else:
            lines.append(condition)
    return lines


def remark(*parts: str) -> None:
    """One line on standard error, which on a terminal wraps between words."""
    line = " ".join(map(printable, parts))
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        line = textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
    print(line, file=sys.stderr)
