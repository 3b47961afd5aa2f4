"""A heat map as lines of text, and as HTML."""

from collections.abc import Iterator
from html import escape

from rich.text import Text

from striate.display.sheet import HeatMap, percent
from striate.wording import count_of, printable

_SHADES = " ·░▒▓█"
_SHADE_FROM = (0.0, 0.03, 0.1, 0.25, 0.45, 0.7)
_COLOUR = "dodger_blue2"
_MOST_IN_TERMINAL, _MOST_IN_NOTEBOOK = 40, 100


def terminal_lines(heat: HeatMap, width: int) -> Iterator[Text]:
    """Turned on its side, so that the names of the columns can be read."""
    heat, rest = heat.strongest(_MOST_IN_TERMINAL), len(heat.columns) - _MOST_IN_TERMINAL
    names = [Text(printable(name)) for name in heat.columns]
    margin = min(max(name.cell_len for name in names), width // 4)
    # The labels step to the right, and the last of them still needs room.
    spare = max(min(width - margin - 30, 64) - 2 * len(heat.lines), 0)
    widths = [1 + int(spare * share / sum(heat.shares)) for share in heat.shares]

    def line(*parts: str | Text | tuple[str, str]) -> Text:
        text = Text.assemble(*parts)
        text.truncate(width, overflow="ellipsis")
        return text

    stems = " " * (margin + 1)
    for label, share, cells in zip(heat.lines, heat.shares, widths, strict=True):
        yield line((f"{stems}┌ ", "dim"), printable(label), (f"  {percent(share)}", "dim"))
        stems += "│".ljust(cells + 1)
    for place, name in enumerate(names):
        name.truncate(margin, overflow="ellipsis", pad=True)
        shades = [
            _shade(strengths[place]) * cells for strengths, cells in zip(heat.strengths, widths, strict=True)
        ]
        yield line(name, " ", (" ".join(shades), _COLOUR))
    if rest > 0:
        yield Text(f"and {count_of(rest, 'weaker column')}", "dim")
    yield Text()
    steps = zip(_SHADES[1:], _SHADE_FROM[1:], strict=True)
    yield line(
        ("Effect from ", "dim"), *(Text.assemble((shade, _COLOUR), f" {low:g}  ") for shade, low in steps)
    )


def _shade(strength: float) -> str:
    return _SHADES[sum(strength >= low for low in _SHADE_FROM[1:])]


def html_table(heat: HeatMap, colour: str) -> str:
    heat, rest = heat.strongest(_MOST_IN_NOTEBOOK), len(heat.columns) - _MOST_IN_NOTEBOOK
    names = heat.columns
    upright = "writing-mode:vertical-rl;rotate:180deg;white-space:nowrap;font-weight:normal"
    head = "".join(
        f'<th style="padding:2px 0;vertical-align:bottom"><span style="{upright}">{escape(name)}</span></th>'
        for name in names
    )
    body = ""
    for label, share, strengths in zip(heat.lines, heat.shares, heat.strengths, strict=True):
        cells = "".join(
            f'<td title="{escape(name)}: {strength:.2f}" style="padding:0;min-width:1.4em;'
            f'background:{colour}{round(255 * strength):02x}"></td>'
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
