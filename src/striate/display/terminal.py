"""A Sheet as text, in colour on a terminal."""

import io
import shutil
import sys
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from striate.display.heat_maps import terminal_lines
from striate.display.sheet import Bar, Cell, Remarked, Sheet
from striate.wording import printable

_BAR_WIDTH = 12
_ROOM_FOR_TEXT, _LEAST_ROOM_FOR_TEXT = 36, 18


def renderables(sheet: Sheet, width: int) -> Iterator[RenderableType]:
    yield Text(printable(sheet.title), "bold")
    yield from (Text(printable(line)) for line in sheet.above)
    if sheet.heat_map:
        yield Text()
        yield from terminal_lines(sheet.heat_map, width)
    if sheet.rows:
        yield Text()
        yield _table(sheet, width)
    if sheet.below:
        yield Text()
        yield from (Text(printable(line), "dim" if sheet.rows else "") for line in sheet.below)
    if sheet.closing:
        yield Text()
        yield from (Text(printable(line)) for line in sheet.closing)


def print_sheet(sheet: Sheet) -> None:
    """In colour on a terminal, and otherwise as plain text."""
    if sys.stdout.isatty():
        _show(sheet, Console())
    else:
        print(plain_text(sheet))


def plain_text(sheet: Sheet) -> str:
    page, width = io.StringIO(), shutil.get_terminal_size((120, 24)).columns
    _show(sheet, Console(file=page, width=width, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _show(sheet: Sheet, console: Console) -> None:
    for renderable in renderables(sheet, console.width):
        console.print(renderable)


def _table(sheet: Sheet, width: int) -> Table:
    headings = sheet.headings
    cells = [[_cell(cell) for cell in row] for row in sheet.rows]
    needs = [
        max(cell_len(heading.text), *(max(map(cell_len, row[place].plain.split("\n"))) for row in cells))
        for place, heading in enumerate(headings)
    ]
    wraps = [
        not heading.is_figure and isinstance(cell, str | Remarked)
        for heading, cell in zip(headings, sheet.rows[0], strict=True)
    ]
    least = [min(need, _ROOM_FOR_TEXT) if wrap else need for need, wrap in zip(needs, wraps, strict=True)]
    shown = list(range(len(headings)))
    for place in reversed(range(len(headings))):
        if headings[place].is_optional and sum(least[kept] + 2 for kept in shown) > width:
            shown.remove(place)
    if sum(min(least[kept], _LEAST_ROOM_FOR_TEXT) + 2 for kept in shown) > width:
        shown = [place for place in shown if not isinstance(sheet.rows[0][place], Bar)]

    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="bold"
    )
    for place in shown:
        text, is_figure, _ = headings[place]
        table.add_column(
            Text(printable(text)),
            justify="right" if is_figure else "left",
            no_wrap=not wraps[place],
            overflow="fold",
        )
    for row in cells:
        table.add_row(*(row[place] for place in shown))
    return table


def _cell(cell: Cell) -> Text:
    match cell:
        case Bar(start, stop, is_low):
            first, halves = round(start * _BAR_WIDTH), max(round((stop - start) * 2 * _BAR_WIDTH), 1)
            bar = " " * min(first, _BAR_WIDTH - 1) + "█" * (halves // 2) + "▌" * (halves % 2)
            return Text(bar[:_BAR_WIDTH].ljust(_BAR_WIDTH), "dark_orange" if is_low else "dodger_blue2")
        case Remarked(text, remark):
            return Text.assemble(printable(text), ("\n" + printable(remark), "dim"))
    return Text(printable(cell))
