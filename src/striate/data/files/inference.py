"""Whether a column of text is numbers or dates, and in which notation."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from striate.data.buffers import strings
from striate.data.files.date_spellings import REWRITES
from striate.data.files.inputs import as_text_option, excerpt, option
from striate.data.files.notation import (
    CREDITS,
    CURRENCY,
    DEBITS,
    DURATION,
    FEW_VALUES,
    INT64_DIGITS,
    LAST_SHORT_YEAR,
    ORDERS,
    TIME,
    DateShape,
    NumberShape,
    Parser,
    ShapeCounts,
    date_shape,
    date_type,
    narrowed,
    number_shape,
    shapes_of,
)
from striate.data.missing import is_marker, markers_among_words
from striate.data.reading import ColumnReading
from striate.data.spellings import joined_labels, lookalikes
from striate.errors import StriateError

_MAX_UNITS = 3
# Such as C536379, V27 or 1.2.10, but not 12k.
_CODE = re.compile(r"[A-Za-z].*[09]|[09][A-Z]|[09]-[09]|[09]\.[09]+\.[09]")
_FLAGS = re.compile("(?!bn$)b?c?d?e?f?i?n?p?r?s?u?z?")
_SAME_UNIT = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
_KINDS: dict[pa.DataType, Any] = {pa.bool_(): "boolean", TIME: "time", DURATION: "duration"}
_MIN_CODES = 20
_NOT_ALL_NUMBERS = "Read as categories, since not all values are numbers: {}."
_NEARLY_NUMBER = re.compile(rf"'?[-<>≤≥~]?=?\s?({CURRENCY})?[09][09.,]*\s?[^\W\d]{{0,10}}[+']?")


class MixedColumnError(StriateError):
    """A column whose cells fit no one type. To `trouble`, the message adds the remedy of declaring a type."""

    def __init__(self, column: str, trouble: str) -> None:
        super().__init__(column, trouble)
        self.column, self.trouble = column, trouble

    def __str__(self) -> str:
        return f"{self.trouble} Or read the column as categories with {as_text_option(self.column)}."


@contextmanager
def types_settled() -> Iterator[None]:
    """For reading a file to apply a result. That fixes the types, so messages do not suggest declaring one."""
    try:
        yield
    except MixedColumnError as error:
        raise StriateError(error.trouble) from None


@dataclass
class TextColumn:
    """A column whose type is being inferred. `texts` reads it again, where its shapes do not settle that.

    `earlier` is how it was read in the file on which a result was found. That settles whatever is in doubt here.
    With `keeps_spelling`, no labels are joined.
    """

    name: str
    survey: ShapeCounts
    texts: Callable[[], Iterable[pa.StringArray]]
    locate: Callable[[str], str]
    usual_markers: bool
    earlier: ColumnReading | None = None
    keeps_spelling: bool = False

    @cached_property
    def filled(self) -> Counter[str]:
        """The trimmed shapes of the cells that are not empty."""
        filled: Counter[str] = Counter()
        for shape, count in self.survey.shapes.items():
            filled[shape.strip()] += count
        del filled[""]
        return filled

    @cached_property
    def values(self) -> Counter[str]:
        """The same without those that mean "missing", should these be numbers or dates."""
        values: Counter[str] = Counter()
        for shape, count in self.filled.items():
            if not (self.usual_markers and is_marker(shape)):
                values[narrowed(shape) if self._has_wide_digits else shape] += count
        return values

    @cached_property
    def _has_wide_digits(self) -> bool:
        return bool(re.search("[０-９]", "".join(self.filled)))

    @cached_property
    def _is_padded(self) -> bool:
        return self.survey.is_free_text or any(shape != shape.strip() for shape in self.survey.shapes)

    def typed(self, kind: pa.DataType) -> Parser:
        shapes = {shape.strip() for shape in self.survey.shapes}
        missing = {shape for shape in shapes if not shape or (self.usual_markers and is_marker(shape))}
        return Parser(kind, self._is_padded, frozenset(missing), narrows=self._has_wide_digits)

    def as_text(self, note: str = "") -> Parser:
        unseen = self.survey.is_free_text
        missing = markers_among_words(self.filled, unseen) if self.usual_markers else set()
        if unseen or self.filled.total() < self.survey.shapes.total():
            missing.add("")
        normalize = unseen or not all(map(str.isascii, self.filled))
        if self.earlier:
            missing = missing.union(self.earlier.missing).difference(self.earlier.spellings)
        labels = replace(self.earlier or self._labels(missing), missing=tuple(sorted(missing)))
        return Parser(
            pa.string(), self._is_padded, frozenset(missing), labels=labels, normalize=normalize, note=note
        )

    def _labels(self, missing: set[str]) -> ColumnReading:
        if self.survey.is_free_text:
            return ColumnReading(is_exact=True)
        counts: Counter[str] = Counter()
        for shape, count in self.survey.shapes.items():
            if shape.strip() not in missing:
                counts[shape.strip(" ")] += count
        shapes = list(counts)
        if with_digits := [
            shape for group in lookalikes(shapes) for shape in group if re.search("[09]", shape)
        ]:
            counts = Counter({shape: counts[shape] for shape in shapes if not re.search("[09]", shape)})
            for text in (pc.ascii_trim(text, " ") for text in self.texts()):
                cells, numbers = pc.value_counts(_with_shapes(text, with_digits)).flatten()
                counts.update(dict(zip(cells.to_pylist(), numbers.to_pylist(), strict=True)))
        joined, is_exact = joined_labels(counts, shapes, self.keeps_spelling)
        kept = {
            shape: [shape] for shape in markers_among_words(shapes, has_more_shapes=True) if shape in counts
        }
        return ColumnReading.model_validate({"spellings": kept | joined, "is_exact": is_exact})

    def reading(self, parser: Parser, own_markers: Collection[str]) -> ColumnReading:
        """What the parser does to this column. `own_markers` are those of the user's that occur in it."""
        cells = {
            shape.strip(" ") for shape in self.survey.shapes if shape and shape.strip() in parser.missing
        }
        found: dict[str, Any] = {
            "is_padded": self.survey.is_free_text or any(s != s.strip(" ") for s in self.survey.shapes),
            "missing": tuple(
                sorted({*own_markers, *cells, *(parser.missing if self.survey.is_free_text else ())})
            ),
        }
        if parser.labels:
            return replace(parser.labels, **found)
        is_iso = all(
            re.fullmatch(r"%Y-%m-%d([T ]%H:%M(:%S(\.%[fn])?)?(Z|%z)?)?", f) for f in parser.date_formats
        )
        return ColumnReading(
            kind="date" if parser.date_formats else _KINDS.get(parser.kind, "number"),
            decimal=parser.decimal or None,  # type: ignore[arg-type]
            unit=parser.unit,
            minus=parser.minus,
            date_formats=parser.date_formats,
            is_converted=bool(parser.rewrites) or parser.narrows or not (parser.is_plain and is_iso),
            **found,
        )

    def cleaned(self) -> Iterator[pa.StringArray]:
        """The batches, trimmed and without their missing values."""
        parser = self.typed(pa.string())
        return (parser.cleaned(text).drop_null() for text in self.texts())

    def first_of(self, shapes: Collection[str]) -> str:
        """The first value with one of these shapes."""
        found = (_with_shapes(text, shapes) for text in self.cleaned())
        return str(next(text for text in found if len(text))[0].as_py())

    def cite(self, value: str) -> str:
        return f"{excerpt(value)} in {self.locate(value)}"

    def stray_error(self, holds: str, value: str) -> MixedColumnError:
        return MixedColumnError(
            self.name,
            f"Column {self.name!r} holds {holds}, but also {self.cite(value)}. Correct that cell; or, "
            f'if it means "missing", pass missing_values=[{value!r}] (--missing-values {value!r}).',
        )


