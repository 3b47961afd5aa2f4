"""Rows around the data, as survey tools and reports write them."""

import pytest

import striate
from striate.data import preparing
from striate.errors import StriateError

ANSWERS = "".join(f"{9000 + n},{['Yes', 'No'][n % 2]},{1 + n % 5},{1 + n % 3}\n" for n in range(12))
QUESTIONS = "Response ID,Do you cycle?,Rank the bus,Rank the car\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4)) + "\n"
SHORT = ["id", "Q1", "Q2", "Q3"]
HEADERS = {
    "SurveyMonkey": ("id,Cycle?,Rank,\n,Response,Bus,Car\n", ["id", "Cycle?", "Rank - Bus", "Rank - Car"]),
    "SurveyMonkey, single answers": ("id,Q1,Q2,Q3\n,Response,Response,Open-Ended Response\n", SHORT),
    "two levels": ("id,Cycle?,Rank,\n,,Bus,Car\n", ["id", "Cycle?", "Rank - Bus", "Rank - Car"]),
    "Qualtrics": ("id,Q1,Q2,Q3\n" + QUESTIONS + IMPORT_IDS, SHORT),
    "questions below the names": ("id,Q1,Q2,Q3\n" + QUESTIONS, SHORT),
    "questions and types": ("id,Q1,Q2,Q3\n" + QUESTIONS + "integer,text,integer,integer\n", SHORT),
    "HXL tags": ("id,Q1,Q2,Q3\n#meta+id,#indicator,#value+bus,\n", SHORT),
}


@pytest.mark.parametrize(("header", "names"), HEADERS.values(), ids=HEADERS)
def test_a_header_of_several_rows(read_text, header, names):
    result = read_text(header + ANSWERS)
    assert result.columns == read_text(",".join(names) + "\n" + ANSWERS).columns
    assert result.notes


def test_tick_boxes_under_one_question(read_text):
    result = read_text("id,Uses,,\n,Bus,Car,Tram\n1,Bus,,\n2,,Car,Tram\n3,Bus,Car,\n")
    assert list(result.columns) == ["id", "Uses - Bus", "Uses - Car", "Uses - Tram"]
    assert result.columns["id"] == [1, 2, 3]


def test_a_grid_of_words_under_one_question(read_text):
    result = read_text("id,Rate,\n,Food,Drink\n1,Good,Bad\n2,Bad,Bad\n")
    assert result.columns == {"id": [1, 2], "Rate - Food": ["Good", "Bad"], "Rate - Drink": ["Bad", "Bad"]}


def test_two_levels_as_pandas_writes_them(read_text):
    result = read_text(",v,v\n,min,max\nregion,,\nN,1,2\nS,3,4\n")
    assert result.columns == {"region": ["N", "S"], "v - min": [1, 3], "v - max": [2, 4]}


@pytest.mark.parametrize("first", ["x,Maybe,Rome", ",Maybe,", "x,Response,Oslo"])
def test_an_unusual_first_row_is_data(read_text, first):
    rows = "y,Yes,Oslo\nz,No,Oslo\n" * 6 + "w,Response,Oslo\n"
    assert read_text(f"who,answer,town\n{first}\n{rows}").table.num_rows == 14


@pytest.mark.parametrize(
    "end",
    [
        "Some,,,\n,like to,,\n,,write,here\n,,,too\n",
        ",,,\n,Checked,by Ann,\n",
        "Exported:,2024-01-31,,\n",
        "Source: Ann, Bo\n",
        ",* provisional,,\n",
        "Total,,,\n",
        pytest.param(",,,\n" * 50 + ",,,checked\n", id="far below"),
    ],
)
def test_remarks_below_the_table(read_text, end):
    result = read_text(QUESTIONS + ANSWERS + end)
    assert result.columns == read_text(QUESTIONS + ANSWERS).columns
    assert "Skipped" in result.notes


@pytest.mark.parametrize("last", [",Maybe,,", "9100,,,", ",No,,", ",Notes Inc,,"])
def test_a_last_row_with_gaps_is_data(read_text, last):
    assert read_text(f"{QUESTIONS}{ANSWERS}{last}\n,,,\nSource: us,,,\n").table.num_rows == 13


def test_too_many_columns_are_refused_before_the_rows_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "MAX_COLUMNS", 3)
    (path := tmp_path / "t.csv").write_text(QUESTIONS + ANSWERS)
    assert len(striate.read_table(path, drop_columns=["Response ID"]).names) == 3
    assert len(striate.read_table(path, columns=["Response ID"]).names) == 1
    path.write_text(QUESTIONS + ANSWERS + "1,2\n")
    with pytest.raises(StriateError, match="has 4 columns"):
        striate.read_table(path)
