"""ARFF, the format of Weka, Mulan and OpenML."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import batched, islice

import arff

from striate.data.buffers import strings
from striate.data.files.cells import Cells, position_of
from striate.data.files.inputs import File, excerpt, option
from striate.data.files.notation import LAST_SHORT_YEAR
from striate.errors import StriateError
from striate.options.table import FileOptions

_BATCH_ROWS = 1 << 15
_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(?:(\{.*\})|(numeric|real|integer|string|date)\b(.*))""",
    re.IGNORECASE,
)
_QUOTED = "|".join(rf"{quote}(?:\\.|[^{quote}\\])*{quote}" for quote in "'\"")
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_WEIGHT = re.compile(r"(.*[^\s,])\s*,\s*\{\s*([-+.\deE]+)\s*\}")
_WEIGHT_NAME = "instance_weight"
# The fields of Java's SimpleDateFormat. A longer run comes before its start.
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "M+": "%m",
    "d+": "%d",
    "D+": "%j",
    "H+": "%H",
    "h+": "%I",
    "m+": "%M",
    "s+": "%S",
    "S+": "%f",
    "a": "%p",
    "EEEE": "%A",
    "E+": "%a",
    "Z+|X+|z+": "%z",
}


def read_arff(file: File, options: FileOptions) -> Cells:
    declared: list[str] = []
    date_formats: dict[int, str] = {}
    weights: list[str] = []
    last_line = 0, ""

    def lines() -> Iterator[str]:
        """What liac-arff can read: it knows no dates, weights or trailing comments, and truncates 1.5 to 1."""
        nonlocal last_line
        for last_line in enumerate(file.lines(options.encoding), 1):
            line = (_COMMENT.sub(r"\1", last_line[1]) if "%" in last_line[1] else last_line[1]).strip()
            if attribute := _ATTRIBUTE.match(line):
                declared.append((attribute[3] or "nominal").lower())
                if declared[-1] == "date" and attribute[4].strip():
                    date_formats[len(declared) - 1] = _strptime_format(attribute[4].strip())
                line = f"@attribute {attribute[1]} {attribute[2] or 'string'}"
            elif line and not line.startswith("@"):
                weighted = _WEIGHT.fullmatch(line) if line.endswith("}") else None
                line, weight = weighted.groups() if weighted else (line, "1")
                weights.append(weight)
            yield line

    def with_iso_dates(row: list[str | None]) -> list[str | None]:
        for index, date_format in date_formats.items():
            if cell := row[index]:
                try:
                    moment = datetime.strptime(re.sub("(UTC|GMT)$", "Z", cell), date_format)
                except ValueError as error:
                    raise faulty_line(f"has a date that is not written as {date_format}") from error
                if "%y" in date_format and moment.year > LAST_SHORT_YEAR:
                    moment = moment.replace(year=moment.year - 100)
                row[index] = str(moment if re.search("%[HI]", date_format) else moment.date())
        return row

    def faulty_line(cause: str) -> StriateError:
        return StriateError(
            f"Line {last_line[0]:,} of {file.name} {cause}: {excerpt(last_line[1].strip())}. Correct "
            "the line, or export the file again."
        )

    try:
        relation = arff.load(lines(), return_type=arff.DENSE_GEN)
        batches = []
        while rows := list(islice(map(with_iso_dates, relation["data"]), _BATCH_ROWS)):
            batches.append([strings(cell or "" for cell in column) for column in zip(*rows, strict=True)])
    except StriateError:
        raise
    except (arff.ArffException, ValueError) as error:
        cause = {
            arff.BadDataFormat: "does not have one value for each attribute",
            arff.BadNominalValue: "has a value that its attribute does not declare",
            arff.BadAttributeName: "repeats an attribute's name",
        }.get(type(error), "is not what ARFF expects there")
        raise faulty_line(cause) from error

    def locate(column: int, value: str) -> str:
        return f"data row {position_of(value, (batch[column] for batch in batches)) + 1:,} of {file.name}"

    # ARFF has no truth values, so they are declared as categories.
    truths = ({"0", "1"}, {"true", "false"})
    labels = {
        index
        for index, (_, levels) in enumerate(relation["attributes"])
        if isinstance(levels, list) and {str(level).lower() for level in levels} not in truths
    }
    numbers = {index for index, kind in enumerate(declared) if kind in ("numeric", "real", "integer")}
    names = [name for name, _ in relation["attributes"]]
    notes = []
    if set(weights) - {"1"}:
        numbers.add(len(names))
        names.append(_WEIGHT_NAME)
        for batch, own in zip(batches, batched(weights, _BATCH_ROWS, strict=False), strict=True):
            batch.append(strings(own))
        notes.append(f"The rows have weights. To use them, pass {option('weights', _WEIGHT_NAME)}.")
    return Cells(names, lambda: batches, locate, notes, stored_numbers=numbers, stored_labels=labels)


def _strptime_format(declared: str) -> str:
    pattern = declared[1:-1].replace("\\'", "'") if declared[0] in "'\"" else declared
    directives = list(_DATE_FIELDS.values())
    fields = "|".join(f"({field})" for field in _DATE_FIELDS)
    return re.sub(f"'([^']*)'|{fields}", lambda run: run[1] or directives[(run.lastindex or 0) - 2], pattern)
