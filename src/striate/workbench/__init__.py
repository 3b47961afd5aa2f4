"""The workbench: one analysis, one request handler, and three ways in.

`exploration/state.py` is all that the user has decided, and `engine.py` turns a state into figures.
`handler.py` takes the page's `requests.py`: `commands.py` makes a new state, `views.py` describes one in the
models of `answers.py`, and `exports.py` writes files. `server.py` and `widget.py` carry requests and answers,
and `page.py` writes the answers into a report. The page's sources are in web/.
"""
