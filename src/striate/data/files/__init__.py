"""Files become a Source of typed Arrow columns.

Start at `opening.open_file`. Parquet has its types already. Every other reader (`delimited`, `excel`,
`json_lines`, `weka`) gives `Cells` of text, and `text_columns.type_cells` decides their types.
"""
