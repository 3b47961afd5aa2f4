"""The texts that stand for a missing value."""

import re
from collections.abc import Collection

_AMONG_WORDS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "?", "\\N"}
_AMONG_NUMBERS = {marker.casefold() for marker in _AMONG_WORDS} | {
    *("n.a.", "-nan", "nat", "none", "nil", "missing", "(null)", "-", "--", "---", "–", "—", ".", ".."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}


_PLACES = {"US", "GB", "UK", "DE", "FR", "CN", "IN", "BR", "ZA", "EU", "EMEA", "APAC", "LATAM", "ASIA", "ROW"}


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
    if are_letter_pairs or (2 * len(codes) > sum(map(str.isascii, others)) and not _PLACES.isdisjoint(codes)):
        markers.discard("NA")
    return markers
