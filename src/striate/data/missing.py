"""The texts that stand for a missing value. The less a text could be a value, the more of them count."""

import re
from collections.abc import Collection

# In a column of words from a file, where letter case matters.
_AMONG_WORDS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "?", "\\N"}
# Among numbers or dates, in any case, whether they come from a file or from a dataframe's text.
_AMONG_NUMBERS = {
    *map(str.casefold, _AMONG_WORDS),
    *("none", "n.a.", "-nan", "nat", "nil", "missing", "(null)", "(blank)"),
    *(".", "..", "...", "…", "-", "--", "---", "–", "—"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"),
    # Statistics offices: not available, with Eurostat's flags; and the British shorthand.
    *(":", *(f": {flag}" for flag in ("b", "c", "d", "m", "n", "u", "z", "bc", "bu", "cd", "du", "@c"))),
    *("[c]", "[u]", "[w]", "[x]", "[z]"),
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

BLANK_PATTERN = f"(?i)^(|{'|'.join(map(re.escape, sorted(_AMONG_NUMBERS)))})$"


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
