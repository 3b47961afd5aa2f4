import gzip
import io
import lzma
import pickle
import sqlite3
import tarfile
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest

from striate.errors import StriateError

FRAME = pd.DataFrame({"x": [1, 2], "y": ["a", "b"]})
TEXT = FRAME.to_csv(index=False).encode()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        lzma.compress(TEXT),
        zipped({"t.csv": TEXT}),
        zipped({"data/": "", "data/t.csv": TEXT, "__MACOSX/data/._t.csv": "?", "README.txt": "Hello"}),
        zipped({"t.parquet": FRAME.to_parquet()}),
        gzip.compress(FRAME.to_parquet()),
        lzma.compress(FRAME.to_json(orient="records", lines=True).encode()),
    ],
    ids=["xz", "zip", "zip from a Mac", "zipped Parquet", "gzipped Parquet", "xz JSON"],
)
def test_packed_files(read_text, content):
    assert read_text(content, "packed").columns == FRAME.to_dict("list")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"train.csv": TEXT, "test.csv": TEXT}), "2 files: 'train.csv', 'test.csv'"),
        (zipped({"t.csv": TEXT + b"3,c,4\n"}), "Line 4 of packed/t.csv"),
        (zipped({"t.csv": TEXT})[:-9], "cannot be unpacked"),
        (lzma.compress(TEXT)[:-9], "cannot be unpacked"),
    ],
    ids=["two tables", "bad line", "cut zip", "cut xz"],
)
def test_faults_in_archives(read_text, content, message):
    with pytest.raises(StriateError, match=message):
        read_text(content, "packed")


def write_sqlite(path):
    FRAME.to_sql("t", connection := sqlite3.connect(path))
    connection.close()


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (write_sqlite, "an SQLite database"),
        (lambda path: duckdb.connect(path).close(), "a DuckDB database"),
        (write_tar, "a tar archive"),
        (FRAME.to_orc, "an ORC file"),
        (lambda path: np.save(path, np.eye(2)), "a NumPy array"),
        (lambda path: path.write_bytes(pickle.dumps(FRAME)), "a Python pickle"),
        (lambda path: path.write_bytes(b"\x01\xfe" + bytes(50)), "in a binary format"),
        (FRAME.to_html, "a web page"),
    ],
)
def test_other_formats_are_named(read, tmp_path, write, name):
    write(tmp_path / "t.npy")
    with pytest.raises(StriateError, match=f"is {name}, which Striate does not read"):
        read(tmp_path / "t.npy")


@pytest.mark.parametrize("name", ["ORC", "ORCID", "FEA1", "CDF", "<table_id>", "0"])
def test_a_name_that_starts_like_another_format(read_text, name):
    assert read_text(f"{name}\ty\n1\t2\n").columns == {name: [1], "y": [2]}
