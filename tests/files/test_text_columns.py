import re
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from striate.data.files.notation import shapes_of
from striate.data.files.text_columns import parse_text_column
from striate.errors import StriateError
from striate.options.table import FileOptions


def parse(values, **options):
    return parse_text_column("x", pa.chunked_array([values], pa.string()), FileOptions(**options)).to_pylist()


@given(st.lists(st.text("0019a-. é")), st.integers(0, 3))
def test_shapes_agree_with_a_regular_expression(values, start):
    expected = [re.sub("(?<=[0-9])[0-9]|[1-9]", "9", value) for value in values[start:]]
    assert shapes_of(pa.array(values, pa.string())[start:]).to_pylist() == expected


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1", " 2 ", " ", None, "NA", "-", "#DIV/0!"], [1, 2, None, None, None, None, None]),
        (["1", "0.4", "1e3", ".5", "5.", "-inf", "NaN"], [1.0, 0.4, 1000.0, 0.5, 5.0, float("-inf"), None]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,5", "1.234", "-2,5E-03", "inf"], [1.5, 1234.0, -0.0025, float("inf")]),
        (["1,234.5", "12,34,567", "1'000", "1 000"], [1234.5, 1234567.0, 1000.0, 1000.0]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["(5)", "7-", "−3", "+4"], [-5, -7, -3, 4]),
        (["$1,200.50", "-$3", "$(4)", "($.5)", "$-2", "0"], [1200.5, -3.0, -4.0, -0.5, -2.0, 0.0]),
        (["12,5 €", "3 €"], [12.5, 3.0]),
        (["12%", "3.5 %"], [12.0, 3.5]),
        (["36 months", "60 months"], [36, 60]),
        (["9007199254740993", "9223372036854775807"], [2**53 + 1, 2**63 - 1]),
        (["TRUE", "false", ""], [True, False, None]),
        (["a", " b", "NA", "None", "?", "-"], ["a", "b", None, "None", None, "-"]),
        (["TA", "TA", "Gd", "NA"], ["TA", "TA", "Gd", None]),
        (["e\u0301", "é", "a\u00a0b"], ["é", "é", "a b"]),
        (["2024-01-31", "2024-2-3", ""], [date(2024, 1, 31), date(2024, 2, 3), None]),
        (["1/2/55", "13/2/24"], [date(1955, 2, 1), date(2024, 2, 13)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["2024-01-31", "2024-01-31T10:30"], [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)]),
        (["2024-01-31 10:30:00.1234560"], [datetime(2024, 1, 31, 10, 30, 0, 123456)]),
        (
            ["2024-01-31T10:30:00+01:00", "2024-01-31T09:30:00Z"],
            [datetime(2024, 1, 31, 9, 30, tzinfo=UTC)] * 2,
        ),
        (
            ["2024-01-31 09:30:00 UTC", "2024-01-31 10:30:00 +0100"],
            [datetime(2024, 1, 31, 9, 30, tzinfo=UTC)] * 2,
        ),
        (["12.50 CR", "3.00 DR", "$4.00DR"], [12.5, -3.0, -4.0]),
        (["12.50", "3.00 CR"], [12.5, -3.0]),
        (["1.200,50 H", "3,00 S"], [1200.5, -3.0]),
        (["21.50 C", "3.25 C"], [21.5, 3.25]),
        (["12,50+", "3,00-", "4,00 -", "– 5,25", "+ 1,00"], [12.5, -3.0, -4.0, -5.25, 1.0]),
        (["Fr. 12.-", "Fr. 1'200.–", "Fr. -3.50"], [12.0, 1200.0, -3.5]),
        (["1.200,- €", "3,- EUR"], [1200, 3]),
        (["$ -", "$ (1,200.00)", "$   5.00", "$5 USD"], [0.0, -1200.0, 5.0, 5.0]),
        (["(5) €", "(6 €)"], [-5, -6]),
        (["INR 1,00,000.00", "INR -5.00"], [100000.0, -5.0]),
        (["－２６２．６９", "１０５", "3", "…"], [-262.69, 105.0, 3.0, None]),
        (["２０２４年１月３１日"], [date(2024, 1, 31)]),
        (["Rs.12", "Rs. 5"], [12, 5]),
        (["kr 1 200,50", "-3,00 kr"], [1200.5, -3.0]),
        (["12.5*", "3 [e]", "4 (p)", "[x]", "..."], [12.5, 3.0, 4.0, None, None]),
        (["11 b", "12 ", ": ", ": c", "-13 ep", "14 s", "15 d"], [11, 12, None, None, -13, 14, 15]),
        (["1.5", "1.50", "2", "2.0"], [1.5, 1.5, 2.0, 2.0]),
        (["3.1", "3.10", "3.05"], [3.1, 3.1, 3.05]),
        (["0.1", "0.10", "0.25"], [0.1, 0.1, 0.25]),
        (["3.10", "3.20"], [3.1, 3.2]),
        (["1", "1,5", "2,5", "5"] * 3, [1.0, 1.5, 2.5, 5.0] * 3),
        (["1,3", "1,7", "2,3", "3,3"] * 3, [1.3, 1.7, 2.3, 3.3] * 3),
        (
            [f"{n}:05 PM" for n in range(1, 13)] + ["12:30 am"],
            [*(time(n % 12 + 12, 5) for n in range(1, 13)), time(0, 30)],
        ),
        ([f"{n:02}:05" for n in range(20)], [time(n, 5) for n in range(20)]),
        ([f"{n}:05:01" for n in range(30)], [timedelta(hours=n, seconds=301) for n in range(30)]),
        ([], []),
    ],
)
def test_values_are_read_as_meant(texts, expected):
    values = parse(texts)
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize(
    "texts",
    [
        ["02134", "90210"],
        ["02134", "90210", "10001-1234"],
        ["9223372036854775808", "1"],
        ["+4915112345678", "+12125550123"],
        ["NA", "SE", "NO"],
        ["NA", "EMEA", "APAC", "Other"],
        ["yes", "no"],
        ["0", "1", "2", "3+"] * 5,
        ["1 year", "2 years"] * 5,
        ["12 Main", "3 High", "7 Oak", "9 Elm", "1 Park"],
        ["1.2.10", "1.3.11"],
        ["20-45-77", "40-47-84"],
        ["10:30", "11:45"],
        ["3.1", "3.10", "3.2"],
        ["3.8", "3.9", "3.10", "3.11"],
        ["12E3", "4E10", "1234"],
        ["1", "2", "1,2", "1,3", "3", "1,10"] * 2,
        ["1", "2", "3", "1,2,3"],
        ["1", "2", "3", "1;2"],
        ["RM12", "RM13"],
        ["34C", "36D"],
        [f"{n}:16" for n in range(1, 20)],
        ["0x1F", "0x20"],
        [str(536000 + n) for n in range(200)] + [f"C{536000 + n}" for n in range(20)],
        [f"192.168.100.{n}" for n in range(1, 255)],
    ],
)
def test_codes_and_labels_keep_their_spelling(texts):
    assert parse(texts) == texts


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1.5", "2.5", "about 3"], "'about 3' in row 3.*missing_values.*x=nominal"),
        (["1", "2"] * 50 + ["three"], "'three' in row 101"),
        (["not measured"] * 90 + [f"{n}.5" for n in range(30)], "'not measured' in row 1"),
        (["1,234", "5"], "'1,234' in row 1.*--decimal"),
        (["1,5", "2.5"], "mixes decimal points and commas"),
        (["$5", "€6"], "mixes units"),
        ([*map(str, range(40)), "10 20"], "'10 20' in row 41"),
        (["5 bn", "300", "7"], "mixes units"),
        (["5%", "0.3"], "mixes units"),
        (["01/02/2024", "03/04/2024"], "%d/%m/%Y.*%m/%d/%Y"),
        (["13-01-15", "14-02-16"], "%d-%m-%y.*%y-%m-%d"),
        (["13/01/2024", "01/13/2024"], "'01/13/2024' in row 2"),
        (["2024-01-31", "2024-02-31"], "'2024-02-31' in row 2"),
        (["2024-01-31", "2024-02-01", "soon"], "'soon' in row 3"),
        (["2024-01-31 10:00Z", "2024-01-31 10:00"], "time zone"),
    ],
)
def test_doubt_is_refused_with_the_value_and_the_remedy(texts, message):
    with pytest.raises(StriateError, match=message):
        parse(texts)


