"""A column of text becomes numbers, dates or true/false values."""

import pyarrow as pa
import pyarrow.compute as pc


def parse_text_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = pc.utf8_trim_whitespace(column.cast(pa.string()))
    column = pc.if_else(pc.match_substring_regex(column, r"^(|NA|\?)$"), pa.nulls(1, pa.string())[0], column)
    for kind in pa.int64(), pa.float64(), pa.date32():
        try:
            return column.cast(kind)
        except pa.ArrowInvalid:
            continue
    return column
