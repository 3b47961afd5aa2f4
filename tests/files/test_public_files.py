"""The public tables as their publishers saved them."""

from collections import Counter

import pyarrow.parquet as pq
import pytest


@pytest.mark.parametrize(
    ("name", "rows", "numbers", "texts", "missing"),
    [
        ("adult.data", 32_561, 6, 9, 4_262),
        ("ames_kaggle_train.csv", 1_460, 38, 43, 6_965),
        ("enb.arff", 768, 10, 0, 0),
        ("german.data", 1_000, 8, 13, 0),
        ("Telco-Customer-Churn.csv", 7_043, 4, 17, 11),
    ],
)
def test_sizes_and_types(read, data_folder, name, rows, numbers, texts, missing):
    table = read(data_folder / "raw" / name).table
    kinds = Counter(map(str, table.schema.types))
    assert (table.num_rows, kinds["int64"] + kinds["double"], kinds["string"]) == (rows, numbers, texts)
    assert sum(column.null_count for column in table.columns) == missing


@pytest.mark.parametrize(
    ("name", "prepared"),
    [
        ("bank-full.csv", "bank"),
        ("emotions.arff", "emotions"),
        ("ENB2012_data.xlsx", "energy_efficiency"),
        ("hour.csv", "bike_hour"),
        ("winequality-red.csv", "wine_quality"),
    ],
)
def test_values_equal_the_prepared_tables(read, data_folder, name, prepared):
    result = read(data_folder / "raw" / name)
    expected = pq.read_table(data_folder / f"{prepared}.parquet")[: result.table.num_rows]
    for column, other in zip(result.table.columns, expected.columns, strict=False):
        assert column.cast(other.type).equals(other)
    assert result.notes == ""
