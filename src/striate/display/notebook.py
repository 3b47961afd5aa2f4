"""A Sheet as HTML that takes its colours from the notebook around it."""

from html import escape

from striate.display.heat_maps import html_table
from striate.display.sheet import Bar, Cell, Remarked, Sheet

HIGH_COLOUR, LOW_COLOUR = "#2b7bba", "#e08214"


def html(sheet: Sheet) -> str:
    aligns = [
        f'style="text-align:{"right;white-space:nowrap" if heading.is_figure else "left"}"'
        for heading in sheet.headings
    ]
    head = "".join(
        f"<th {align}>{escape(heading.text)}</th>"
        for heading, align in zip(sheet.headings, aligns, strict=True)
    )
    body = "".join(
        "<tr>"
        + "".join(f"<td {align}>{_cell(cell)}</td>" for cell, align in zip(row, aligns, strict=True))
        + "</tr>"
        for row in sheet.rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if sheet.rows else ""
    above = "".join(f"<div>{escape(line)}</div>" for line in sheet.above)
    above += html_table(sheet.heat_map, HIGH_COLOUR) if sheet.heat_map else ""
    below = "".join(f'<div style="white-space:pre-wrap">{escape(line)}</div>' for line in sheet.closing)
    below += "".join(map(_quiet, sheet.below))
    # The classes keep MathJax from reading the dollar signs in users' data as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(sheet.title)}</b>{above}{table}{below}</div>'
    )


def _quiet(text: str) -> str:
    return f'<div style="opacity:.7">{escape(text)}</div>'


def _cell(cell: Cell) -> str:
    match cell:
        case Bar(start, stop, is_low):
            shape = f"margin-left:{start:.1%};width:{stop - start:.1%};min-width:1px;height:.8em"
            colour = LOW_COLOUR if is_low else HIGH_COLOUR
            return f'<div style="width:8em"><div style="{shape};background:{colour}"></div></div>'
        case Remarked(text, remark):
            return escape(text) + _quiet(remark)
    return escape(cell)