def _with_shapes(text: pa.StringArray, shapes: Collection[str]) -> pa.StringArray:
    return text.filter(pc.is_in(shapes_of(text), strings(shapes)))


def file_decimal_mark(
    columns: Iterable[TextColumn], left_as_text: Iterable[TextColumn], points_may_group: bool
) -> str | None:
    """The decimal mark for values such as 1,234 that do not show their own. None if nothing tells.

    The columns that are `left_as_text` also count, but last, so that leaving one out changes no other.
    """
    numbers = _all_numbers(columns)
    if not _marks_shown(numbers) and any(number.is_ambiguous for number in numbers):
        numbers += _all_numbers(left_as_text)
    shown = _marks_shown(numbers)
    if not shown and not points_may_group and not any("," in number.digits for number in numbers):
        return "."
    return shown.pop() if len(shown) == 1 else None


def number_parser(column: TextColumn, usual_decimal: str | None) -> Parser | None:
    """None if the column is not numbers."""
    numbers = _without_flags(column, _numbers(column))
    sides = {number.side for number in numbers.values()}
    if not (sides & {"CR", "DR", "DB"} or sides - {""} in ({"C", "D"}, {"S", "H"})):  # 21.50 C is no credit
        numbers = {shape: replace(n, unit=n.unit + n.side) if n.side else n for shape, n in numbers.items()}
        sides = set()
    if len({number.unit for number in numbers.values()} - {""}) > _MAX_UNITS:
        numbers = {shape: number for shape, number in numbers.items() if not number.unit}
    strays = column.values.keys() - numbers.keys()
    if strays or not numbers:
        return _mixed_parser(column, strays)

    units = {_SAME_UNIT.get(number.unit, number.unit): shape for shape, number in numbers.items()}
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
        decimal in n.whole and (is_plain or len(n.digits) <= INT64_DIGITS) for n in numbers.values()
    )
    unit = numbers[next(iter(units.values()))].unit
    earlier_unit = column.earlier.unit if column.earlier else ""
    if unit and earlier_unit and _SAME_UNIT.get(earlier_unit, earlier_unit) not in units:
        raise StriateError(
            f"Column {column.name!r} has {column.cite(column.first_of(units.values()))}, but the result was "
            f"found on numbers in {earlier_unit!r}. Write them in that unit."
        )
    is_mark_known = usual_decimal == "," or any(n.whole != ".," for n in numbers.values())
    minus = _negative_side(column, sides)
    dropped = [repr(unit)] * bool(unit) + ["flags"] * any(number.has_flag for number in numbers.values())
    how = [f"without their {' and '.join(dropped)}"] * bool(dropped) + [f"with {minus} as minus"] * bool(
        minus
    )
    return replace(
        column.typed(pa.int64() if is_whole else pa.float64()),
        decimal=decimal if is_mark_known else "",
        is_plain=is_plain,
        unit=unit,
        minus=minus,
        note=f"Read as numbers {', '.join(how)}: {{}}." if how else "",
    )


