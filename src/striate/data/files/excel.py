"""Workbooks: xlsx, xlsm, xlsb, xls and ods."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from datetime import time, timedelta
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
import python_calamine as calamine

from striate.data.files.cells import Cells, position_of, spelt, spelt_column
from striate.data.files.inputs import File, no_table, option
from striate.data.files.layout import HEAD_ROWS, data_rows, find_layout
from striate.data.files.notation import DURATION, TIME
from striate.data.files.sheet_xml import Area, SheetXml, cell_name
from striate.errors import StriateError, check_choice, listing
from striate.options.table import FileOptions
from striate.wording import count_of

Rows = list[list[Any]]


def read_excel(file: File, options: FileOptions) -> Cells:
    with file.open() as stream:
        content = stream.read()
    try:
        rows, merged, notes = _read_sheet(content, file.name, options.sheet)
    except (calamine.CalamineError, ParseError, zipfile.BadZipFile, zlib.error) as error:
        raise StriateError(
            f"{file.name} is not a workbook that can be read ({str(error).splitlines()[0]}). If it has a "
            "password, save it without one."
        ) from error
    # A title or a group's name may span columns, so cells are filled to the right only among the data.
    filled = [area for area in merged if _fill_down(rows, area)]
    skipped = options.skip_rows or 0
    head = [list(map(_cell_text, row)) for row in rows[skipped : skipped + HEAD_ROWS]]
    if not any(cell.strip() for row in head for cell in row):
        raise no_table(f"{file.name} after {count_of(skipped, 'row')}" if skipped else file.name)
    layout = find_layout(head, options)
    start = skipped + layout.start
    filled += [area for area in merged if area[0][0] >= start and _fill_right(rows, area)]
    notes += layout.notes
    if count := len({area for area in filled if area[0][0] >= start}):
        notes.append(f"Gave the value of {count_of(count, 'merged cell')} to all the cells that they cover.")

    columns = list(zip(*rows[start:], strict=True)) or [()] * len(head[0])
    kinds = [set(map(type, column)) for column in columns]
    if any(calamine.CellError in own for own in kinds):
        errors = sum(isinstance(value, calamine.CellError) for column in columns for value in column)
        notes.append(f"Read {count_of(errors, 'cell')} with an error, such as #DIV/0!, as missing.")
    body = [spelt_column(column, _cell_text) for column in columns]

    def locate(column: int, value: str) -> str:
        return f"row {start + position_of(value, [body[column]]) + 1:,} of {file.name}"

    return Cells(
        layout.names,
        lambda: data_rows([body], layout.names, notes),
        locate,
        notes,
        stored_numbers=[index for index, column in enumerate(columns) if not _has_typed_digits(column)],
        stored_clocks={index: clock for index, own in enumerate(kinds) if (clock := _clock_type(own))},
    )


def _read_sheet(content: bytes, name: str, wanted: str | None) -> tuple[Rows, Sequence[Area], list[str]]:
    """The sheet's rows from its cell A1, its merged cells, and notes."""
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    if wanted is not None:
        check_choice("sheet", wanted, book.sheet_names)
    titles = book.sheet_names if wanted is None else [wanted]
    hidden = {one.name for one in book.sheets_metadata if one.visible != calamine.SheetVisibleEnum.Visible}

    def load(title: str) -> tuple[calamine.CalamineSheet, SheetXml]:
        xml = SheetXml(content, title)
        xml.check_compact(name)
        return book.get_sheet_by_name(title, load_merged_cells=not xml.is_open_document), xml

    sheet, xml = _first_table(map(load, sorted(titles, key=hidden.__contains__)), hidden, name)
    notes = []
    others = (title for title in titles if title != sheet.name)
    if other := next((t for t in others if SheetXml(content, t).has_values or load(t)[0].width), None):
        notes.append(
            f"Read the sheet {sheet.name!r} of {listing(titles)}. For another, pass {option('sheet', other)}."
        )
    rows: Rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if formulas := xml.uncomputed_formulas():
        notes.append(
            f"Read {count_of(len(formulas), 'formula')} without a saved result as missing, from cell "
            f"{cell_name(*formulas[0])}. To have them computed, open the workbook and save it."
        )
        for row, column in formulas:
            if row < len(rows) and column < len(rows[row]):
                rows[row][column] = ""
    return rows, xml.merged_areas() if xml.is_open_document else sheet.merged_cell_ranges, notes


def _first_table(
    sheets: Iterable[tuple[calamine.CalamineSheet, SheetXml]], hidden: set[str], name: str
) -> tuple[calamine.CalamineSheet, SheetXml]:
    """Pass over sheets that are hidden or empty, and over a cover of a single column or a few cells."""
    covers = []
    for sheet, xml in sheets:
        if sheet.name not in hidden and sheet.width > 1 and sheet.height > 2:
            return sheet, xml
        covers.append((sheet, xml))
    if not any(sheet.height for sheet, _ in covers):
        raise no_table(name)
    return max(covers, key=lambda cover: cover[0].width * cover[0].height)


def _fill_down(rows: Rows, area: Area) -> bool:
    (top, left), (bottom, _) = area
    below = [row for row in rows[top + 1 : bottom + 1] if left < len(row) and _has_others(row, area)]
    for row in below:
        row[left] = rows[top][left]
    return bool(below)


def _fill_right(rows: Rows, area: Area) -> bool:
    (top, left), (bottom, right) = area
    wide = [row for row in rows[top : bottom + 1] if left < min(right, len(row)) and _has_others(row, area)]
    for row in wide:
        row[left : right + 1] = [row[left]] * len(row[left : right + 1])
    return bool(wide)


def _has_others(row: list[Any], area: Area) -> bool:
    """A merged cell that is alone in its row is a remark, or makes one tall row of several."""
    (_, left), (_, right) = area
    return row.count("") - row[left : right + 1].count("") < len(row) - len(row[left : right + 1])


def _cell_text(value: object) -> str:
    return "" if isinstance(value, calamine.CellError) else spelt(value)


def _has_typed_digits(column: Sequence[object]) -> bool:
    return any(map(str.isdigit, "".join({value for value in column if type(value) is str})))


def _clock_type(kinds: set[type]) -> pa.DataType | None:
    return DURATION if timedelta in kinds else TIME if time in kinds else None
