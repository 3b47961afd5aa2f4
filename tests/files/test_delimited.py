import csv
import gc
import gzip
import io
import os
import pickle
import subprocess
import sys
import tempfile
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from striate.data.files import delimited, text_columns
from striate.errors import StriateError

HEADER = "name,day,amount\n"
ROWS = 'Ann,2024-01-15,1234.5\n"Cy, Jr",2024-02-03,-7.75\nZoë,2023-12-28,3\n'
CLEAN = HEADER + ROWS
COLUMNS = {
    "name": ["Ann", "Cy, Jr", "Zoë"],
    "day": [date(2024, 1, 15), date(2024, 2, 3), date(2023, 12, 28)],
    "amount": [1234.5, -7.75, 3],
}
SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n\n" + CLEAN.replace("\nZ", "\n\n  \nZ") + "\n\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "German": "name;day;amount\nAnn;15.01.2024;1.234,5\nCy, Jr;03.02.2024;-7,75\nZoë;28.12.2023;3\n",
    "American": 'name\tday\tamount\nAnn\t1/15/24\t"1,234.50"\nCy, Jr\t2/3/24\t(7.75)\nZoë\t12/28/23\t3\n',
    "declared": "sep=,\n" + CLEAN,
    "spaces": 'name , day, amount\nAnn , 2024-01-15, 1234.5\n "Cy, Jr", "2024-02-03", -7.75\nZoë, 2023-12-28, 3\n',
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after data": HEADER + ROWS.replace("\n", ",\n"),
    "separator after one row": CLEAN.replace("3\n", "3,\n"),
}
SAME_WITH_NOTE = {
    "title": ("Sales\n\n" + CLEAN, "1 row above"),
    "padded title": ("Sales,,\n,,\n" + CLEAN, "'Sales'"),
    "title with a comma": ("Sales, by day\n" + CLEAN, "1 row above"),
    "details": ("Exported:,2024-03-01,\nBy:,Ann,\n,,\n" + CLEAN, "2 rows above"),
    "comments": ("# one, two, three\n# four\n" + CLEAN, "2 rows above"),
    "group names": ("Who,,Money\n" + CLEAN, "1 row above"),
    "units": (HEADER + ",,(EUR)\n" + ROWS, "units"),
    "empty rows": (HEADER + ",,\n" + ROWS.replace("\nZ", "\n,,\nZ"), "2 empty rows"),
    "totals": (CLEAN + "Total,,1229.75\n", "totals"),
    "totals and more": (CLEAN + "Total,,1229.75\nAverage,,409.9\n", "1 more summary row"),
    "the header again": (HEADER + ROWS.replace("\nZ", f"\n\ufeff{HEADER}Z"), "1 repeat of the header"),
    "footnote": (CLEAN + "\nSource: the shop\n", "Source: the shop"),
    "padded footnote": (CLEAN + ",,\nSource: the shop,,\n", "Source: the shop"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_spellings_of_one_table(read_text, content):
    result = read_text(content)
    assert result.columns == COLUMNS
    assert result.notes == "" or "Two-digit years" in result.notes


@pytest.mark.parametrize(("content", "note"), SAME_WITH_NOTE.values(), ids=SAME_WITH_NOTE)
def test_what_is_not_data_is_skipped_with_a_note(read_text, content, note):
    result = read_text(content)
    assert result.columns == COLUMNS
    assert note in result.notes


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1,a\n2,b\n", {"column_1": [1, 2], "column_2": ["a", "b"]}),
        ("p,x\ne,x\np,x\n", {"column_1": ["p", "e", "p"], "column_2": ["x"] * 3}),
        ("1,,\n2,3,4\n5,6,7\n", {"column_1": [1, 2, 5], "column_2": [None, 3, 6], "column_3": [None, 4, 7]}),
        ("a,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,b,c\nx,,\ny,1,2\n", {"a": ["x", "y"], "b": [None, 1], "c": [None, 2]}),
        (",v\n0,a\n1,b\n", {"column_1": [0, 1], "v": ["a", "b"]}),
        (",v\nx,a\ny,b\n", {"column_1": ["x", "y"], "v": ["a", "b"]}),
        (
            "a,,c\nx,y,z\nu,v,1\nr,s,t\n",
            {"a": ["x", "u", "r"], "column_2": ["y", "v", "s"], "c": ["z", "1", "t"]},
        ),
        ("v,w\nr1,1,2\nr2,3,4\n", {"column_1": ["r1", "r2"], "v": [1, 3], "w": [2, 4]}),
        ("land,2019,2020\nx,1,2\n", {"land": ["x"], "2019": [1], "2020": [2]}),
        ("0,1,2\n.5,.6,.7\n", {"0": [0.5], "1": [0.6], "2": [0.7]}),
        ("a,a,A,a_2\n1,2,3,4\n", {"a": [1], "a_3": [2], "A_4": [3], "a_2": [4]}),
        ("#,v\n1,2\n3,4\n", {"#": [1, 3], "v": [2, 4]}),
        ("colour,v\n#fff,2\n#000,4\n", {"colour": ["#fff", "#000"], "v": [2, 4]}),
        ("full name\nAnn Lee\nBo Li\n", {"full name": ["Ann Lee", "Bo Li"]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("1,5\n2,25\n", {"column_1": [1, 2], "column_2": [5, 25]}),
        ("a,b\n", {"a": [], "b": []}),
        ("Sales\nshop,city\nx,y\nz,w\n", {"shop": ["x", "z"], "city": ["y", "w"]}),
        ("Sales,\n,\nshop,city\nx,y\nz,w\n", {"shop": ["x", "z"], "city": ["y", "w"]}),
        ("Sales,,\nland,2019,2020\nx,1,2\n", {"land": ["x"], "2019": [1], "2020": [2]}),
        ("h,g\n1,2\n3,4\n", {"h": [1, 3], "g": [2, 4]}),
        ("#,v\nkg,g\n3,4\n5,6\n", {"#": [3, 5], "v": [4, 6]}),
        ('a,b\n1,"x\ny, ""z"""\n2,5" pipe\n', {"a": [1, 2], "b": ['x\ny, "z"', '5" pipe']}),
        ('"a\nb",c\n1,2\n', {"a b": [1], "c": [2]}),
        (
            "firm,staff\nShell,90\nBP,70\nTotal,100\n",
            {"firm": ["Shell", "BP", "Total"], "staff": [90, 70, 100]},
        ),
        ("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        ("a;b\n1.234;0.5\n", {"a": [1.234], "b": [0.5]}),
        ("a,b\n1/2/2024,13/2/2024\n", {"a": [date(2024, 2, 1)], "b": [date(2024, 2, 13)]}),
    ],
)
def test_names_and_rows(read_text, content, columns):
    assert read_text(content).columns == columns


def test_values_lined_up_with_spaces(read_text):
    assert read_text(" x   y\n 1  2.5 \n10  3.5\n", "table.txt").columns == {"x": [1, 10], "y": [2.5, 3.5]}


def test_a_very_long_value(read_text):
    assert read_text("a,b\n" + "1,x\n" * 200 + f"2,{'y' * 5_000_000}\n").columns["b"][-1] == "y" * 5_000_000


def test_empty_lines_in_a_single_column_are_counted(read_text):
    assert read_text("x\n1\n\n2\n").notes == "Skipped 1 empty row."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Bo,2024-01-01,1,5\n", "Line 5 of table.csv has 4 values"),
        (CLEAN + "Bo,1\n", "Line 5 of table.csv has 2 values"),
        (HEADER + "Bo,1\n" + ROWS, "Line 2 of table.csv has 2 values"),
        (CLEAN + "Bo\n" + ROWS, "Line 5 of table.csv has 1 value"),
        ('a,b\n1,"x\n2,y\n3,z\n', "Line 2 .* opens a quote"),
        ("a,b\n" + "0,w\n" * 200 + '1,"x\n2,y\n3,"z"\n', "Line 202 .* opens a quote"),
        (CLEAN.encode("cp1252"), "Line 4 .* not UTF-8.*--encoding"),
        (("a,b\n" + "1,x\n" * 5000 + "2,é\n").encode("cp1252"), "Line 5,002 .* not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8.*utf-16"),
        (gzip.compress(CLEAN.encode() * 50)[:-20], "cannot be read"),
        ("Sales\n\n" + CLEAN + "\nBo,2024-01-01,lots\n", "'lots' in line 8 of table.csv"),
        ("a;b\n1.234;5\n", "'1.234' in line 2.*--decimal"),
        ("", "is empty"),
        ("\n,,\n", "is empty"),
    ],
)
def test_faults_are_named(read_text, content, message):
    with pytest.raises(StriateError, match=message):
        read_text(content)


def test_options(read_text):
    for encoding in "cp1252", "utf-16":
        assert read_text(CLEAN.encode(encoding), encoding=encoding).columns == COLUMNS
    assert read_text("a,b,c\nd,e,f\n" + CLEAN, skip_rows=2).columns == COLUMNS
    assert read_text("a:b\n1:2\n", separator=":").columns == {"a": [1], "b": [2]}
    assert read_text("7,3\n1,2\n", header=True).columns == {"7": [1], "3": [2]}
    assert read_text("a,b\nc,d\n", header=False).columns == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read_text("a,b\n1.50,1\n2,2\nx,3\n", as_text=["a"]).columns["a"] == ["1.50", "2", "x"]


@given(
    rows=st.lists(st.tuples(st.integers(-99, 99), st.text('ab ,;"\n\t|#'), st.booleans()), min_size=1),
    separator=st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_comes_back(read_text, rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("n", "text", "truth"), *rows])
    numbers, texts, truths = map(list, zip(*rows, strict=True))
    expected = {"n": numbers, "text": [text.strip() or None for text in texts], "truth": truths}
    assert read_text(file.getvalue()).columns == expected


@pytest.mark.parametrize("end", ["", "Source: the shop\n"], ids=["regular", "irregular at the end"])
def test_a_large_file_is_typed_by_all_rows_and_kept_on_disk(read_text, monkeypatch, tmp_path, end):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1 << 12)
    monkeypatch.setattr(delimited, "BATCH_BYTES", 1 << 13)
    monkeypatch.setattr(text_columns, "MEMORY_BYTES", 1 << 14)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    rows = "".join(f"{n},{n + 10},1/2/2024\n" for n in range(1500))
    result = read_text(f"x,zip,day\n{rows}0.4,007,13/2/2024\n{end}")
    assert result.columns == {
        "x": [*range(1500), 0.4],
        "zip": [*map(str, range(10, 1510)), "007"],
        "day": [date(2024, 2, 1)] * 1500 + [date(2024, 2, 13)],
    }
    assert ("Source: the shop" in result.notes) == bool(end)
    part = result.source.parts[0]
    del result
    assert pickle.loads(pickle.dumps(part))(["x"]).num_rows == 1501
    gc.collect()
    assert [folder.stat().st_mode & 0o077 for folder in scratch.iterdir()] == [0]
    del part
    assert not list(scratch.iterdir())


