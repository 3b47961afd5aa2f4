"""How one column of text is turned into its type, once that is decided."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.files.dates import parse_dates
from striate.data.files.numbers import parse_numbers
from striate.data.files.strings import null_where_in


@dataclass(frozen=True)
class Reading:
    """Each step is taken only where the column needs it, so a clean column costs one cast.

    `decimal` is set for numbers that a cast cannot read. `note` has a place, {}, for the names of the
    columns that it is true of.
    """

    kind: pa.DataType
    trim: bool = False
    missing: frozenset[str] = frozenset()
    decimal: str = ""
    date_formats: tuple[str, ...] = ()
    normalize: bool = False
    note: str = ""

    def cleaned(self, text: pa.StringArray) -> pa.StringArray:
        if self.trim:
            text = pc.utf8_trim_whitespace(text)
        return null_where_in(text, self.missing) if self.missing else text

    def __call__(self, text: pa.StringArray) -> pa.Array:
        text = self.cleaned(text)
        if self.date_formats:
            return parse_dates(text, self.date_formats, self.kind)
        if self.decimal:
            return parse_numbers(text, self.decimal, self.kind)
        if self.normalize:  # labels that look alike must be one category
            return pc.utf8_normalize(pc.replace_substring(text, "\u00a0", " "), "NFC")
        return text.cast(self.kind)
