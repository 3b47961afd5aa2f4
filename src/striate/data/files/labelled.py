"""Stata, SPSS and SAS files, whose numbers may have labels, and may be codes for missing answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import null_where_in
from striate.data.files.columnar import Stored, combined
from striate.data.files.inputs import File, option
from striate.data.reading import ColumnReading
from striate.data.source import Source
from striate.errors import StriateError, import_extra, listing
from striate.options.table import FileOptions

# A scale with labels at its ends, or an age with one for "refused", has fewer, and stays numbers.
_MIN_LABELLED_SHARE = 0.8
_NO_ANSWER = re.compile(
    r"(?i)\b(refus|do(n.?t| not) know|no (answer|response)|not (applicable|asked|stated|ascertained)"
    r"|inapplicable|missing|unknown|skipped|keine angabe|wei(ß|ss) nicht|(dk|na|n/a|iap|niu)\b)"
)
_PERIODS_A_YEAR = {"%tw": 52, "%tm": 12, "%tq": 4, "%th": 2}
_NOTES = {
    "labels": "Read the value labels in place of the codes in {}.",
    "missing": "Read the codes for a missing answer as missing in {}.",
}


def open_labelled(name: str, files: Sequence[File], file_format: str, options: FileOptions) -> Source:
    changed: dict[str, dict[str, None]] = defaultdict(dict)
    stored = []
    for file in files:
        columns, metadata = _read(file, file_format, options.encoding)
        for key, values in columns.items():
            shown_as = (metadata.original_variable_types.get(key) or "").replace("-", "")[:3]
            if per_year := _PERIODS_A_YEAR.get(shown_as):
                values = [_period_start(value, per_year) for value in values]
            labels = metadata.variable_value_labels.get(key, {})
            is_ordinal = metadata.variable_measure.get(key) == "ordinal"
            columns[key], change = _column(values, labels, is_ordinal, options.missing_values)
            changed[change][key] = None
        table = pa.table(columns)
        stored.append(Stored(file, table.schema, Source.in_memory(name, table).parts))
    source = combined(name, stored)
    notes = [note.format(listing(changed[change], 5)) for change, note in _NOTES.items() if changed[change]]
    readings = dict.fromkeys(changed["labels"], ColumnReading(is_exact=True, is_converted=True))
    readings |= dict.fromkeys(changed["missing"], ColumnReading(kind="number", is_converted=True))
    return replace(source, notes=(*source.notes, *notes), readings=readings)


def _read(file: File, file_format: str, encoding: str | None) -> tuple[dict[str, Any], Any]:
    """The columns as lists, with None for the codes that the file declares missing; and its metadata."""
    library, start = import_extra("pyreadstat", "readstat"), file.start(8)
    settings = {"output_format": "dict"} | ({"encoding": encoding} if encoding else {})
    if file_format == "stata":
        read = library.read_dta
    elif file_format == "sas":
        read = library.read_xport if start.startswith(b"HEADER") else library.read_sas7bdat
    elif start.startswith(b"$FL"):
        read = library.read_sav
    else:
        read, settings = library.read_por, {"output_format": "dict"}
    try:
        with file.open() as stream:
            columns, metadata = read(pa.BufferReader(stream.read_buffer()), **settings)
        # SAS keeps its labels in a file of their own.
        catalogs = file.path.with_suffix(".sas7bcat"), file.path.with_name("formats.sas7bcat")
        if file_format == "sas" and (catalog := next((path for path in catalogs if path.is_file()), None)):
            labels = library.read_sas7bcat(catalog, **settings)[1].value_labels
            metadata.variable_value_labels = {
                key: labels.get(name, {}) for key, name in metadata.variable_to_label.items()
            }
    except (library.ReadstatError, library.PyreadstatError, UnicodeError, OverflowError) as error:
        raise StriateError(
            f"{file.name} cannot be read: {error}. Check that it is whole. If it is old, name the encoding "
            f"of its text, such as {option('encoding', 'cp1252')}."
        ) from error
    return dict(columns), metadata


def _column(
    values: list[Any], labels: Mapping[Any, str], is_ordinal: bool, markers: Sequence[str] | None
) -> tuple[pa.Array, str]:
    """The column, and the key of the note on what was changed in it."""
    column = pa.array(values, from_pandas=True)
    if pa.types.is_string(column.type):
        column = null_where_in(column, [""])
    if not (labels or markers):
        return column, ""
    codes = sorted(column.drop_null().unique().to_pylist())
    missing = [code for code in codes if not {_spelt(code), labels.get(code)}.isdisjoint(markers or ())]
    codes = [code for code in codes if code not in missing]
    if codes and sum(code in labels for code in codes) >= _MIN_LABELLED_SHARE * len(codes):
        texts = [labels.get(code) or _spelt(code) for code in codes]
        uses = Counter(texts)
        texts = [t if uses[t] == 1 else f"{t} ({_spelt(c)})" for c, t in zip(codes, texts, strict=True)]
        indices = pc.index_in(column, pa.array(codes, column.type))
        return pa.DictionaryArray.from_arrays(indices, texts, ordered=is_ordinal), "labels"
    if markers != ():
        missing += [code for code in codes if _NO_ANSWER.search(labels.get(code, ""))]
    if not missing:
        return column, ""
    return pc.if_else(pc.is_in(column, pa.array(missing, column.type)), None, column), "missing"


def _period_start(period: float | None, per_year: int) -> date | None:
    """Stata counts weeks, months, quarters and half years from 1960. The library converts only its days."""
    if period is None:
        return None
    years, within = divmod(int(period), per_year)
    first = date(min(max(1960 + years, date.min.year), date.max.year), 1, 1)
    return (
        first + timedelta(weeks=within)
        if per_year == 52
        else first.replace(month=1 + within * 12 // per_year)
    )


def _spelt(code: object) -> str:
    return str(code).removesuffix(".0")
