"""The workbench: one analysis, one request handler, and three ways in.

`state.py` is all that the user has decided, and `engine.py` turns a state into figures. `handler.py`
answers the page's requests: `commands/` make a new state, `views/` describe one, and `exports/` write
files. `server.py` and `widget.py` carry requests and answers, and `exports/recording.py` writes the answers
into a report. The page's sources are in web/.
"""
