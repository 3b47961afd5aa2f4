"""Texts that would pass for numbers but are labels: zip codes, versions such as 3.10, and ticked options."""

import re
from collections.abc import Collection

import pyarrow as pa

from striate.data.files.inference import TextColumn
from striate.data.files.notation import INT64_DIGITS
from striate.data.spellings import MAX_LABELS

_MAX_OPTIONS = 30
_MAX_MINOR = 49
_OPTION = "(?:0|9[09]?)"
_CODE_NAME = re.compile(r"(?i)version|release|code|icd|diag|section|chapter|(\b|_)id\b")


def code_note(column: TextColumn, decimal: str | None) -> str | None:
    """The note that says why the column stays text, if it does. `decimal` is the file's mark, if known."""
    if not column.values:
        return None
    if _are_identifiers(column):
        return "Kept as text, since numbers would lose leading zeros or digits: {}."
    if _are_ticked_options(column, decimal):
        return "Kept as text, since 1,2 seems to list options, and not to be a decimal: {}."
    if _are_versions(column):
        return "Kept as text, since 3.10 seems to be a version or a code, and not the number 3.1: {}."
    return None


def _all_match(pattern: str, shapes: Collection[str]) -> bool:
    return all(re.fullmatch(pattern, shape) for shape in shapes)


def _any_match(pattern: str, shapes: Collection[str]) -> bool:
    return any(re.search(pattern, shape) for shape in shapes)


def _distinct(column: TextColumn) -> set[str]:
    """Empty if they are too many to be labels."""
    values: set[str] = set()
    for text in column.cleaned():
        values.update(text.unique()[: MAX_LABELS + 1].to_pylist())
        if len(values) > MAX_LABELS:
            return set()
    return values


def _are_identifiers(column: TextColumn) -> bool:
    """Zip codes, phone numbers, ids past 64 bits, and codes such as 12E3, which no program writes for 12000."""
    shapes = column.values
    if not _all_match("[-+]?[09]+|[09]+E[09]+", shapes):
        return False
    if _any_match("^0[09]|E", shapes) or _all_match(r"\+9{8,}", shapes):
        return True
    if max(len(shape.lstrip("-+")) for shape in shapes) <= INT64_DIGITS:
        return False
    try:
        for text in column.cleaned():
            text.cast(pa.int64())
    except pa.ArrowInvalid:
        return True
    return False


def _are_ticked_options(column: TextColumn, decimal: str | None) -> bool:
    shapes = column.values
    if not (_all_match(f"{_OPTION}(([,;|] ?| ){_OPTION})*", shapes) and _any_match("[^09]", shapes)):
        return False
    answers = [list(map(int, re.findall("[0-9]+", value))) for value in _distinct(column)]
    options = {number for answer in answers for number in answer}
    if not answers or any(len(set(answer)) < len(answer) for answer in answers):
        return False
    if _any_match("[;| ]|,.*,", shapes):  # These are no decimals, but a rare one is a slip.
        return 20 * sum(count for shape, count in shapes.items() if not shape.isdigit()) >= shapes.total()
    if decimal == ",":
        return False
    # Decimals do not all rise, as 1,2 does and 2,1 does not, unless they are few, or are halves and quarters.
    later = {number for answer in answers for number in answer[1:]}
    is_rising = all(answer == sorted(answer) for answer in answers)
    if len(options) > _MAX_OPTIONS or later.isdisjoint(answer[0] for answer in answers):
        return False
    are_repeated = shapes.total() >= 2 * len(answers)
    if later <= {0, 5, 25, 50, 75}:
        return decimal == "." and is_rising and are_repeated
    return decimal == "." or (is_rising and are_repeated)


def _are_versions(column: TextColumn) -> bool:
    """A program writes 3.10 and 3.90, or 3.1 and 3.9. Whoever writes 3.10 and 3.9 may count on from 9."""
    shapes, is_named = column.values, _CODE_NAME.search(column.name)
    fraction = "[09]+" if is_named else _OPTION
    if not (_all_match(rf"[09]+(\.{fraction})?", shapes) and _any_match(r"\.[09]{2}", shapes)):
        return False
    if len({len(shape.partition(".")[2]) for shape in shapes if "." in shape}) < 2:
        return False
    values = _distinct(column)
    minors = {value.partition(".")[2] for value in values} - {""}
    if not _any_match(".0$", minors):
        return False
    if is_named:
        return True
    numbers = set(map(int, minors))
    has_quarters = 25 in numbers and numbers.isdisjoint({23, 24, 26})
    return max(numbers) <= _MAX_MINOR and not has_quarters
