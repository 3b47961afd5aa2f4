"""A rule's SQL and dataframe code select the counted rows of the file as its owner loads it."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from databases import IMITATED, in_duckdb, in_postgres

import striate
from striate.rules.rule import rules_sql
from striate.rules.selectors import Selector, code_range, to_rules

# Each column's cells, and the options of reading.
COLUMNS = {
    "padded labels": ([" Private", " State-gov", " ?", " Self-emp ", "Private"], {}),
    "padded numbers": ([" 39", " 50", " 7", " 120", " 8"], {}),
    "padded answers": ([" yes", " no"], {}),
    "blanks among numbers": (["29.85", " ", "1889.5", "108.15", "7"], {}),
    "markers among whole numbers": (["65", "NA", "80", "?", "120", "-", "3"], {}),
    "markers among labels": (["NA", "Grvl", "Pave", "", "N/A", "Dirt"], {}),
    "spellings": (["Paris", "Paris", "PARIS", "paris", "Oslo", "Rome", "Oslo ", "Nice"], {}),
    "codes": (["007", "012", "120", "", "450"], {"types": {"x": "nominal"}}),
    "dates": (["2024-01-05", "2024-03-01", "NA", "2023-12-31", "2024-02-29"], {}),
    "clean dates": (["2024-01-05", "2024-03-01", "2023-12-31", "2024-02-29"], {}),
    "moments": (["2024-01-05 10:00:00", "2024-03-01 23:59:59", "n/a", "2023-12-31 00:00:01"], {}),
    "truths": (["true", "FALSE", "NA", "True", "false"], {}),
    "own marker": (["3", "-999", "12", "40", "5"], {"missing_values": ["-999"]}),
    "own marker among labels": (["a", "unknown", "b", "c"], {"missing_values": ["unknown"]}),
    "tags": (["vip;eu", "trial", "NA", "eu; trial", "trial;vip"], {"types": {"x": "tags"}}),
}


def write(path, cells, separator=",", **others):
    rows = zip(cells, *(others or {"n": range(len(cells))}).values(), strict=True)
    lines = [["x", *(others or ["n"])], *rows]
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    return path


def rules_and_rows(table):
    """Rules of each kind on the first column that comes from `x`, and the rows that the engine counts for them."""
    index, column = next((i, column) for i, column in enumerate(table.columns) if column.source == "x")
    codes = table.blocks.reduce(lambda block: block.codes[table.slots[index], : block.rows].tolist())
    sets = [1, code_range(1, column.bins), 1 << column.bins, code_range(0, column.bins)]
    rules = to_rules(table, [(Selector(index, bits, negated=bits == sets[1]),) for bits in sets])
    for rule, bits in zip(rules, sets, strict=True):
        yield (
            striate.Rule.from_dict(json.loads(json.dumps(rule.to_dict()))),
            [bool(bits >> c & 1) for c in codes],
        )


@pytest.mark.parametrize("kind", COLUMNS)
def test_all_forms_select_the_counted_rows_of_the_file(tmp_path, postgres, kind):
    cells, options = COLUMNS[kind]
    path = write(tmp_path / "own.csv", cells * 6)
    table = striate.read_table(path, **options)
    as_text = pa.csv.ConvertOptions(
        column_types={"x": pa.string()}, null_values=[""], strings_can_be_null=True
    )
    loaded = [duckdb.read_csv(str(path)).to_arrow_table(), table.to_arrow()]
    is_text_anyway = pa.types.is_string(loaded[0]["x"].type)
    for rule, counted in rules_and_rows(table):
        assert rule.mask(path).tolist() == counted
        scanned = duckdb.sql(f"SELECT {rule.sql()} FROM '{path}'").fetchall()
        assert [bool(row[0]) for row in scanned] == counted
        for rows in loaded:
            assert list(map(bool, in_duckdb(rule.sql(), rows))) == counted, rule.sql()
            assert list(map(bool, in_postgres(postgres, rule.sql("postgres"), rows))) == counted
        for dialect in IMITATED if is_text_anyway else ():
            rows = pa.csv.read_csv(path, convert_options=as_text)
            assert list(map(bool, in_duckdb(rule.sql(dialect), rows, dialect))) == counted, rule.sql(dialect)
        for frame in (pd.read_csv(path), table.to_arrow().to_pandas()):
            assert eval(rule.expression("pandas"), {"pd": pd, "df": frame}).tolist() == counted
        for frame in (pl.read_csv(path), pl.from_arrow(table.to_arrow())):
            assert frame.select(rule.to_polars()).to_series().to_list() == counted


@pytest.mark.parametrize("kind", ["padded labels", "blanks among numbers", "spellings", "own marker"])
def test_a_mask_takes_the_frame_that_pandas_makes_of_the_file(tmp_path, kind):
    cells, options = COLUMNS[kind]
    path = write(tmp_path / "own.csv", cells * 6)
    for rule, counted in rules_and_rows(striate.read_table(path, **options)):
        assert rule.mask(pd.read_csv(path)).tolist() == counted


def test_spellings_in_a_frame():
    frame = pd.DataFrame({"x": COLUMNS["spellings"][0] * 6})
    for rule, counted in rules_and_rows(striate.read_table(frame)):
        assert rule.mask(frame).tolist() == counted
        assert list(map(bool, in_duckdb(rule.sql(), pa.table(frame)))) == counted
        assert eval(rule.expression("pandas"), {"pd": pd, "df": frame}).tolist() == counted


def found_on(tmp_path, cells, is_high, **options):
    path = write(tmp_path / "first.csv", cells * 40, ";", y=[int(is_high(cell)) for cell in cells] * 40)
    striate.find(path, "y", top=1, **options).save(tmp_path / "found.json")
    return striate.load_result(tmp_path / "found.json")


def flagged(found, path):
    applied = striate.apply(found, path)
    assert found[0].rule.mask(path).tolist() == applied.to_frame()["subgroup_1"].to_pylist()
    return found[0].rule.mask(path).tolist(), applied.notes


def test_a_second_file_has_the_decimal_mark_of_the_first(tmp_path):
    found = found_on(tmp_path, ["2.345,67", "12,5", "980,1", "3.100,00", "45,2"], lambda cell: "." in cell)
    (second := tmp_path / "second.csv").write_text("x\n2.500\n1\n4.000\n")
    assert flagged(found, second)[0] == [True, False, True]
    with pytest.raises(striate.StriateError, match="had a decimal comma"):
        found[0].rule.mask(pd.DataFrame({"x": ["2.500"]}))
    assert "-- Column 'x' must hold" in rules_sql([found[0].rule], None, "postgres")


def test_a_second_file_has_the_order_of_days_of_the_first(tmp_path):
    cells = ["25/01/2024", "14/02/2024", "20/03/2024", "13/11/2024", "28/12/2024"]
    found = found_on(tmp_path, cells, lambda cell: cell[3] == "1")
    second = write(tmp_path / "second.csv", ["01/12/2024", "12/01/2024"])
    assert flagged(found, second)[0] == [True, False]
    frame = pd.read_csv(second)
    assert eval(found[0].rule.expression("pandas"), {"pd": pd, "df": frame}).tolist() == [True, False]


def test_a_second_file_may_spell_a_label_otherwise_or_lack_it(tmp_path):
    found = found_on(tmp_path, ["monthly", "yearly", "never", "weekly"], lambda cell: cell == "monthly")
    cells = ["Monthly", "yearly", " MONTHLY", "NA"]
    rows, notes = flagged(found, write(tmp_path / "second.csv", cells))
    assert rows == [True, False, True, False] and not any("No row" in note for note in notes)
    assert striate.apply(found, pd.DataFrame({"x": cells})).to_frame()["subgroup_1"].tolist() == rows

    rows, notes = flagged(found, write(tmp_path / "third.csv", ["month", "year"]))
    assert rows == [False, False]
    assert notes[-1].startswith("No row has x = monthly. Here the column has 'month'")


def test_labels_that_differ_only_in_case_stay_apart_if_they_were(tmp_path):
    found = found_on(tmp_path, ["a", "A", "b", "B", "c", "C"], lambda cell: cell == "a")
    assert flagged(found, write(tmp_path / "second.csv", ["A", "a", "A"]))[0] == [False, True, False]


def test_bins_as_sql(tmp_path):
    cells = [*map(str, range(40)), "NA"] * 5
    path = write(tmp_path / "own.csv", cells, y=[int(cell > "25") for cell in cells])
    binning = striate.discretize(path, "y", bins=3)
    labels = np.array(binning["x"].labels)[binning.bin_numbers(path)[:, 0]].tolist()
    assert duckdb.sql(f"SELECT {binning.sql()} FROM '{path}'").df()["x_bin"].tolist() == labels


@pytest.mark.parametrize(
    ("name", "target", "columns"),
    [
        ("adult.data", -1, None),
        ("Telco-Customer-Churn.csv", "Churn", ["TotalCharges"]),
        ("ames_kaggle_train.csv", "SalePrice", ["Alley", "LotFrontage", "FireplaceQu"]),
    ],
)
def test_public_files(data_folder, name, target, columns):
    path = data_folder / "raw" / name
    names = striate.read_table(path).source.schema.names
    header = None if target == -1 else 0
    frame = pd.read_csv(path, header=header, names=names)
    rows = duckdb.read_csv(str(path), header=header == 0, names=names).to_arrow_table()
    found = striate.find(path, names[-1] if target == -1 else target, columns=columns)
    assert len(found) > 0
    for subgroup in found:
        assert sum(map(bool, in_duckdb(subgroup.sql, rows))) == subgroup.size
        assert eval(subgroup.rule.expression("pandas"), {"pd": pd, "df": frame}).sum() == subgroup.size
