"""A Sheet as GitHub's Markdown, with its columns lined up so that the source reads as a table too."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

from striate.display.rendering import text_cell
from striate.display.sheet import Bar, Cell, Heading, HeatMap, Remarked, Sheet, percent
from striate.wording import count_of, printable

_MAX_HEAT_COLUMNS = 100
# Only what would be read as markup, so that `support_calls <= 4` stays as it is.
_MARKUP = re.compile(
    r"""[\\`*\[\]|~$]
    | (?<![^\W_])_ | _(?![^\W_])   # Emphasis, which cannot start or end inside a word.
    | <(?=[A-Za-z/!?]|[^\s>]*>)    # A tag or a link.
    | &(?=\#?\w+;)                 # An entity.
    | :(?=//) | (?<=www)\.         # An address, which would become a link.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BLOCK_START = re.compile(r"^(?=[-+#>=])|^\d+(?=[.)](\s|$))")


def markdown(sheet: Sheet) -> str:
    blocks = [f"**{_escaped(sheet.title)}**", *map(_paragraph, sheet.above)]
    if sheet.heat_map:
        blocks += _heat_map(sheet.heat_map)
    if sheet.rows:
        blocks.append(_table(sheet.headings, sheet.rows))
    closing = [*map(_paragraph, sheet.closing), *map(markdown, sheet.sections)]
    below = list(map(_paragraph, sheet.below))
    return "\n\n".join(filter(None, blocks + (closing + below if sheet.sections else below + closing)))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text).strip())


def _paragraph(text: str) -> str:
    return _BLOCK_START.sub(r"\g<0>\\", _escaped(text))


def _table(headings: Sequence[Heading], rows: Sequence[Sequence[Cell]]) -> str:
    """Bars are left out: in a proportional font they would not start at one line."""
    columns = []
    for heading, *cells in zip(headings, *rows, strict=True):
        if not any(isinstance(cell, Bar) for cell in cells):
            texts = [_escaped(heading.text), *map(_cell, cells)]
            width = max(3, *map(cell_len, texts))
            gaps = [" " * (width - cell_len(text)) for text in texts]
            pairs = zip(gaps, texts, strict=True) if heading.is_figure else zip(texts, gaps, strict=True)
            head, *body = map("".join, pairs)
            columns.append([head, "-" * (width - 1) + (":" if heading.is_figure else "-"), *body])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def _cell(cell: Cell) -> str:
    if isinstance(cell, Remarked):
        return "<br>".join(map(_escaped, filter(None, cell)))
    return _escaped(text_cell(cell).plain)


def _heat_map(heat: HeatMap) -> list[str]:
    """Turned on its side, as in a terminal, and with figures for shades."""
    heat, rest = heat.strongest(_MAX_HEAT_COLUMNS), len(heat.columns) - _MAX_HEAT_COLUMNS
    headings = [
        Heading(f"{label} ({percent(share)})", True)
        for label, share in zip(heat.rows, heat.shares, strict=True)
    ]
    rows = [
        [name, *(f"{strengths[index]:.2f}" for strengths in heat.strengths)]
        for index, name in enumerate(heat.columns)
    ]
    table = _table([Heading("column"), *headings], rows)
    return [table, f"and {count_of(rest, 'weaker column')}"] if rest > 0 else [table]
