"""JSON Lines, or one JSON array of objects. Nested objects become columns such as address.city."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from striate.data.buffers import EMPTY
from striate.data.files.cells import Cells, spelt, spelt_column
from striate.data.files.inputs import File, excerpt, no_table
from striate.errors import StriateError
from striate.options.table import FileOptions

_BATCH_ROWS = 1 << 13
_MAX_SPARSE_KEYS = 2_000


def read_json_lines(file: File, options: FileOptions) -> Cells:
    names: dict[str, None] = {}
    with_text: set[str] = set()
    batches = []
    records = (record for _, record in _records(file, options))
    while batch := list(islice(records, _BATCH_ROWS)):
        keys = dict.fromkeys(chain.from_iterable(batch))
        names |= keys
        if len(names) > max(_MAX_SPARSE_KEYS, 100 * sum(map(len, batch)) / len(batch)):
            raise StriateError(
                f"The records of {file.name} have {len(names):,} different keys, and each only a few of them. "
                "If keys such as ids or dates are data, write them as values."
            )
        texts = {}
        for key in keys:
            values = [record.get(key) for record in batch]
            texts[key] = spelt_column(values)
            if str in map(type, values):
                with_text.add(key)
        batches.append((len(batch), texts))
    # A key that is null in some records and an object in others has its columns already.
    parents = {name.rpartition(".")[0] for name in names if "." in name}
    kept = [
        name
        for name in names
        if name not in parents or any(any(texts[name].to_pylist()) for _, texts in batches if name in texts)
    ]
    if not kept:
        raise no_table(file.name)

    def locate(column: int, value: str) -> str:
        name = kept[column]
        found = (where for where, row in _records(file, options) if spelt(row.get(name)).strip() == value)
        return f"{next(found, 'a record')} of {file.name}"

    return Cells(
        [name.strip() for name in kept],
        lambda: (
            [texts[n] if n in texts else pa.repeat(EMPTY, rows) for n in kept] for rows, texts in batches
        ),
        locate,
        stored_numbers={index for index, name in enumerate(kept) if name not in with_text},
    )


def _records(file: File, options: FileOptions) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each flat record, with its line or number in the file."""
    numbered = islice(enumerate(file.lines(options.encoding), 1), options.skip_rows, None)
    lines = ((number, line) for number, line in numbered if line.strip())
    first = list(islice(lines, 1))
    if first and first[0][1].lstrip().startswith("["):
        array = _parsed(first[0][1] + "".join(line for _, line in numbered), first[0][0], file)
        values = ((f"record {number:,}", value) for number, value in enumerate(array, 1))
    else:
        values = ((f"line {number:,}", _parsed(line, number, file)) for number, line in chain(first, lines))
    for where, value in values:
        if not isinstance(value, dict):
            raise StriateError(
                f"{where.capitalize()} of {file.name} is {excerpt(spelt(value))}, not an object. Write "
                'each row as an object, such as {"age": 41}.'
            )
        yield where, dict(_flattened(value)) if dict in map(type, value.values()) else value


def _parsed(text: str, first_line: int, file: File) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise StriateError(
            f"Line {first_line + error.lineno - 1:,} of {file.name} is not JSON ({error.msg}, at character "
            f"{error.colno}). The file needs one whole object on each line, or one array of objects."
        ) from error
    except (RecursionError, ValueError) as error:
        raise StriateError(
            f"Line {first_line:,} of {file.name} is nested too deeply, or has a number of thousands of digits. "
            "Write that value as text."
        ) from error


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
