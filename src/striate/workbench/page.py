"""The front end as one HTML page that may load nothing from anywhere."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import NamedTuple


class Page(NamedTuple):
    html: str
    policy: str


def bundle() -> str:
    return files("striate.workbench").joinpath("static/workbench.js").read_text(encoding="utf-8")


def page(title: str, recording: object = None) -> Page:
    """With a `recording` the page answers its own questions, and without one it asks its server."""
    script = bundle()
    policy = (
        f"default-src 'none'; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'; "
        f"img-src data:; connect-src '{'self' if recording is None else 'none'}'; base-uri 'none'; form-action 'none'"
    )
    answers = ""
    if recording is not None:
        # Without "<", no text from the data can end the element.
        text = json.dumps(recording, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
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


_ICON = (
    "%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 20 20'%3E%3Cpath d='M0 1h20v4H0z' fill='%238fc1e3'/%3E"
    "%3Cpath d='M0 7h20v6H0z' fill='%232b7bba'/%3E%3Cpath d='M0 15h20v4H0z' fill='%23e08214'/%3E%3C/svg%3E"
)
