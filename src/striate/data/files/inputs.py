"""A path, a glob, a folder or standard input becomes local files, whose bytes or lines can be read again.

The phrases that the readers' messages share are at the end.
"""

import glob
import io
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
lazy import lzma
lazy import zipfile
lazy import zlib

import pyarrow as pa

from striate.errors import StriateError, listing, nearest
from striate.wording import printable

_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}
# What an archive holds beside its table, and what marks one as a document, such as a workbook.
_ENCLOSURE = re.compile(r"(?i)(^|/)([._]|readme|licen[cs]e)|\.(md|pdf|html?|docx?|names)$|/$")
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class File:
    """A local file, perhaps compressed. With `is_copy`, it is a copy that will not last.

    `name` is for messages. `folders` lie between the path that the user gave and the file.
    """

    path: Path
    name: str
    folders: tuple[str, ...] = ()
    is_copy: bool = False

    @property
    def compression(self) -> str | None:
        with self.path.open("rb") as file:
            start = file.read(8)
        return next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)

    def open(self) -> pa.NativeFile:
        """The bytes, uncompressed."""
        return pa.input_stream(pa.OSFile(str(self.path)), self.compression)

    def start(self, size: int = 1 << 14) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def lines(self, encoding: str | None) -> Iterator[str]:
        """The lines with their ends, and without a byte-order mark."""
        with io.TextIOWrapper(self.open(), encoding or "utf-8", "surrogateescape", newline="") as text:
            try:
                for number, line in enumerate(text, 1):
                    if (number == 1 and "\0" in line) or (not line.isascii() and _UNDECODED.search(line)):
                        raise self._wrong_encoding(encoding, f"Line {number:,} of {self.name}")
                    yield line.removeprefix("\ufeff")
            except UnicodeError as error:
                raise self._wrong_encoding(encoding, self.name) from error

    def _wrong_encoding(self, encoding: str | None, where: str) -> StriateError:
        return StriateError(
            f"{where} is not {encoding or 'UTF-8'} text. Name the file's encoding, such as "
            f"{option('encoding', 'cp1252')} for Excel's CSV in the West or utf-16 for its Unicode text."
        )


@contextmanager
def local_files(path: str) -> Iterator[list[File]]:
    """The files in the order of their rows. Copies of streams and archives last as long as the context."""
    if re.match(r"\w{2,}://", path):
        raise StriateError(f"Striate reads local files only. Download {path} first.")
    given = Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises on a name such as ~old.csv)
    with ExitStack() as copies:
        if path == "-":
            if sys.stdin.isatty():
                raise StriateError("Nothing is piped to standard input. Pipe a table in, or name a file.")
            files = [_copied(sys.stdin.buffer, File(given, "standard input"), copies)]
        elif given.is_file():
            files = [File(given.absolute(), given.name)]
        elif given.is_fifo():
            with given.open("rb") as stream:
                files = [_copied(stream, File(given, given.name), copies)]
        else:
            files = _in_folder(given) if given.is_dir() else _matching(given)
            _check_no_table_log(files)
        yield [_unpacked(file, copies) for file in files]


def _copied(stream: IO[bytes], file: File, copies: ExitStack) -> File:
    path = Path(copies.enter_context(TemporaryDirectory(prefix="striate-")), "input")
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return replace(file, path=path, is_copy=True)


def _unpacked(file: File, copies: ExitStack) -> File:
    """A copy of what Arrow cannot unpack as it reads, or what must be read out of order."""
    start = file.start(8)
    try:
        if file.compression and start.startswith((b"PAR1", b"PK\x03\x04")):
            with file.open() as stream:
                return _unpacked(_copied(stream, file, copies), copies)
        if start.startswith(b"\xfd7zXZ"):
            with lzma.open(file.path) as stream:
                return _copied(stream, file, copies)
        if start.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file.path) as archive:
                if _DOCUMENT_PARTS.isdisjoint(archive.namelist()):
                    member = _only_table(archive.namelist(), file)
                    with archive.open(member) as stream:
                        return _copied(stream, replace(file, name=f"{file.name}/{member}"), copies)
    except (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise StriateError(
            f"{file.name} cannot be unpacked ({error}). Check that it is whole, and has no password."
        ) from error
    return file


def _only_table(members: list[str], archive: File) -> str:
    tables = [member for member in members if not _ENCLOSURE.search(member)] or members
    if len(tables) != 1:
        raise StriateError(
            f"{archive.name} is an archive of {len(tables):,} files: {listing(tables)}. Unpack it, and name "
            "one of them, or several with a glob."
        )
    return tables[0]


def _check_no_table_log(files: Iterable[File]) -> None:
    for folder in {folder for file in files if _is_parquet(file) for folder in file.path.resolve().parents}:
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise StriateError(
                    f"{folder} is a table in {kind} format, whose files also hold deleted rows. Export it to "
                    "Parquet first."
                )


def _in_folder(folder: Path) -> list[File]:
    files = [file for file in _files_below(folder, folder.rglob("*")) if _is_parquet(file)]
    if not files:
        raise StriateError(
            f"There are no Parquet files in {folder}. For other files, pass a glob such as "
            f"'{folder / '*.csv'}'."
        )
    return files


def _is_parquet(file: File) -> bool:
    with file.path.open("rb") as stream:
        return file.path.suffix.lower() == ".parquet" or stream.read(4) == b"PAR1"


def _matching(pattern: Path) -> list[File]:
    root = next(parent for parent in pattern.absolute().parents if parent.is_dir())
    rest = pattern.absolute().relative_to(root)
    # Path.glob finds no files for a pattern that ends in **.
    matches = glob.glob(str(rest), root_dir=root, recursive=True)  # noqa: PTH207
    files = _files_below(root, (root / match for match in matches))
    if files:
        return files
    near = nearest(rest.parts[0], (path.name for path in root.iterdir()))
    remedy = f"Did you mean {listing(near)}?" if near else "Check the path."
    raise StriateError(f"There is no file {str(pattern)!r}. {remedy}")


def _files_below(root: Path, paths: Iterable[Path]) -> list[File]:
    """Without the hidden files that writers and editors leave, and with part-2 before part-10."""
    files = []
    for path in paths:
        below = path.relative_to(root)
        is_hidden = any(part.startswith((".", "_", "~$")) and "=" not in part for part in below.parts)
        if path.is_file() and not is_hidden:
            files.append(File(path.absolute(), below.as_posix(), below.parts[:-1]))
    return sorted(
        files, key=lambda file: (re.sub("[0-9]+", lambda run: run[0].zfill(20), file.name), file.name)
    )


def option(name: str, value: str | int) -> str:
    """An option as it is given in Python and on the command line."""
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, int):
        return f"{name}={value} ({flag} {value})"
    value = printable(value)
    return f'{name}="{value}" ({flag} "{value}")'


def as_text_option(column: str) -> str:
    column = printable(column)
    pair = f"{column}=nominal" if column.isidentifier() else f'"{column}=nominal"'
    return f'types={{"{column}": "nominal"}} (--types {pair})'


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def no_table(name: str) -> StriateError:
    return StriateError(f"{name} is empty. Export the table again, or check the path.")
