"""Numbers and dates as people write them, and how such text is parsed.

The shape of a value is its text with every digit written as 9, but for a 0 that starts a run of digits.
A million numbers or dates have only a few shapes, such as `-99.9` or `9999-09-99`. So a column is typed by
looking at its shapes in plain Python, with every row counted.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import duckdb

from striate.data.buffers import (
    EMPTY,
    bytes_of,
    from_mask,
    from_numbers,
    null_where_in,
    strings,
    to_mask,
    view,
)
from striate.data.files.date_spellings import REWRITES
from striate.data.reading import ColumnReading
from striate.data.spellings import MAX_LABELS
from striate.errors import StriateError

_MAX_SHAPES = MAX_LABELS
FEW_VALUES = 12
_PREVIEW_ROWS = 50
NINES = str.maketrans("12345678", "9" * 8)
_NINE_BYTES = bytes.maketrans(b"0123456789", b"9" * 10)

# Numbers: 1,234.50, 1.234,5, (12), $5, 12%, 3 kg, 12.50 CR.
INT64_DIGITS = 18
_SYMBOL = r"(?:US|R|A|AU|C|CA|NZ|HK|S|MX|NT)?\$|[€£¥￥₹₩₽₺₪₫฿₴₦₱円元]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|Rs\."
# Right before digits, these would be the start of a code.
_CURRENCY_WORD = (
    "SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|TRY|RUB|UAH|INR|PKR|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS"
    r"|NZD|SGD|HKD|TWD|KRW|THB|IDR|MYR|PHP|VND|(?:[kK]r|S?Fr|Rp)\.?|Rs|RM|zł|Kč|Ft|lei"
)
CURRENCY = f"{_SYMBOL}|{_CURRENCY_WORD}"
SHORT_UNIT = r"[%‰]|°[CF]?|[kmµ]?g|[kcmµ]?m|ml|m?s|min|h|k?Hz|k?Wh|[kMG]B|lbs?"
DEBITS, CREDITS = ("DR", "DB", "D", "S"), ("CR", "C", "H")
_GAPS = " \u00a0\u202f\u2009'’"
_MINUS = "-−–‐‑"
_NUMBER = re.compile(
    rf"(?P<open>\(\s?)?(?:(?P<sign>[{_MINUS}+])\s?)?"
    rf"(?:(?P<currency>{_SYMBOL}|(?:{_CURRENCY_WORD})(?:(?<=\.)|(?=\s))|R(?=\s.*[.,][09]{{2}}$))"
    rf"\s*(?P<late_sign>[{_MINUS}+(])?)?"
    rf"(?P<digits>[.,]?[09](?:[09.,{_GAPS}]*[09])?\.?)(?P<exponent>[eE][-+]?[09]+)?"
    r"(?:(?P<no_cents>(?:,|(?<=\.))[-–—]{1,2})"
    rf"|\s?(?P<end_sign>[{_MINUS}])|(?<=[.,][09]{{2}})\s?\+)?"
    r"(?:\s?(?P<early_close>\)))?"
    rf"(?:\s?(?P<unit>{CURRENCY}|{SHORT_UNIT})|\s(?P<word>[^\W\d_]{{1,10}}(?:/[^\W\d_]{{1,3}})?))??(?P<close>\))?"
    r"(?:(?:\s|(?<=[.,][09]{2}))(?P<side>[CD][Rr]|DB)\.?|(?<=[.,][09]{2})\s?(?P<letter>[CDSH]))?"
    r"(?P<flag>\s?(?:\*{1,3}|†|[(\[][a-z]{1,2}[)\]]))?"
)
_ZERO = strings(["0"])[0]
_ACCOUNTING_ZERO = re.compile(rf"({_SYMBOL})\s*-|-\s*({_SYMBOL})")
_PLAIN = re.compile(r"-?([09]+\.?[09]*|\.[09]+)([eE][-+]?[09]+)?")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
# Thousands come in threes, or in India in twos before the last three.
_DIGITS_BY_DECIMAL = {
    decimal: re.compile(
        rf"(?:[09]*|9{{1,3}}([{other}{_GAPS}])(?:[09]{{2,3}}\1)*[09]{{3}})([{decimal}][09]*)?"
    )
    for decimal, other in (".,", ",.")
}

# Dates: 2024-01-31, 31/01/2024 14:05, Jan 31, 2024, 31-Jan-24.
ORDERS = ("dmy", "mdy", "ymd")
LAST_SHORT_YEAR = 2039

_MONTHS = "january february march april may june july august september october november december"
_TWO, _FOUR = "[09]{1,2}", "[09]{4}"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split())
_FIELD = f"{_FOUR}|{_TWO}|{_MONTH}"
_DATE = re.compile(
    rf"({_FIELD})([-/. ]|\. )({_FIELD})([-/. ]|[,.] )({_FIELD})"
    rf"(?:(T|,? +| - ){_TWO}:[09]{{2}}(:[09]{{2}})?([.,][09]+)?( ?[ap]m)?"
    r"( ?(?:Z|UTC|GMT|[-+][09]{2}:?(?:[09]{2})?))?)?",
    re.IGNORECASE,
)

# Times of day and durations: 14:05, 2:05:09 PM, 36:10:00.
TIME, DURATION = pa.time64("us"), pa.duration("us")
CLOCK = r"(?i)^(?P<sign>-?)(?P<h>\d{1,6}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?[ \x{202f}]?(?P<half>[ap]m)?$"


def shapes_of(text: pa.StringArray) -> pa.StringArray:
    offsets, data = bytes_of(text)
    nines = np.frombuffer(data.translate(_NINE_BYTES), np.uint8)
    starts_run = np.ones(len(data) + 1, bool)
    np.not_equal(nines, ord("9"), out=starts_run[1:])
    starts_run[offsets] = True
    leading_zero = starts_run[:-1] & (np.frombuffer(data, np.uint8) == ord("0"))
    shaped = nines - leading_zero.view(np.uint8) * np.uint8(9)
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(offsets), pa.py_buffer(shaped))


def narrowed(shape: str) -> str:
    """The shape once its full-width digits and signs are the usual ones."""
    return re.sub("(?<=[0-9])[0-9]|[1-9]", "9", unicodedata.normalize("NFKC", shape))


@dataclass
class ShapeCounts:
    """How often each shape occurs in a column, and a few of its distinct values."""

    shapes: Counter[str] = field(default_factory=Counter)
    sample: set[str] = field(default_factory=set)

    @property
    def is_free_text(self) -> bool:
        """Too varied to be numbers or dates. The counts are then incomplete."""
        return len(self.shapes) > _MAX_SHAPES

    @property
    def has_few_values(self) -> bool:
        return len(self.sample) <= FEW_VALUES and self.shapes.total() >= 3 * len(self.sample)

    def add(self, text: pa.StringArray) -> None:
        if not self.is_free_text:
            shapes, counts = pc.value_counts(shapes_of(text))[: _MAX_SHAPES + 1].flatten()
            self.shapes.update(dict(zip(shapes.to_pylist(), counts.to_pylist(), strict=True)))
        for rows in text[:_PREVIEW_ROWS], text[_PREVIEW_ROWS:]:  # the first rows usually suffice
            if len(self.sample) <= FEW_VALUES:
                self.sample.update(rows.unique()[: FEW_VALUES + 1].to_pylist())


@dataclass(frozen=True)
class NumberShape:
    """A shape that is a number.

    `decimals` are the decimal marks under which it is one, and `whole` those under which it is an integer.
    `side` marks a debit or a credit, and a flag refers to a footnote.
    """

    decimals: str
    whole: str = ""
    unit: str = ""
    is_plain: bool = False
    digits: str = ""
    side: str = ""
    has_flag: bool = False

    @property
    def is_ambiguous(self) -> bool:
        """1,234 and 1.234 are numbers under both marks, but not the same number."""
        return len(self.decimals) == 2 and len(self.whole) == 1


@lru_cache(maxsize=1 << 14)
def number_shape(shape: str) -> NumberShape | None:
    if _INFINITY.fullmatch(shape):
        return NumberShape(".,", is_plain=True)
    if zero := _ACCOUNTING_ZERO.fullmatch(shape):
        return NumberShape(".,", ".,", zero[1] or zero[2])
    parts = _NUMBER.fullmatch(shape)
    if not parts:
        return None
    side = (parts["side"] or parts["letter"] or "").upper()
    signs = "".join(filter(None, parts.group("open", "sign", "late_sign", "end_sign"))).strip()
    units = list(filter(None, parts.group("currency", "unit", "word")))
    if len(units) == 2 and re.fullmatch("[A-Z]{3}", units[1]):  # $5 CAD
        del units[0]
    closes = "".join(filter(None, parts.group("early_close", "close")))
    if len(signs) + bool(side) > 1 or len(units) > 1 or closes != ")" * (signs == "("):
        return None
    digits = parts["digits"].removesuffix("." if parts["no_cents"] else "")
    decimals = "".join(mark for mark, pattern in _DIGITS_BY_DECIMAL.items() if pattern.fullmatch(digits))
    if parts["exponent"]:
        decimals, whole = "".join(mark for mark in decimals if set(digits) <= {"0", "9", mark}), ""
    else:
        whole = "".join(mark for mark in decimals if mark not in digits)
    if parts["no_cents"]:  # The mark before the dash is the decimal one.
        decimals = "".join(mark for mark in whole if (mark == ",") == parts["no_cents"].startswith(","))
    if not decimals:
        return None
    is_plain = bool(_PLAIN.fullmatch(shape))
    return NumberShape(decimals, whole, "".join(units), is_plain, digits, side, bool(parts["flag"]))


def _parse_numbers(text: pa.StringArray, decimal: str, minus: str, kind: pa.DataType) -> pa.Array:
    """Read trimmed values whose shapes are numbers under this decimal mark. `minus` is the negative side."""
    signs = rf"^[^0-9]*[{_MINUS}(].*[0-9fFyY]|[0-9][^0-9.,]*[{_MINUS}][^0-9]*$"
    negative = pc.match_substring_regex(text, signs + rf"|(?i){minus}\.?$" * bool(minus))
    other = "," if decimal == "." else "."
    text = pc.replace_substring_regex(text, r"([0-9])[^0-9]+$", r"\1")
    text = pc.replace_substring_regex(text, rf"^[^0-9.,iI]*?(?:{CURRENCY})", "")
    text = pc.replace_substring_regex(text, rf"^[^0-9.,iI]+|[{other}{_GAPS}]", "")
    text = pc.if_else(pc.equal(text, EMPTY), _ZERO, pc.replace_substring(text, decimal, "."))
    numbers = text.cast(kind)
    return pc.if_else(negative, pc.negate(numbers), numbers)


@dataclass(frozen=True)
class DateShape:
    """A shape that is a date, with a strptime format for each order of day, month and year that it allows.

    The formats fit once the `rewrites` are made.
    """

    formats: dict[str, str]
    has_zone: bool
    rewrites: tuple[tuple[str, str], ...]


@lru_cache(maxsize=1 << 14)
def date_shape(shape: str) -> DateShape | None:
    rewrites = []
    if (
        re.search("[^-09:.,/T ]", shape)
        and re.search("[09]{2}[^09]+[09]|[09][^09]+[09]{2}", shape)
        and len(shape) < 100
    ):
        for pattern, replacement in REWRITES:
            shape, count = re.subn(f"(?i){pattern}", replacement, shape)
            rewrites += [(pattern, replacement)] * bool(count)
        shape = shape.translate(NINES)
    parts = _DATE.fullmatch(shape)
    if not parts:
        return None
    first, gap, second, next_gap, third, before_time, seconds, fraction, half_day, zone = parts.groups("")
    fields = first, second, third
    time = ""
    if before_time:
        time = before_time + ("%I:%M" if half_day else "%H:%M") + (seconds and ":%S")
        time += fraction and fraction[0] + ("%f" if len(fraction) <= 7 else "%n")
        time += re.sub(r"\S+", "%p", half_day) + re.sub(r"[-+].*", "%z", zone)
    formats = {}
    for order in _orders(fields, gap, next_gap):
        codes = [_directive(role, text) for role, text in zip(order, fields, strict=True)]
        if all(codes):
            formats[order] = f"{codes[0]}{gap}{codes[1]}{next_gap}{codes[2]}{time}"
    if len(formats) == 1:
        formats = dict.fromkeys(ORDERS, *formats.values())
    return DateShape(formats, bool(zone), tuple(rewrites)) if formats else None


def _orders(fields: tuple[str, str, str], gap: str, next_gap: str) -> tuple[str, ...]:
    lengths = [len(text) for text in fields]
    if lengths[0] == 4 and fields[0].isdigit():
        return ("ymd",) if gap == next_gap else ()
    if not "".join(fields).isdigit():
        return "dmy", "mdy"
    if gap != next_gap or gap == " ":
        return ()
    if "." in gap:  # 1.2.10 is a version
        return ("dmy",) if lengths[2] == 4 or lengths == [2, 2, 2] else ()
    return ORDERS if gap == "-" else ("dmy", "mdy")


def _directive(role: str, text: str) -> str:
    if not text.isdigit():
        return "" if role != "m" else "%b" if len(text) == 3 else "%B"
    if role == "y":
        return {2: "%y", 4: "%Y"}.get(len(text), "")
    return f"%{role}" if len(text) <= 2 else ""


def date_type(formats: Iterable[str], has_zone: bool) -> pa.DataType:
    if any(re.search("%-?[HIcX]", date_format) for date_format in formats):
        return pa.timestamp("us", "UTC" if has_zone else None)
    return pa.date32()


def _parse_dates(text: pa.StringArray, formats: Collection[str], kind: pa.DataType) -> pa.Array:
    """Read each value by the first format that fits it. One that fits none becomes null."""
    if all(date_format.startswith("%Y-%m-%d") for date_format in formats):
        try:
            return text.cast(kind)
        except pa.ArrowInvalid:
            pass  # Arrow's cast is quick, but takes strict ISO 8601 only
    microseconds = _strptime(text, formats)
    return microseconds.cast(pa.timestamp("us", getattr(kind, "tz", None))).cast(kind)


def _strptime(text: pa.StringArray, formats: Collection[str]) -> pa.Int64Array:
    # Arrow's own strptime reads 31 February as 3 March, and no fractions of a second.
    attempts = []
    for date_format in sorted(formats, key=lambda spelling: "%Y" in spelling):  # %Y would take 24 as a year
        time = f"try_strptime(text, {duckdb.ConstantExpression(date_format)})"
        if "%n" in date_format:
            time += "::TIMESTAMPTZ" if "%z" in date_format else "::TIMESTAMP"
        if "%y" in date_format:
            time += f" - to_years(if(year({time}) > {LAST_SHORT_YEAR}, 100, 0))"
        attempts.append(f"epoch_us({time})")
    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as connection:
        rows = connection.from_arrow(pa.table({"text": text}).__arrow_c_stream__())
        try:
            return rows.select(f"coalesce({', '.join(attempts)})").to_arrow_table()[0].combine_chunks()
        except duckdb.InvalidInputException as error:
            raise StriateError(
                f"The date format cannot be used. One that can is %d/%m/%Y. {error}"
            ) from error


def parse_clocks(text: pa.StringArray, kind: pa.DataType) -> pa.Array:
    """Times of day or durations. A value that is not one becomes null."""
    parts = pc.extract_regex(text, CLOCK)
    sign, half = (pc.utf8_lower(parts.field(name)) for name in ("sign", "half"))
    hours, minutes, seconds = (
        view(pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()), np.float64) for name in "hms"
    )
    is_negative, is_am, is_pm = (
        to_mask(pc.starts_with(part, start)) for part, start in ((sign, "-"), (half, "a"), (half, "p"))
    )
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    micros = np.rint((hours * 3600 + minutes * 60 + seconds) * np.where(is_negative, -1e6, 1e6))
    fits = to_mask(parts.is_valid()) & ((kind == DURATION) | ((hours < 24) & ~is_negative))
    return pc.if_else(from_mask(fits), from_numbers(micros.astype(np.int64)).view(kind), pa.nulls(1, kind)[0])


@dataclass(frozen=True)
class Parser:
    """Converts one column of text to its type. Only the steps that it needs are taken, often just a cast.

    `decimal` is the mark of numbers, if one is known, and `is_plain` says that a cast reads them. `labels` is
    set for text that has spellings to join or to keep. `note` has a field, {}, for the names of the columns
    that it is true of. `narrows` is for full-width digits.
    """

    kind: pa.DataType
    trim: bool = False
    missing: frozenset[str] = frozenset()
    decimal: str = ""
    is_plain: bool = True
    unit: str = ""
    minus: str = ""
    rewrites: tuple[tuple[str, str], ...] = ()
    labels: ColumnReading | None = field(default=None, compare=False)
    date_formats: tuple[str, ...] = ()
    normalize: bool = False
    narrows: bool = False
    note: str = ""

    def cleaned(self, text: pa.StringArray) -> pa.StringArray:
        if self.trim:
            text = pc.utf8_trim_whitespace(text)
        if self.missing:
            text = null_where_in(text, self.missing)
        return pc.utf8_normalize(text, "NFKC") if self.narrows else text

    def rewritten(self, text: pa.StringArray) -> pa.StringArray:
        for pattern, replacement in self.rewrites:
            text = pc.replace_substring_regex(text, f"(?i){pattern}", replacement)
        return text

    def __call__(self, text: pa.StringArray) -> pa.Array:
        if self.labels and self.labels.spellings:
            return self.labels.labels_of(text)
        text = self.rewritten(self.cleaned(text))
        if self.kind in (TIME, DURATION):
            return parse_clocks(text, self.kind)
        if self.date_formats:
            return _parse_dates(text, self.date_formats, self.kind)
        if not self.is_plain:
            return _parse_numbers(text, self.decimal or ".", self.minus, self.kind)
        if self.normalize:  # labels that look alike must be one category
            return pc.utf8_normalize(pc.replace_substring(text, "\u00a0", " "), "NFC")
        return text.cast(self.kind)
