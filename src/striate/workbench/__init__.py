"""The workbench: one analysis, one request handler, and three ways in.

`exploration/state.py` is all that the user has decided, and `engine.py` turns a state into figures.
`handler.py` takes the page's `requests.py`, and keeps the `history.py` and its `autosave.py`:

    commands.py, buckets.py, editing.py    make a new state
    questions.py, comparing.py             make one in the background, as `tasks.py`
    views.py, findings.py, differences.py  describe a state in the models of `answers.py`
    exports.py, sql_script.py              write files

`server.py` and `widget.py` carry requests and answers, and `page.py` writes the answers into a report. The page's
sources are in web/.
"""
