"""Whether a column of text is numbers, and how they are written."""

import re
from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from striate.data.files.column import TextColumn
from striate.data.files.mixed import MixedColumnError
from striate.data.files.numbers import CURRENCY, NumberShape, number_shape
from striate.data.files.reading import Reading
from striate.data.files.shapes import FEW_VALUES
from striate.data.files.wording import option
from striate.errors import StriateError

_INT64_DIGITS = 18
_MOST_UNITS = 3
# Such as C536379, V27 or 1.2.10, but not 12k.
_CODE = re.compile(r"[A-Za-z].*[09]|[09][A-Z]|[09]-[09]|[09]\.[09]+\.[09]")
_FEWEST_CODES = 20
_NOT_ALL_NUMBERS = "Read as categories, since not all values are numbers: {}."
_NEARLY_NUMBER = re.compile(rf"'?[-<>≤≥~]?=?\s?({CURRENCY})?[09][09.,]*\s?[^\W\d]{{0,10}}[+']?")


def file_decimal_mark(
    columns: Iterable[TextColumn], left_as_text: Iterable[TextColumn], points_may_group: bool
) -> str | None:
    """The decimal mark for values such as 1,234 that do not show their own. None if nothing tells.

    The columns that are `left_as_text` are asked last, so that leaving some out changes no other.
    """
    numbers = _all_numbers(columns)
    if not _marks_shown(numbers) and any(number.is_ambiguous for number in numbers):
        numbers += _all_numbers(left_as_text)
    shown = _marks_shown(numbers)
    if not shown and not points_may_group and not any("," in number.digits for number in numbers):
        return "."
    return shown.pop() if len(shown) == 1 else None


def number_reading(column: TextColumn, usual_decimal: str | None) -> Reading | None:
    """None if the column is not numbers."""
    numbers = _numbers(column)
    if len({number.unit for number in numbers.values()} - {""}) > _MOST_UNITS:
        numbers = {shape: number for shape, number in numbers.items() if not number.unit}
    strays = column.values.keys() - numbers.keys()
    if strays or not numbers:
        return _mixed_reading(column, strays)
    if _are_codes(column, numbers):
        return column.as_text("Kept as text, since numbers would lose leading zeros or digits: {}.")

    units = {number.unit: shape for shape, number in numbers.items()}
    if any(re.fullmatch(CURRENCY, unit) for unit in units):
        units.pop("", None)
    if len(units) > 1:
        if column.survey.has_few_values:
            return column.as_text("Read as categories, since the units differ: {}.")
        one, another, *_ = (column.cite(column.first_of([shape])) for shape in units.values())
        raise MixedColumnError(
            column.name,
            f"Column {column.name!r} mixes units: {one}, but {another}. Write its numbers in one unit.",
        )

    decimal = _decimal_mark(column, numbers, usual_decimal)
    is_plain = all(n.is_plain and (decimal == "." or "." not in n.digits) for n in numbers.values())
    # Plain numbers that are too long for an integer were taken for codes above.
    is_whole = all(
        decimal in n.whole and (is_plain or len(n.digits) <= _INT64_DIGITS) for n in numbers.values()
    )
    unit = next(iter(units))
    return replace(
        column.typed(pa.int64() if is_whole else pa.float64()),
        decimal="" if is_plain else decimal,
        note=f"Read as numbers without their {unit!r}: {{}}." if unit else "",
    )


def _numbers(column: TextColumn) -> dict[str, NumberShape]:
    return {shape: number for shape in column.values if (number := number_shape(shape))}


def _all_numbers(columns: Iterable[TextColumn]) -> list[NumberShape]:
    numeric = [column for column in columns if all(map(number_shape, column.values))]
    return [number for column in numeric for number in _numbers(column).values()]


def _marks_shown(numbers: Iterable[NumberShape]) -> set[str]:
    return {number.decimals for number in numbers if len(number.decimals) == 1}


def _mixed_reading(column: TextColumn, strays: set[str]) -> Reading | None:
    values = column.values
    stray_cells = sum(values[shape] for shape in strays)
    number_cells = values.total() - stray_cells
    has_few_words = len(strays) <= 3 and not any(re.search("[09]", shape) for shape in strays)
    are_measurements = has_few_words and number_cells > FEW_VALUES and not column.survey.has_few_values
    if number_cells <= stray_cells and not are_measurements:
        nearly = sum(count for shape, count in values.items() if _NEARLY_NUMBER.fullmatch(shape))
        if 2 * nearly > values.total() and not column.survey.has_few_values:
            return column.as_text("Read as categories, since letters or signs go with the digits: {}.")
        if 10 * number_cells > values.total() and number_cells > FEW_VALUES:
            return column.as_text(_NOT_ALL_NUMBERS)
        return None
    are_codes = sum(values[shape] for shape in strays if _CODE.search(shape)) >= _FEWEST_CODES
    are_codes |= any(re.fullmatch("0[09]+", shape) for shape in values)
    # Such as 1, 2, 3+. A word that occurs once is more likely a slip.
    are_labels = column.survey.has_few_values and (stray_cells > len(strays) or not has_few_words)
    if are_codes or are_labels:
        return column.as_text(_NOT_ALL_NUMBERS)
    raise column.stray_error("numbers", column.first_of(strays))


def _are_codes(column: TextColumn, numbers: dict[str, NumberShape]) -> bool:
    """Zip codes, phone numbers and ids past 64 bits."""
    if not all(re.fullmatch(r"[-+]?[09]+", shape) for shape in numbers):
        return False
    if any(re.match(r"0[09]", shape) for shape in numbers) or all(re.match(r"\+9{8}", s) for s in numbers):
        return True
    if max(len(number.digits) for number in numbers.values()) <= _INT64_DIGITS:
        return False
    try:
        for text in column.cleaned():
            text.cast(pa.int64())
    except pa.ArrowInvalid:
        return True
    return False


def _decimal_mark(column: TextColumn, numbers: dict[str, NumberShape], usual: str | None) -> str:
    shown = _marks_shown(numbers.values())
    if len(shown) == 2:
        point, comma = (
            column.cite(column.first_of([shape for shape, n in numbers.items() if n.decimals == mark]))
            for mark in ".,"
        )
        raise MixedColumnError(
            column.name,
            f"Column {column.name!r} mixes decimal points and commas: {point}, but {comma}. Write its "
            "numbers in one way.",
        )
    ambiguous = [shape for shape, number in numbers.items() if number.is_ambiguous]
    if shown or usual or not ambiguous:
        return shown.pop() if shown else usual or "."
    raise StriateError(
        f"Column {column.name!r} has {column.cite(column.first_of(ambiguous))}, which may have three "
        f"decimals or a thousands mark. Name the decimal mark: {option('decimal', '.')} or "
        f"{option('decimal', ',')}."
    )
