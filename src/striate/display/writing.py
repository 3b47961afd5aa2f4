"""Writing files so that a failure leaves the old one whole, and rows as CSV or Parquet, a part at a time."""

import glob
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from striate.data import buffers
from striate.data.buffers import EMPTY, bytes_of, strings
from striate.data.storage import storage_of
from striate.errors import StriateError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# A signed amount such as -1.234,5 kg, and dashes that stand for "missing", have nothing to compute.
_HARMLESS = r"^ *([+-]\p{Sc}?[\d.,' ]+([eE][+-]?\d+)? ?[\pL\p{Sc}%°]{0,10}|-+|-(?i:inf|infinity|nan)) *$"
_CELLS_PER_BATCH = 1 << 21


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` once the writing has succeeded."""
    given = Path(path).expanduser()
    final = given.resolve()
    draft = final.with_name(f".{secrets.token_hex(4)}.{final.name}")
    try:
        if given.exists() and not given.is_file():  # A pipe or a device must not be replaced.
            yield given
            return
        draft.touch(exist_ok=False)
        try:
            if final.exists():
                shutil.copymode(final, draft)
            yield draft
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StriateError(f"Cannot write {path}: {error.strerror or error}. Choose another path.") from error


def check_is_no_input(output: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse an output that would replace an input, or that would be read with it the next time."""
    path = Path(os.path.expanduser(output))  # noqa: PTH111 (Path raises on a name such as ~old.csv)
    if path.exists() and not path.is_file():  # A terminal may well be both.
        return
    for given in map(os.path.expanduser, inputs):
        if _is_read_with(path, given):
            raise StriateError(
                f"{output} is also an input, or would become one. Choose another name or folder for the output."
            )


def _is_read_with(path: Path, given: str) -> bool:
    if given == "-":
        with suppress(OSError):
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        return False
    pattern, final = Path(given), path.resolve()
    if not pattern.exists() and any(own.full_match(pattern.resolve()) for own in (final, path.absolute())):
        return True
    for match in [pattern] if pattern.exists() else map(Path, glob.iglob(given, recursive=True)):  # noqa: PTH207
        if match.is_dir() and match.resolve() in final.parents:  # Only a folder's Parquet files are read.
            return path.exists() or path.suffix.lower() in (".parquet", "")
        if path.exists() and match.exists() and match.samefile(path):
            return True
    return False


def table_suffix(path: str | os.PathLike[str]) -> str:
    """The ending that tells the format. A name without one, such as a pipe's, gets CSV."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix or ".csv"
    if suffix not in _SEPARATORS and not name.endswith(".parquet"):
        raise StriateError(f"Cannot write rows to {path}. End the name in .csv, .tsv, .csv.gz or .parquet.")
    return suffix


def write_table(parts: Iterable[pa.Table], path: str | os.PathLike[str]) -> int:
    """Write one or more parts as the name's ending asks. Returns the count of cells that `write_csv` escaped."""
    suffix = table_suffix(path)
    compression = "gzip" if Path(path).suffix.lower() == ".gz" else None
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            _write_parquet(parts, file)
            return 0
        with pa.output_stream(file, compression) as stream:
            return write_csv(parts, stream, _SEPARATORS[suffix])


def write_csv(parts: Iterable[pa.Table], stream: BinaryIO, separator: str = ",") -> int:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Returns how many cells did.

    Arrow's own writer would quote all text, and with it every number that is passed on as it was spelt.
    """
    escaped = 0
    for index, part in enumerate(parts):
        header = [] if index else [[strings([name]) for name in part.column_names]]
        rows = max(_CELLS_PER_BATCH // max(part.num_columns, 1), 1)
        for columns in chain(header, (batch.columns for batch in part.to_batches(rows) if len(batch))):
            cells, count = _cells(columns)
            lines = pc.binary_join_element_wise(*cells, strings([separator])[0])
            stream.write(bytes_of(_wrapped("", lines, "\n"))[1])
            escaped += count
    return escaped


def _write_parquet(parts: Iterable[pa.Table], file: BinaryIO) -> None:
    rest = map(_without_views, parts)
    part = next(rest)
    try:
        with pq.ParquetWriter(file, part.schema, compression="zstd") as writer:
            writer.write_table(part)
            for part in rest:
                writer.write_table(part)
    except pa.ArrowNotImplementedError as error:
        raise StriateError(f"Parquet cannot hold one of the columns ({error}). Write CSV instead.") from error


def _without_views(part: pa.Table) -> pa.Table:
    """Arrow cannot write categories whose labels are string views, as those of Polars are."""
    for index, kind in enumerate(part.schema.types):
        if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
            labels = pa.dictionary(kind.index_type, pa.large_string(), kind.ordered)
            part = part.set_column(index, part.field(index).name, part.column(index).cast(labels))
    return part


def _cells(columns: Sequence[pa.Array]) -> tuple[list[pa.StringArray], int]:
    """Columns of one length, ready to be joined, and the count of cells that were escaped."""
    cells, rows = list(map(_spelt, columns)), len(columns[0])
    free = [at for at, column in enumerate(columns) if storage_of(column.type) in (None, "text", "duration")]
    # All at once, since Arrow compiles a pattern anew for each call.
    text, escaped = _escaped(pa.concat_arrays([cells[at] for at in free] or [strings([])]))
    for index, at in enumerate(free):
        cells[at] = text.slice(index * rows, rows)
    # In a table of one column an empty cell would be an empty line, which readers skip.
    return [pc.replace_substring_regex(cells[0], "^$", '""')] if len(cells) == 1 else cells, escaped


def _spelt(column: pa.Array) -> pa.StringArray:
    if storage_of(column.type) in (None, "duration"):
        return strings(map(_as_text, column.to_pylist()))
    text = column if column.type == pa.string() else buffers.plain(column).cast(pa.string())
    return text.fill_null(EMPTY) if text.null_count else text


def _escaped(text: pa.StringArray) -> tuple[pa.StringArray, int]:
    if (is_formula := pc.match_substring_regex(text, _FORMULA)).true_count:
        is_harmless = pc.match_substring_regex(text.filter(is_formula), _HARMLESS)
        is_formula = pc.replace_with_mask(is_formula, is_formula, pc.invert(is_harmless))
    if escaped := is_formula.true_count:
        text = pc.if_else(is_formula, _wrapped("'", text, ""), text)
    content = bytes_of(text)[1]
    # A spreadsheet may split at semicolons and tabs, whatever the separator was meant to be.
    if any(mark in content for mark in b'",;\t\r\n'):
        quoted = _wrapped('"', pc.replace_substring(text, '"', '""'), '"')
        text = pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)
    return text, escaped


def _wrapped(before: str, text: pa.StringArray, after: str) -> pa.StringArray:
    ends = strings([before, after])
    return pc.binary_join_element_wise(ends[0], text, ends[1], EMPTY)


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_as_text)
    return "" if value is None else value.hex() if isinstance(value, bytes) else str(value)
