"""The front end as one HTML page that may load nothing from anywhere, and the offline report made of it."""

from base64 import b64encode
from copy import replace
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import NamedTuple

from striate.exploration.state import State
from striate.rules.rule import Rule
from striate.runtime.progress import report
from striate.workbench import views
from striate.workbench.answers import Picture, Recording
from striate.workbench.context import ViewContext
from striate.workbench.differences import comparison
from striate.workbench.engine import Engine
from striate.workbench.findings import subgroups

# The counts that a report holds beyond those of its first focus. This keeps it to a few megabytes.
MAX_COUNTS = 1_500_000
_ICON = (
    "%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 20 20'%3E%3Cpath d='M0 1h20v4H0z' fill='%238fc1e3'/%3E"
    "%3Cpath d='M0 7h20v6H0z' fill='%232b7bba'/%3E%3Cpath d='M0 15h20v4H0z' fill='%23e08214'/%3E%3C/svg%3E"
)


class Page(NamedTuple):
    html: str
    policy: str


def bundle() -> str:
    return files("striate.workbench").joinpath("static/workbench.js").read_text(encoding="utf-8")


def page(title: str, recording: Recording | None = None) -> Page:
    """With a `recording` the page answers its own questions, and without one it asks its server."""
    script = bundle()
    policy = (
        f"default-src 'none'; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'; "
        f"img-src data:; connect-src '{'self' if recording is None else 'none'}'; base-uri 'none'; form-action 'none'"
    )
    answers = ""
    if recording is not None:
        # Without "<", no text from the data can end the element.
        text = recording.model_dump_json().replace("<", "\\u003c")
        answers = f'<script type="application/json" id="striate-recording">{text}</script>\n'
    html = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} · Striate</title>
<link rel="icon" href="data:image/svg+xml,{_ICON}">
<div id="striate-page"></div>
<noscript>Striate needs JavaScript.</noscript>
{answers}<script type="module">{script}</script>
</html>
"""
    return Page(html, policy)


def report_page(engine: Engine, state: State) -> str:
    context = ViewContext(engine, state, is_report=True)
    foci, pictures = _foci(context), []
    for done, focus in enumerate(foci):
        report("Writing the report", done, len(foci))
        focused = replace(context, state=replace(state, focus=focus))
        stripes = views.stripes(focused)
        cells = [views.cells(focused, column["name"]) for column in stripes.columns]
        pictures.append(Picture(stripes=stripes, likeness=views.likeness(focused), cells=cells))
    recording = Recording(
        overview=views.overview(context, foci=[focus for focus in foci if isinstance(focus, str)]),
        partitions=[views.partition(context, name) for name in context.analysis.table.names],
        pictures=pictures,
        selection=views.selection(context),
        suggestions=None if engine.is_too_wide else views.suggestions(context),
        subgroups=subgroups(context),
        comparison=comparison(context),
    )
    return page(engine.name, recording).html


def _foci(context: ViewContext) -> list[str | Rule]:
    """As many as fit, the most telling first: the focus, the target, and those that distort or are selected."""
    engine, state, analysis = context.engine, context.state, context.analysis
    distorting = [name for one in engine.distortions(state) for name in one.rule.columns]
    wanted = [state.target, *distorting, *engine.selection(state).selected, *analysis.table.names]
    known = set(analysis.table.names)
    foci, room = [state.focus], MAX_COUNTS
    for name in dict.fromkeys(name for name in wanted if name in known and name != state.focus):
        room -= len(analysis.partition(name)) * int(analysis.bucket_map.offsets[-1])
        if room < 0:
            break
        foci.append(name)
    return foci
