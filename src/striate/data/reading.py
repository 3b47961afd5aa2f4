"""How a column's values were written in a file, so that other files, SQL and dataframe code read them alike."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from copy import replace
from functools import cached_property
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import null_where_in, strings
from striate.data.missing import is_marker
from striate.model import Model

_OTHER_WIDTHS = re.compile("[\uff01-\uffee]+")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


class ColumnReading(Model):
    """All that was inferred of one column of a file. Cells are given without the spaces around them.

    Parameters
    ----------
    kind
        What the cells were read as.
    is_padded
        Whether some cells have spaces around them.
    missing
        The cells that mean "missing". The empty text stands for cells that are blank but not null.
    spellings
        For each label that is written otherwise, or looks like a missing value, all the cells that are it.
    is_exact
        Whether labels that differ only in case are different labels.
    decimal, unit
        The decimal mark of numbers, if the file showed one, and the unit or currency that was dropped.
    minus
        The letters after a number that make it negative, such as DR.
    date_formats
        The strptime formats of dates.
    is_converted
        Whether it takes more than trimming, `missing`, `spellings` and a plain cast to get the values.
    """

    kind: Literal["text", "number", "date", "time", "duration", "boolean"] = "text"
    is_padded: bool = False
    missing: tuple[str, ...] = ()
    spellings: Mapping[str, tuple[str, ...]] = {}
    is_exact: bool = False
    decimal: Literal[".", ","] | None = None
    unit: str = ""
    minus: str = ""
    date_formats: tuple[str, ...] = ()
    is_converted: bool = False

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def cells_of(self, label: str) -> tuple[str, ...]:
        return self.spellings.get(label, (label,))

    def for_labels(self, labels: Iterable[str]) -> ColumnReading:
        """What a rule keeps: the spellings of its own labels, which other spellings in new rows then join."""
        kept = [*labels, *filter(is_marker, self.spellings)]
        return replace(self, spellings={label: self.cells_of(label) for label in kept})

    def labels_of(self, text: pa.Array) -> pa.StringArray:
        """Cells of text as labels, with null for missing."""
        encoded = pc.dictionary_encode(text)
        labels = strings(map(self._label_of, encoded.dictionary.to_pylist()))
        return null_where_in(labels, [""]).take(encoded.indices)

    def _label_of(self, cell: str) -> str:
        by_cell, by_key = self._known_labels
        label = tidied(cell)
        if known := by_cell.get(cell) or by_cell.get(cell.strip(" ")) or by_cell.get(label):
            return known
        if label in self.missing:
            return ""
        return label if self.is_exact else by_key.get(label_key(label), label)

    @cached_property
    def _known_labels(self) -> tuple[dict[str, str], dict[str, str]]:
        by_cell = {cell: label for label, cells in self.spellings.items() for cell in (label, *cells)}
        return by_cell, {label_key(label): label for label in self.spellings}


def tidied(cell: str) -> str:
    """Trimmed, with plain spaces and composed accents."""
    return unicodedata.normalize("NFC", cell.strip().replace("\u00a0", " "))


def plain_spelling(label: str) -> str:
    """With letters of the usual width, single spaces, and nothing invisible."""
    if not label.isascii():
        label = _OTHER_WIDTHS.sub(
            lambda run: unicodedata.normalize("NFKC", run[0]), _INVISIBLE.sub("", label)
        )
    return " ".join(label.split())


def label_key(label: str) -> str:
    """The same for all spellings of one label."""
    return plain_spelling(label).casefold()
