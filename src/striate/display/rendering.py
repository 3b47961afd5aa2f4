"""A Sheet as text for a terminal, and as HTML for a notebook."""

import io
import shutil
import sys
from collections.abc import Iterator
from html import escape

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from striate.display.sheet import Bar, Cell, HeatMap, Remarked, Sheet, Strip, percent
from striate.wording import count_of, printable, rule_lines

HIGH_COLOUR, LOW_COLOUR = "#2b7bba", "#e08214"
_HIGH_STYLE, _LOW_STYLE = "dodger_blue2", "dark_orange"
_SHADES = " ·░▒▓█"
_SHADE_FROM = (0.0, 0.03, 0.1, 0.25, 0.45, 0.7)
_MAX_IN_TERMINAL, _MAX_IN_NOTEBOOK = 40, 100  # Columns of a heat map.
_BAR_WIDTH, _STRIP_WIDTH = 10, 24
_HEIGHTS = "▁▂▃▄▅▆▇"
_TEXT_WIDTH, _MIN_TEXT_WIDTH = 36, 18
_FIGURE_STYLE = "text-align:right;white-space:nowrap"
_TEXT_STYLE = r"text-align:left;mso-number-format:'\@'"  # Excel then takes no pasted text for a formula.
_PASTED_CELL_STYLE = "padding:4px 10px;border-bottom:1px solid #ddd;"
_PAGE_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;margin:2em}table{border-collapse:collapse;margin:1em 0}"
)


def print_sheet(sheet: Sheet) -> None:
    """In colour on a terminal, and otherwise as plain text."""
    if sys.stdout.isatty():
        _print(sheet, Console())
    else:
        print(plain_text(sheet))