def test_a_glob_is_typed_as_one_table(read, tmp_path):
    (tmp_path / "part-2.csv").write_text("a,b\n1,10\n")
    (tmp_path / "part-10.csv").write_text("b;a\n007;2,5\n;\n1;3\n")
    result = read(tmp_path / "part-*.csv")
    assert result.columns == {"a": [1, 2.5, 3], "b": ["10", "007", "1"]}
    assert "In 'part-10.csv': Skipped 1 empty row." in result.notes
    (tmp_path / "part-11.csv").write_text("a,b\nlots,1\n")
    with pytest.raises(StriateError, match=r"'lots' in line 2 of part-11\.csv"):
        read(tmp_path / "part-*.csv")
    (tmp_path / "part-11.csv").write_text("a,c\n1,1\n")
    with pytest.raises(StriateError, match="differ in the columns 'b', 'c'"):
        read(tmp_path / "part-*.csv")


def test_paths(read, read_text, tmp_path):
    assert read_text(CLEAN, "sales [1].CSV").columns == COLUMNS
    with pytest.raises(StriateError, match=r"Did you mean 'sales \[1\].CSV'"):
        read(tmp_path / "sale [1].CSV")
    with pytest.raises(StriateError, match="pass a glob"):
        read(tmp_path)
    with pytest.raises(StriateError, match="local files only"):
        read(f"file://{tmp_path}/table.csv")