def test_options_settle_the_doubt():
    assert parse(["1,234", "5"], decimal=".") == [1234, 5]
    assert parse(["1,234", "5"], decimal=",") == [1.234, 5]
    assert parse(["01/02/2024"], date_format="%m/%d/%Y") == [date(2024, 1, 2)]
    assert parse(["01/02/2024 10:00"], date_format="%d/%m/%Y") == [datetime(2024, 2, 1, 10)]
    assert parse(["20240131"], date_format="%Y%m%d") == [date(2024, 1, 31)]
    assert parse(["1", "-999", "NA"], missing_values=[-999]) == [1, None, None]
    assert parse(["a", "NA", ""], missing_values=[]) == ["a", "NA", None]


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", " {} ", "{}%"]),
)
def test_any_spelling_of_money_gives_the_number(cents, marks, frame):
    texts = [frame.format(f"{n / 100:,.2f}".translate(str.maketrans(",.", marks))) for n in cents]
    assert parse(texts) == [n / 100 for n in cents]


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_floats_come_back_exactly(numbers):
    assert parse(list(map(repr, numbers))) == numbers


@given(
    st.lists(st.datetimes(datetime(1940, 1, 1), datetime(2039, 12, 31))),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y"]),
    st.sampled_from(["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S.%f"]),
)
def test_dates_agree_with_strptime(times, day, time):
    texts = [moment.strftime(day + time) for moment in [datetime(1999, 1, 31), *times]]
    expected = [datetime.strptime(text, day + time) for text in texts]
    expected = [
        e.replace(year=t.year) for e, t in zip(expected, [datetime(1999, 1, 31), *times], strict=True)
    ]
    assert parse(texts) == (expected if time else [moment.date() for moment in expected])