def plain_text(sheet: Sheet) -> str:
    page, width = io.StringIO(), shutil.get_terminal_size((120, 24)).columns
    _print(sheet, Console(file=page, width=width, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _print(sheet: Sheet, console: Console) -> None:
    console.print(Group(*_renderables(sheet, console.width)))


def _renderables(sheet: Sheet, width: int) -> Iterator[RenderableType]:
    yield Text(printable(sheet.title), "bold")
    yield from (Text(printable(line)) for line in sheet.above)
    if sheet.heat_map:
        yield Text()
        yield from _text_heat_map(sheet.heat_map, width)
    if sheet.rows:
        yield Text()
        yield _text_table(sheet, width)
    if sheet.below:
        yield Text()
        yield from (Text(printable(line), "dim" if sheet.rows else "") for line in sheet.below)
    if sheet.closing:
        yield Text()
        yield from (Text(printable(line)) for line in sheet.closing)
    for section in sheet.sections:
        yield Text()
        yield from _renderables(section, width)


def _text_table(sheet: Sheet, width: int) -> Table:
    headings = sheet.headings
    cells = [[text_cell(cell) for cell in row] for row in sheet.rows]
    needs = [
        max(cell_len(heading.text), *(max(map(cell_len, row[index].plain.split("\n"))) for row in cells))
        for index, heading in enumerate(headings)
    ]
    wraps = [
        not heading.is_figure and isinstance(cell, str | Remarked)
        for heading, cell in zip(headings, sheet.rows[0], strict=True)
    ]
    text_width = min(max(3 * width // 10, _MIN_TEXT_WIDTH), _TEXT_WIDTH)
    min_widths = [min(need, text_width) if wrap else need for need, wrap in zip(needs, wraps, strict=True)]
    # A narrow terminal loses the optional columns, and then the bars.
    shown = list(range(len(headings)))
    for index in sorted(shown, key=lambda index: (headings[index].priority, -index)):
        if headings[index].is_optional and sum(min_widths[kept] + 2 for kept in shown) - 2 > width:
            shown.remove(index)
    if sum(min(min_widths[kept], _MIN_TEXT_WIDTH) + 2 for kept in shown) - 2 > width:
        shown = [index for index in shown if not isinstance(sheet.rows[0][index], Bar)]
    if len(texts := [index for index in shown if wraps[index] and needs[index] > text_width]) == 1:
        room = width - sum(needs[index] + 2 for index in shown if index not in texts)
        for row in cells:
            _break_between_conditions(row[texts[0]], room)

    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="bold"
    )
    for index in shown:
        text, is_figure, *_ = headings[index]
        table.add_column(
            Text(printable(text)),
            justify="right" if is_figure else "left",
            no_wrap=not wraps[index],
            overflow="fold",
        )
    for row in cells:
        table.add_row(*(row[index] for index in shown))
    return table


def _break_between_conditions(text: Text, room: int) -> None:
    """A rule that needs several lines reads best with an "and" at the start of each."""
    first, newline, remark = text.plain.partition("\n")
    text.plain = "\n".join(rule_lines(first, room)) + newline + remark


def text_cell(cell: Cell) -> Text:
    match cell:
        case Bar(start, stop, is_low):
            first, halves = round(start * _BAR_WIDTH), max(round((stop - start) * 2 * _BAR_WIDTH), 1)
            bar = " " * min(first, _BAR_WIDTH - 1) + "█" * (halves // 2) + "▌" * (halves % 2)
            return Text(bar[:_BAR_WIDTH].ljust(_BAR_WIDTH), _LOW_STYLE if is_low else _HIGH_STYLE)
        case Remarked(text, remark):
            return Text.assemble(printable(text), ("\n" + printable(remark), "dim"))
        case Strip():
            return _text_strip(cell)
    return Text(printable(cell))


def _text_strip(strip: Strip) -> Text:
    """Height tells the direction too, for text without colours. The thinnest band still gets a character."""
    text, spare, before = Text(), max(_STRIP_WIDTH - len(strip.bands), 0), 0.0
    for _, share, strength in strip.bands:
        width, level = 1 + round((before + share) * spare) - round(before * spare), round(3 * strength)
        text.append(_HEIGHTS[3 + level] * width, _HIGH_STYLE if level > 0 else _LOW_STYLE if level else "dim")
        before += share
    return text


def _text_heat_map(heat: HeatMap, width: int) -> Iterator[Text]:
    """Turned on its side, so that the names of the columns can be read."""
    heat, rest = heat.strongest(_MAX_IN_TERMINAL), len(heat.columns) - _MAX_IN_TERMINAL
    names = [Text(printable(name)) for name in heat.columns]
    margin = min(max(name.cell_len for name in names), width // 4)
    # The labels step to the right, and the last of them still needs room.
    spare = max(min(width - margin - 30, 64) - 2 * len(heat.rows), 0)
    widths = [1 + int(spare * share / sum(heat.shares)) for share in heat.shares]

    def line(*parts: str | Text | tuple[str, str]) -> Text:
        text = Text.assemble(*parts)
        text.truncate(width, overflow="ellipsis")
        return text

    stems = " " * (margin + 1)
    for label, share, cells in zip(heat.rows, heat.shares, widths, strict=True):
        yield line((f"{stems}┌ ", "dim"), printable(label), (f"  {percent(share)}", "dim"))
        stems += "│".ljust(cells + 1)
    for index, name in enumerate(names):
        name.truncate(margin, overflow="ellipsis", pad=True)
        shades = [
            _shade(strengths[index]) * cells for strengths, cells in zip(heat.strengths, widths, strict=True)
        ]
        yield line(name, " ", (" ".join(shades), _HIGH_STYLE))
    if rest > 0:
        yield Text(f"and {count_of(rest, 'weaker column')}", "dim")
    yield Text()
    steps = zip(_SHADES[1:], _SHADE_FROM[1:], strict=True)
    yield line(
        ("Effect from ", "dim"), *(Text.assemble((shade, _HIGH_STYLE), f" {low:g}  ") for shade, low in steps)
    )


def _shade(strength: float) -> str:
    return _SHADES[sum(strength >= low for low in _SHADE_FROM[1:])]


def html_page(sheet: Sheet) -> str:
    """A whole page. Its cells carry their own style, which is all that survives pasting."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(sheet.title)}</title><style>{_PAGE_STYLE}</style></head>\n"
        f"<body>{html(sheet, _PASTED_CELL_STYLE)}</body></html>"
    )


def html(sheet: Sheet, cell_style: str = "") -> str:
    """It takes the colours of its text and background from the notebook around it."""
    aligns = [
        f'style="{cell_style}{_FIGURE_STYLE if heading.is_figure else _TEXT_STYLE}"'
        for heading in sheet.headings
    ]
    head = "".join(
        f"<th {align}>{escape(heading.text)}</th>"
        for heading, align in zip(sheet.headings, aligns, strict=True)
    )
    body = "".join(
        "<tr>"
        + "".join(f"<td {align}>{_html_cell(cell)}</td>" for cell, align in zip(row, aligns, strict=True))
        + "</tr>"
        for row in sheet.rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if sheet.rows else ""
    above = "".join(f"<div>{escape(line)}</div>" for line in sheet.above)
    above += _html_heat_map(sheet.heat_map) if sheet.heat_map else ""
    below = "".join(f'<div style="white-space:pre-wrap">{escape(line)}</div>' for line in sheet.closing)
    below += "".join(f'<div style="margin:1em 0">{html(own, cell_style)}</div>' for own in sheet.sections)
    below += "".join(map(_dimmed, sheet.below))
    # The classes keep MathJax from reading the dollar signs in users' data as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(sheet.title)}</b>{above}{table}{below}</div>'
    )


def _dimmed(text: str) -> str:
    return f'<div style="opacity:.7">{escape(text)}</div>'


def _html_cell(cell: Cell) -> str:
    match cell:
        case Bar(start, stop, is_low):
            shape = f"margin-left:{start:.1%};width:{stop - start:.1%};min-width:1px;height:.8em"
            colour = LOW_COLOUR if is_low else HIGH_COLOUR
            return f'<div style="width:8em"><div style="{shape};background:{colour}"></div></div>'
        case Remarked(text, remark):
            return escape(text) + _dimmed(remark)
        case Strip(bands):
            parts = "".join(
                f'<div title="{escape(label)}" style="flex:{share:.4f};min-width:2px;'
                f'background:{band_colour(strength)}"></div>'
                for label, share, strength in bands
            )
            return f'<div style="display:flex;gap:1px;width:16em;height:1.2em">{parts}</div>'
    return escape(cell)


def band_colour(strength: float) -> str:
    return f"{LOW_COLOUR if strength < 0 else HIGH_COLOUR}{round(20 + 235 * abs(strength)):02x}"


def _html_heat_map(heat: HeatMap) -> str:
    heat, rest = heat.strongest(_MAX_IN_NOTEBOOK), len(heat.columns) - _MAX_IN_NOTEBOOK
    names = heat.columns
    upright = "writing-mode:vertical-rl;rotate:180deg;white-space:nowrap;font-weight:normal"
    head = "".join(
        f'<th style="padding:2px 0;vertical-align:bottom"><span style="{upright}">{escape(name)}</span></th>'
        for name in names
    )
    body = ""
    for label, share, strengths in zip(heat.rows, heat.shares, heat.strengths, strict=True):
        cells = "".join(
            f'<td title="{escape(name)}: {strength:.2f}" style="padding:0;min-width:1.4em;'
            f'background:{HIGH_COLOUR}{round(255 * strength):02x}"></td>'
            for name, strength in zip(names, strengths, strict=True)
        )
        body += (
            f'<tr style="height:{20 * share / sum(heat.shares):.1f}em;background:none">'
            f'<td style="padding:0 .6em;white-space:nowrap;text-align:right">{escape(label)}</td>'
            f'<td style="padding:0 .6em;opacity:.7">{percent(share)}</td>{cells}</tr>'
        )
    return (
        '<div style="overflow-x:auto"><table style="table-layout:auto;border-collapse:separate;border-spacing:1px">'
        f"<tr><th></th><th></th>{head}</tr>{body}</table></div>"
        + (f"<div>and {count_of(rest, 'weaker column')}</div>" if rest > 0 else "")
    )
