"""What calamine does not tell of a sheet: stray cells, formulas without a result, and merged cells in ods."""

import io
import re
import zipfile
from functools import cached_property
from xml.etree import ElementTree

from striate.errors import StriateError

Cell = tuple[int, int]  # A row and a column, from 0.
Area = tuple[Cell, Cell]  # The first and the last cell.

# calamine holds every cell up to the furthest one, at 32 bytes each.
_MAX_EMPTY_CELLS = 5_000_000
_CELL = rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"([^>/]*)>\s*'
_FORMULA = _CELL + rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class SheetXml:
    """One sheet of a workbook. The binary formats have no XML, and so nothing to tell."""

    def __init__(self, workbook: bytes, title: str) -> None:
        self.title = title
        self._archive = zipfile.ZipFile(io.BytesIO(workbook)) if workbook.startswith(b"PK") else None
        self._parts = self._archive.namelist() if self._archive else []
        self.is_open_document = "content.xml" in self._parts

    def _read(self, part: str) -> bytes:
        return self._archive.read(part) if self._archive and part in self._parts else b""

    @cached_property
    def _cells(self) -> bytes:
        book, links = self._read("xl/workbook.xml"), self._read("xl/_rels/workbook.xml.rels")
        if not (book and links):
            return b""
        sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
        ids = [v for s in sheets if s.get("name") == self.title for k, v in s.items() if k.endswith("}id")]
        targets = (link.get("Target", "") for link in ElementTree.fromstring(links) if link.get("Id") in ids)
        target = next(targets, "")
        return self._read(target[1:] if target.startswith("/") else f"xl/{target}")

    @property
    def has_values(self) -> bool:
        return bool(re.search(_CELL, self._cells))

    def check_compact(self, file_name: str) -> None:
        # The declared size and the last cells tell at once that nearly any sheet is fine.
        ends = re.findall(rb'dimension ref="\w+:([A-Z]+)([0-9]+)"', self._cells[:4096])
        ends += [cell[:2] for cell in re.findall(_CELL, self._cells[-4096:])]
        if all(_size(_cell(*end)) < _MAX_EMPTY_CELLS + len(self._cells) // 20 for end in ends):
            return
        cells = [_cell(letters, digits) for letters, digits, _ in re.findall(_CELL, self._cells)] or [(0, 0)]
        lowest, rightmost = max(cells), max(cells, key=lambda cell: cell[1])
        if _size((lowest[0], rightmost[1])) > _MAX_EMPTY_CELLS + 20 * len(cells):
            names = " and ".join(dict.fromkeys(cell_name(*cell) for cell in (lowest, rightmost)))
            raise StriateError(
                f"The sheet {self.title!r} of {file_name} reaches as far as {names}, but is nearly empty. "
                "Delete the stray cells outside the table."
            )

    def uncomputed_formulas(self) -> list[Cell]:
        """Programs that write workbooks compute nothing. They save no result, or 0 for every formula."""
        if not re.search(rb"f[ >]", self._cells) or not (formulas := re.findall(_FORMULA, self._cells)):
            return []
        are_stand_ins = b'fullCalcOnLoad="1"' in self._read("xl/workbook.xml") and all(
            result in (b"0", b"") for *_, result in formulas
        )
        return [
            _cell(letters, digits)
            for letters, digits, attributes, result in formulas
            if are_stand_ins or not (result or b't="str"' in attributes)
        ]

    def merged_areas(self) -> list[Area]:
        """Those of an OpenDocument sheet."""
        content = self._read("content.xml")
        if b"-spanned=" not in content:
            return []
        tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
        table = next(table for table in tables if table.get(f"{_TABLE}name") == self.title)
        areas, top = [], 0
        for row in table.iter(f"{_TABLE}table-row"):
            left = 0
            for cell in row:
                height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if height * width > 1:
                    areas.append(((top, left), (top + height - 1, left + width - 1)))
                left += _count(cell, "columns-repeated")
            top += _count(row, "rows-repeated")
        return areas


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _cell(letters: bytes, digits: bytes) -> Cell:
    column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(digits) - 1, column - 1


def _size(last: Cell) -> int:
    return (last[0] + 1) * (last[1] + 1)


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)  # pandas writes a span of 0.
