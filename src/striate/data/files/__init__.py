"""Files become a Source of typed Arrow columns.

Start at `opening.open_file`. The readers `columnar` and `labelled` find the types stored. Every other one
(`delimited`, `excel`, `json_lines`, `weka`) gives `Cells` of text, and `text_columns.type_cells` decides their types.
"""
