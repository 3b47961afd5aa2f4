"""Files become a Source of typed Arrow columns.

- `opening.open_file(path, options, as_text)` opens a file, a glob, a Parquet folder or standard input.
- `text_columns.parse_text_column(name, column)` types a column of text that is already in memory, by the
  rules that serve the files. Real text comes back as text, trimmed and with nulls for missing markers.

Only `FileOptions` is imported here, so that the command line can show its help without compiled libraries.
"""

from striate.data.files.options import FileOptions

__all__ = ["FileOptions"]
