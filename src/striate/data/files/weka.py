"""ARFF, the format of Weka, Mulan and OpenML."""

import re
from collections.abc import Iterator
from itertools import islice

import arff

from striate.data.buffers import strings
from striate.data.files.cells import Cells, position_of
from striate.data.files.inputs import File, excerpt
from striate.errors import StriateError
from striate.options.table import FileOptions

_BATCH_ROWS = 1 << 15
_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(?:(\{.*\})|(numeric|real|integer|string|date)\b)""",
    re.IGNORECASE,
)


def read_arff(file: File, options: FileOptions) -> Cells:
    declared: list[str] = []
    last_line = 0, ""

    def lines() -> Iterator[str]:
        """With values declared as strings: liac-arff reads no dates, and truncates integers such as 1.5."""
        nonlocal last_line
        for last_line in enumerate(file.lines(options.encoding), 1):
            if attribute := _ATTRIBUTE.match(last_line[1]):
                declared.append((attribute[3] or "nominal").lower())
                yield f"@attribute {attribute[1]} {attribute[2] or 'string'}"
            else:
                yield last_line[1].strip()

    try:
        relation = arff.load(lines(), return_type=arff.DENSE_GEN)
        batches = []
        while rows := list(islice(relation["data"], _BATCH_ROWS)):
            batches.append([strings(cell or "" for cell in column) for column in zip(*rows, strict=True)])
    except StriateError:
        raise
    except (arff.ArffException, ValueError) as error:
        cause = {
            arff.BadDataFormat: "does not have one value for each attribute",
            arff.BadNominalValue: "has a value that its attribute does not declare",
            arff.BadAttributeName: "repeats an attribute's name",
        }.get(type(error), "is not what ARFF expects there")
        raise StriateError(
            f"Line {last_line[0]:,} of {file.name} {cause}: {excerpt(last_line[1].strip())}. Correct "
            "the line, or export the file again."
        ) from error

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
    return Cells(names, lambda: batches, locate, stored_numbers=numbers, stored_labels=labels)
