import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from striate.data.files import delimited
from striate.data.files.quoting import Dialect
from striate.errors import StriateError


@pytest.mark.parametrize("before", [0, 300], ids=["at the top", "far down"])
@pytest.mark.parametrize(
    ("separator", "written", "meant"),
    [
        ("\t", ['"Untitled', "plain", 'Single 12"', '"Weird Al" Yankovic', '"', '"'], None),
        ("|", ['"Untitled', "plain", 'Single 12"'], None),
        (",", ['"Weird Al" Yankovic', '5" pipe', "'90s", "C:\\dir\\"], None),
        (",", ['"say "hi", Bo"', '"5" pipe"'], [None, '5" pipe']),
        (",", ['"say "hi" to Bo, Jr"', '"a" '], ['say "hi" to Bo, Jr', "a"]),
        (",", [r'"say \"hi\", Bo"', r'"5\""', r'"a\",b"', r"c\,d"], ['say "hi", Bo', '5"', 'a",b', "c,d"]),
        (",", [r'"\"x"', '"one \\"\ntwo"'], ['"x', 'one "\ntwo']),
        (";", ["'a;b'", "c"], ["a;b", "c"]),
        (",", ['"Main St,\nTown, State"', '"C:\\dir\\"'], ["Main St,\nTown, State", "C:\\dir\\"]),
    ],
)
def test_quotes_of_any_kind(read_text, monkeypatch, separator, written, meant, before):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1 << 10)
    rows = [f"{n}{separator}{cell}\n" for n, cell in enumerate(["w"] * before + written)]
    content = f"n{separator}text\n" + "".join(rows)
    if meant and None in meant:
        with pytest.raises(StriateError, match=f"Line {before + 2} "):
            read_text(content)
    else:
        assert read_text(content).columns["text"][before:] == (meant or written)


def test_single_quotes_throughout(read_text):
    assert read_text("'n','who'\n1,'O''Neil'\n2,'a, b'\n").columns == {"n": [1, 2], "who": ["O'Neil", "a, b"]}


def test_stray_quotes_among_commas_never_swallow_rows(read_text):
    with pytest.raises(StriateError, match=r"Line 2 .* opens a quote"):
        read_text('n,title\n1,"Untitled\n2,plain\n3,Single 12"\n')


def test_a_short_row_is_not_mended_by_splitting_its_quotes(read_text):
    with pytest.raises(StriateError, match=r"Line 3 .* has 2 values"):
        read_text('a,b,c\n1,x,y\n2,"x,y"\n3,x,y\n')


@given(st.text('a,"\n', max_size=12))
def test_regular_lines_are_those_that_a_strict_reader_takes_one_by_one(text):
    try:
        for line in io.StringIO(text):
            list(csv.reader([line], strict=True))
    except csv.Error:
        assert not Dialect(",").is_regular(text.encode())
    else:
        assert Dialect(",").is_regular(text.encode())
