"""Which format a file has, by its first bytes and then by its name."""

import re

from striate.data.files.inputs import File, no_table
from striate.errors import StriateError

_BY_START = {
    rb"PAR1": "parquet",
    rb"ARROW1|\xff{4}..\0\0": "arrow",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": "stata",
    rb"\$FL[23]@|.{0,200}ASCII SPSS PORT FILE": "spss",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "sas",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "jsonl",
    rb"(?i)(\xef\xbb\xbf)?(\s*%[^\n]*\n)*\s*@relation\s": "arff",
}
_BY_SUFFIX = {
    "parquet": "parquet",
    "arff": "arff",
    "xlsx": "excel",
    **dict.fromkeys(("json", "jsonl", "ndjson"), "jsonl"),
}
_QUERY = "Query it with DuckDB and pass the result, or export one table as Parquet or CSV."
_UNPACK = "Unpack it first."
_EXPORT = "Save the table in it as Parquet or CSV."
_NOT_READ = {
    rb"SQLite format 3\0": ("an SQLite database", _QUERY),
    rb".{8}DUCK.{1,8}\0": ("a DuckDB database", _QUERY),
    rb"\0\x01\0\0Standard (Jet|ACE)": ("an Access database", _EXPORT),
    rb"[\x03\x30\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f]...\0": ("a dBase table", _EXPORT),
    rb"PGDMP": ("a PostgreSQL dump", _EXPORT),
    rb".{257}ustar": ("a tar archive", _UNPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"\x04\x22\x4d\x18": ("an LZ4 archive", _UNPACK),
    rb"ORC[\0-\x08\x0a-\x1f]\W|ORC..\0": ("an ORC file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"FEA1.{0,8}\0": ("a Feather file of version 1", _EXPORT),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", _EXPORT),
    rb"MATLAB \d": ("a MATLAB file", _EXPORT),
    rb"RD[XA][23]\n|X\n\0\0\0": ("an R data file", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array", "Load it with numpy.load, and pass the array."),
    rb"\x80[\x02-\x05]": ("a Python pickle", "If you trust it, load it and pass the dataframe."),
    rb"%PDF-": ("a PDF document", _EXPORT),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", "Name a file that holds a table."),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b": ("a web page", _EXPORT),
    rb"(\xef\xbb\xbf)?\s*<\?xml": ("an XML document", _EXPORT),
    rb".{0,1000}\0{8}": ("in a binary format", _EXPORT),  # No encoding of text has so many zeros in a row.
}


def format_of(file: File, given: str | None) -> str:
    start = file.start()
    if not start:
        raise no_table(file.name)
    if found := given or _matching(_BY_START, start):
        return found
    if other := _matching(_NOT_READ, start):
        raise StriateError(f"{file.name} is {other[0]}, which Striate does not read. {other[1]}")
    by_suffix = (_BY_SUFFIX.get(suffix) for suffix in file.name.lower().split(".")[1:][-2:])
    return next(filter(None, by_suffix), "csv")


def _matching[T](by_pattern: dict[bytes, T], start: bytes) -> T | None:
    return next((found for pattern, found in by_pattern.items() if re.match(pattern, start, re.DOTALL)), None)
