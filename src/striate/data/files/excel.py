"""Workbooks: xlsx, xlsm, xlsb, xls and ods."""

from collections.abc import Iterator
from functools import partial

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import EMPTY, NULL
from striate.data.files.cells import Cells, position_of
from striate.data.files.inputs import File, no_table, option
from striate.data.files.layout import HEAD_ROWS, data_rows, find_layout
from striate.errors import StriateError, check_choice, listing
from striate.options.table import FileOptions
from striate.wording import count_of


def read_excel(file: File, options: FileOptions) -> Cells:
    try:
        with file.open() as stream:
            return _read_workbook(fastexcel.read_excel(stream.read()), file.name, options)
    except fastexcel.FastExcelError as error:
        raise StriateError(
            f"{file.name} is not a workbook that can be read ({str(error).splitlines()[0]}). If it has a "
            "password, save it without one. If it is an archive, unpack it."
        ) from error


def _read_workbook(book: fastexcel.ExcelReader, name: str, options: FileOptions) -> Cells:
    skipped = options.skip_rows or 0
    load = partial(book.load_sheet, header_row=None, skip_rows=skipped, schema_sample_rows=None)
    if options.sheet is not None:
        check_choice("sheet", options.sheet, book.sheet_names)
    titles = book.sheet_names if options.sheet is None else [options.sheet]
    try:
        sheet = _first_table((load(title, dtypes="string") for title in titles), name)
    except fastexcel.InvalidParametersError as error:
        raise no_table(f"{name} after {count_of(skipped, 'row')}") from error
    notes = []
    others = [title for title in titles if title != sheet.name]
    if other := next((title for title in others if book.load_sheet(title, dtypes="string").width), None):
        notes.append(
            f"Read the sheet {sheet.name!r} of {listing(titles)}. For another, pass {option('sheet', other)}."
        )
    texts, errors = sheet.to_arrow_with_errors()
    if errors and errors.errors:
        notes.append(
            f"Read {count_of(len(errors.errors), 'cell')} with an error, such as #DIV/0!, as missing."
        )
    numbers = load(sheet.name, dtypes="float").to_arrow()
    grid = list(map(_exact_text, texts.columns, numbers.columns, strict=True))

    head = list(zip(*(text[:HEAD_ROWS].to_pylist() for text in grid), strict=True))
    if not any(cell.strip() for row in head for cell in row):
        raise no_table(f"The top of the sheet {sheet.name!r} of {name}")
    layout = find_layout(head, options)
    body = [text[layout.start :] for text in grid]
    notes += layout.notes

    def locate(column: int, value: str) -> str:
        return f"row {skipped + layout.start + position_of(value, [body[column]]) + 1:,} of {name}"

    stored_numbers = []
    if options.decimal == "," or any(
        pc.match_substring_regex(text, "[0-9],[0-9]").true_count for text in body
    ):
        # Loaded as booleans, a stored number has a value and text is null, which tells them apart.
        truths = load(sheet.name, dtypes="boolean").to_arrow()[layout.start :]
        stored_numbers = [
            index
            for index, text in enumerate(body)
            if not pc.match_substring_regex(text.filter(truths[index].is_null()), "[0-9]").true_count
        ]
    return Cells(
        layout.names,
        lambda: data_rows([body], layout.names, notes),
        locate,
        notes,
        stored_numbers=stored_numbers,
    )


def _first_table(sheets: Iterator[fastexcel.ExcelSheet], name: str) -> fastexcel.ExcelSheet:
    """Pass over sheets that are hidden or empty, and over a cover of a single column or a few cells."""
    covers = []
    for sheet in sheets:
        if sheet.visible == "visible" and sheet.width > 1 and sheet.height > 2:
            return sheet
        covers.append(sheet)
    if not any(sheet.height for sheet in covers):
        raise no_table(name)
    return max(covers, key=lambda sheet: sheet.width * sheet.height)


def _exact_text(text: pa.StringArray, numbers: pa.DoubleArray) -> pa.StringArray:
    """fastexcel rounds numbers to nine decimals when it spells them, and gives every date a time."""
    may_be_rounded = pc.match_substring_regex(text, r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$")
    spelled = pc.if_else(may_be_rounded, text, NULL).cast(pa.float64())
    text = pc.coalesce(
        pc.if_else(pc.not_equal(spelled, numbers), numbers.cast(pa.string()), NULL), text, EMPTY
    )
    # A time of day is stored as a time on the last day of 1899.
    return pc.replace_substring_regex(text, r"^1899-12-31 (.+)$|^([0-9-]{10}) 00:00:00$", r"\1\2")