def test_standard_input_is_read_without_slow_imports_or_leftovers(tmp_path):
    code = """
import sys
from striate.options.table import FileOptions
assert not {"pyarrow", "numpy"} & set(sys.modules)
from striate.data.files.opening import open_file
source = open_file("-")
print(source.parts[0](["amount"])[0].to_pylist(), {"pandas", "duckdb"} & set(sys.modules))
"""
    run = subprocess.run(
        [sys.executable, "-c", code],
        input=gzip.compress((CLEAN + "Bo,,NA\n").encode()),
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        check=True,
    )
    assert run.stdout.decode().strip() == "[1234.5, -7.75, 3.0, None] set()"
    assert not list(tmp_path.iterdir())


def test_a_file_that_was_cut_short_is_refused(read_text):
    with pytest.raises(StriateError, match=r"Line 4 .* has 1 value"):
        read_text("a,b\n1,2\n3,4\n5")


def test_numbers_among_mostly_words_never_become_categories_silently(read_text):
    def file(words):
        return "a,b\n" + "".join(f"{cell},1\n" for cell in [*words, *range(15)])

    with pytest.raises(StriateError, match="but also 'unknown'"):
        read_text(file(["unknown"] * 40))
    assert (
        "not all values are numbers" in read_text(file(["unknown", "refused", "no idea", "away"] * 9)).notes
    )


def test_a_currency_code_before_the_number(read_text):
    assert read_text("a,b\nUSD 1.50,1\nUSD -20,2\n").columns["a"] == [1.5, -20]