def shows_point(column: TextColumn) -> bool:
    return "." in _marks_shown(_all_numbers([column]))


def _numbers(column: TextColumn) -> dict[str, NumberShape]:
    return {shape: number for shape in column.values if (number := number_shape(shape))}


def _all_numbers(columns: Iterable[TextColumn]) -> list[NumberShape]:
    numeric = [column for column in columns if all(map(number_shape, column.values))]
    return [number for column in numeric for number in _numbers(column).values()]


def _marks_shown(numbers: Iterable[NumberShape]) -> set[str]:
    return {number.decimals for number in numbers if len(number.decimals) == 1}


def _mixed_parser(column: TextColumn, strays: set[str]) -> Parser | None:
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
    are_codes = sum(values[shape] for shape in strays if _CODE.search(shape)) >= _MIN_CODES
    are_codes |= any(re.fullmatch("0[09]+", shape) for shape in values)
    # Such as 1, 2, 3+. A word that occurs once is more likely a slip.
    are_labels = column.survey.has_few_values and (stray_cells > len(strays) or not has_few_words)
    if are_codes or are_labels:
        return column.as_text(_NOT_ALL_NUMBERS)
    raise column.stray_error("numbers", column.first_of(strays))


def _without_flags(column: TextColumn, numbers: dict[str, NumberShape]) -> dict[str, NumberShape]:
    """Eurostat's letters, as in 12.3 p for provisional, are no units."""
    units = {number.unit for number in numbers.values()}
    are_flags = all(map(_FLAGS.fullmatch, units)) and ("" in units or ":" in column.filled or column.earlier)
    if not are_flags or units == {""} or (column.survey.has_few_values and not column.earlier):
        return numbers
    return {shape: replace(number, unit="", has_flag=True) for shape, number in numbers.items()}


def _negative_side(column: TextColumn, sides: set[str]) -> str:
    """Debits are negative. Where only credits are marked, as on a card's statement, they are."""
    if column.earlier and column.earlier.minus:
        return column.earlier.minus
    debit, credit = (next((side for side in known if side in sides), "") for known in (DEBITS, CREDITS))
    return debit or (credit if "" in sides else "")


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


def clock_parser(column: TextColumn, stored: pa.DataType | None) -> Parser | None:
    """None if the column is not times of day or durations. A few of them, or 3:16, may be labels."""
    stored = {"time": TIME, "duration": DURATION}.get(column.earlier.kind) if column.earlier else stored
    shapes = column.values
    are_clocks = all(re.fullmatch(r"(?i)-?[09]+:[09]{2}[09:.]*\s?([ap]m)?", shape) for shape in shapes)
    is_unpadded = "9:99" in shapes and all(re.fullmatch("9+:[09]+", shape) for shape in shapes)
    if not stored and (len(column.survey.sample) <= FEW_VALUES or not are_clocks or is_unpadded):
        return None
    has_seconds = all(shape.count(":") == 2 for shape in shapes)
    is_plain = all(re.fullmatch("[09:.]+", shape) for shape in shapes)
    for kind in [stored] if stored else [TIME, DURATION][: 1 + has_seconds]:
        parser = replace(column.typed(kind), is_plain=is_plain and kind == TIME)
        strays = (text.filter(parser(text).is_null()) for text in column.cleaned())
        if (stray := next(filter(len, strays), None)) is None:
            return parser
        if stored:
            raise column.stray_error("times" if kind == TIME else "durations", stray[0].as_py())
    return None


