"""The texts that stand for a missing value. The less a text could be a value, the more of them count."""

import re
from collections.abc import Collection

# In a column of words from a file, where letter case matters.
_AMONG_WORDS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "?", "\\N"}
# In a dataframe's text column that is used as numbers, in any case.
_AMONG_FRAME_NUMBERS = ("na", "n/a", "nan", "null", "none", "?", "-", ".")
# In a column of numbers or dates from a file, in any case.
_AMONG_NUMBERS = {
    *map(str.casefold, _AMONG_WORDS),
    *_AMONG_FRAME_NUMBERS,
    *("n.a.", "-nan", "nat", "nil", "missing", "(null)", "--", "---", "–", "—", ".."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
_REGIONS = {
    "US",
    "GB",
    "UK",
    "DE",
    "FR",
    "CN",
    "IN",
    "BR",
    "ZA",
    "EU",
    "EMEA",
    "APAC",
    "LATAM",
    "ASIA",
    "ROW",
}

BLANK_PATTERN = f"(?i)^(|{'|'.join(map(re.escape, _AMONG_FRAME_NUMBERS))})$"


def is_null_object(value: object) -> bool:
    """Whether this is a null of Python, NumPy or pandas. Telling by its spelling needs no import of pandas."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "NaN", "<NA>", "NaT")


def is_marker(text: str) -> bool:
    """Whether the text means "missing" among numbers or dates, where it cannot be a value."""
    return text.casefold() in _AMONG_NUMBERS


def markers_among_words(shapes: Collection[str], has_more_shapes: bool) -> set[str]:
    """The markers in a text column. Among codes such as US and EMEA, NA is Namibia or North America."""
    if has_more_shapes:
        return set(_AMONG_WORDS)
    markers = _AMONG_WORDS.intersection(shapes)
    others = [shape for shape in shapes if shape not in markers]
    codes = [shape for shape in others if re.fullmatch("[A-Z]{2,5}", shape)]
    are_letter_pairs = codes == others and {len(code) for code in codes} == {2}
    if are_letter_pairs or (
        2 * len(codes) > sum(map(str.isascii, others)) and not _REGIONS.isdisjoint(codes)
    ):
        markers.discard("NA")
    return markers