def test_free_text_is_tidied_past_the_shapes_that_are_counted():
    words = ["".join(chr(97 + int(digit)) for digit in str(n)) for n in range(6000)]
    assert parse([*words, " late ", "", "N/A"]) == [*words, "late", None, None]


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"encoding": "utf-9"},
        {"skip_rows": -1},
        {"file_format": "orc"},
        {"header": 0},
        {"date_format": "dd/mm/yyyy"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(StriateError):
        FileOptions(**options)


@pytest.mark.parametrize(
    "text",
    [
        "2024/01/31 3:05:09 PM GMT+1",
        "2024/01/31 7:35:09 p.m. GMT+5:30",
        "2024/01/31 9:05:09\u202fAM EST",
        "2024-01-31 15:05:09 CET",
        "2024-01-31 06:05:09 UTC-08:00",
        "2024-01-31T15:05:09+01:00[Europe/Paris]",
        "Wed Jan 31 2024 15:05:09 GMT+0100 (Central European Standard Time)",
        "Wed, 31 Jan 2024 14:05:09 GMT",
        "Wed Jan 31 14:05:09 +0000 2024",
        "Wednesday, January 31st, 2024 at 6:05:09 AM PST",
        "31/Jan/2024:07:05:09 -0700",
        "31-JAN-2024 02.05.09.000000 PM +00:00",
    ],
)
def test_one_moment_as_tools_write_it(text):
    assert parse([text]) == [datetime(2024, 1, 31, 14, 5, 9, tzinfo=UTC)]


@pytest.mark.parametrize(
    "text",
    ["03SEP2024", "Sept. 3, 2024", "3rd of September 2024", "3 de septiembre de 2024", "2024年9月3日"],
)
def test_one_day_as_people_write_it(text):
    assert parse([text]) == [date(2024, 9, 3)]


def test_months_in_another_language_and_summer_time():
    assert parse(["1. März 2024", "2. April 2024", "3. Dez. 2024"]) == [
        date(2024, 3, 1),
        date(2024, 4, 2),
        date(2024, 12, 3),
    ]
    assert [
        moment.astimezone(UTC).hour for moment in parse(["2024-01-31 12:00 GMT", "2024-07-31 12:00 BST"])
    ] == [12, 11]


def test_other_columns_tell_options_from_decimals(read_text):
    content = 'picked,score,icd_code\n"2,1",1.25,250.0\n"1,10",2.5,250.00\n3,1,250.01\n'
    assert read_text(content).columns == {
        "picked": ["2,1", "1,10", "3"],
        "score": [1.25, 2.5, 1],
        "icd_code": ["250.0", "250.00", "250.01"],
    }
    assert read_text(content, decimal=",").columns["picked"] == [2.1, 1.1, 3]