def date_parsers(column: TextColumn, date_format: str | None) -> dict[str, Parser]:
    """The parser for each order that the values allow; none if they are not dates."""
    dates = {shape: date for shape in column.values if (date := date_shape(shape))}
    if date_format and column.values:
        # The format's order also settles the file's other dates, which may have a time or another gap.
        order = _order_of(date_format)
        if len(dates) == len(column.values) and all(order in date.formats for date in dates.values()):
            return dict.fromkeys(ORDERS, _parsers_by_order(column, dates)[order])
        given = _date_parser(column, [date_format], has_zone="%z" in date_format)
        if _parses_majority(column, given):
            return dict.fromkeys(ORDERS, given)

    if 2 * sum(column.values[shape] for shape in dates) <= column.values.total():
        return {}
    if strays := column.values.keys() - dates.keys():
        raise column.stray_error("dates", column.first_of(strays))
    parsers = _parsers_by_order(column, dates)
    # Codes such as 20-45-77 have the shape of a date.
    if any("%y" in spelling for parser in parsers.values() for spelling in parser.date_formats):
        parsers = {order: parser for order, parser in parsers.items() if _parses_majority(column, parser)}
    parsers = _possible(column, parsers)
    for order in map(_order_of, column.earlier.date_formats if column.earlier else ()):
        if order in parsers:
            return dict.fromkeys(ORDERS, parsers[order])
    return parsers


def _order_of(date_format: str) -> str:
    return "".join(re.findall("%-?([dmybB]|Y)", date_format)).lower().replace("b", "m")


def settle_order(column: TextColumn, parsers: dict[str, Parser], file_orders: set[str]) -> Parser:
    """Choose among the parsers. `file_orders` are the orders that all of the file's columns allow."""
    left = {parsers[order] for order in file_orders or parsers}
    if len(left) == 1:
        return left.pop()
    first, *others = left
    for text in column.cleaned():
        if not all(first(text).equals(other(text)) for other in others):
            choices = " or ".join(sorted(option("date_format", parser.date_formats[0]) for parser in left))
            raise StriateError(
                f"Column {column.name!r} has dates such as {column.cite(text[0].as_py())}, and none shows "
                f"which part is the day. Pass {choices}."
            )
    return first


def check_dates(column: TextColumn, parser: Parser, text: pa.StringArray, dates: pa.Array) -> None:
    text = parser.cleaned(text)
    if dates.null_count > text.null_count:
        value = text.filter(dates.is_null()).drop_null()[0].as_py()
        raise column.stray_error(f"dates written as {parser.date_formats[0]}", value)


def _parsers_by_order(column: TextColumn, dates: dict[str, DateShape]) -> dict[str, Parser]:
    zoned = [shape for shape, date in dates.items() if date.has_zone]
    if 0 < len(zoned) < len(dates):
        raise column.stray_error("times with a time zone", column.first_of(dates.keys() - zoned))

    rewrites = tuple(
        rewrite for rewrite in REWRITES if any(rewrite in date.rewrites for date in dates.values())
    )
    return {
        order: replace(
            _date_parser(column, sorted({date.formats[order] for date in dates.values()}), bool(zoned)),
            rewrites=rewrites,
        )
        for order in ORDERS
        if all(order in date.formats for date in dates.values())
    }


def _date_parser(column: TextColumn, formats: Sequence[str], has_zone: bool) -> Parser:
    note = ""
    if any("%y" in date_format for date_format in formats):
        note = f"Two-digit years were read as {LAST_SHORT_YEAR - 99} to {LAST_SHORT_YEAR}: {{}}."
    return replace(column.typed(date_type(formats, has_zone)), date_formats=tuple(formats), note=note)


def _parses_majority(column: TextColumn, parser: Parser) -> bool:
    first = next(text for text in column.cleaned() if len(text))[:1000]
    return bool(2 * parser(first).null_count < len(first))


def _possible(column: TextColumn, parsers: dict[str, Parser]) -> dict[str, Parser]:
    """Read on until one parser is left. Whatever that one cannot read is reported by `check_dates`."""
    if len(set(parsers.values())) > 1:
        for text in column.cleaned():
            failures = {order: parser(text).null_count for order, parser in parsers.items()}
            min_failures = min(failures.values())
            parsers = {order: parser for order, parser in parsers.items() if failures[order] == min_failures}
            if min_failures:
                parser = next(iter(parsers.values()))
                check_dates(column, parser, text, parser(text))
            if len(set(parsers.values())) == 1:
                break
    return parsers
