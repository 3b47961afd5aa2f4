"""Numbers as people write them: 1,234.50, 1.234,5, (12), $5, 12%, 3 kg."""

import re
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

CURRENCY = r"(?:US|R|A|C|NZ|HK)?\$|[€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD"
SHORT_UNIT = r"[%‰]|°[CF]?|[kmµ]?g|[kcmµ]?m|ml|m?s|min|h|k?Hz|k?Wh|[kMG]B|lbs?"
_GAPS = " \u00a0\u202f\u2009'’"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−])?(?:(?P<currency>{CURRENCY})\s?(?P<late_sign>[-−(])?)?"
    rf"(?P<digits>[.,]?[09](?:[09.,{_GAPS}]*[09])?\.?)(?P<exponent>[eE][-+]?[09]+)?(?P<end_sign>-)?"
    rf"(?:\s?(?P<unit>{CURRENCY}|{SHORT_UNIT})|\s(?P<word>[^\W\d_]{{1,10}}(?:/[^\W\d_]{{1,3}})?))?(?P<close>\))?"
)
_PLAIN = re.compile(r"-?([09]+\.?[09]*|\.[09]+)([eE][-+]?[09]+)?")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
# Thousands come in threes, or in India in twos before the last three.
_DIGITS_BY_DECIMAL = {
    decimal: re.compile(
        rf"(?:[09]*|9{{1,3}}([{other}{_GAPS}])(?:[09]{{2,3}}\1)*[09]{{3}})([{decimal}][09]*)?"
    )
    for decimal, other in (".,", ",.")
}


@dataclass(frozen=True)
class NumberShape:
    """`decimals` are the decimal marks under which the shape is a number; `whole`, a whole number."""

    decimals: str
    whole: str = ""
    unit: str = ""
    is_plain: bool = False
    digits: str = ""

    @property
    def is_ambiguous(self) -> bool:
        """1,234 and 1.234 are numbers under both marks, but not the same number."""
        return len(self.decimals) == 2 and len(self.whole) == 1


@lru_cache(maxsize=1 << 14)
def number_shape(shape: str) -> NumberShape | None:
    if _INFINITY.fullmatch(shape):
        return NumberShape(".,", is_plain=True)
    parts = _NUMBER.fullmatch(shape)
    if not parts:
        return None
    signs = "".join(filter(None, parts.group("open", "sign", "late_sign", "end_sign")))
    units = list(filter(None, parts.group("currency", "unit", "word")))
    if len(signs) > 1 or len(units) > 1 or (signs == "(") != bool(parts["close"]):
        return None
    digits = parts["digits"]
    decimals = "".join(mark for mark, pattern in _DIGITS_BY_DECIMAL.items() if pattern.fullmatch(digits))
    if parts["exponent"]:
        decimals, whole = "".join(mark for mark in decimals if set(digits) <= {"0", "9", mark}), ""
    else:
        whole = "".join(mark for mark in decimals if mark not in digits)
    if not decimals:
        return None
    return NumberShape(decimals, whole, "".join(units), bool(_PLAIN.fullmatch(shape)), digits)


def parse_numbers(text: pa.StringArray, decimal: str, kind: pa.DataType) -> pa.Array:
    """Read trimmed values whose shapes are numbers under this decimal mark."""
    negative = pc.match_substring_regex(text, r"^[^0-9]*[-−(]|[0-9.]-")
    other = "," if decimal == "." else "."
    around = rf"^[^0-9.,iI]+|[{other}{_GAPS}]"
    text = pc.replace_substring_regex(text, r"([0-9])[^0-9]+$", r"\1")
    text = pc.replace_substring(pc.replace_substring_regex(text, around, ""), decimal, ".")
    numbers = text.cast(kind)
    return pc.if_else(negative, pc.negate(numbers), numbers)
