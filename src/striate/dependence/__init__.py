"""SmartStripes: which columns depend on which, in which rows, and which few stand in for the rest.

Start at `verbs.py`. Each verb makes an `Analysis`, a table in buckets with some rows switched off, and counts
contingency tables on it. Nothing is changed in place, so an earlier value is an undo.

docs/selection.md shows the use, and docs/methods-columns.md has the formulas.
"""
