"""Calendar parts, tags, long lists and fine cuts, on each road that a rule can take."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import striate
from benchmarks.conditions import mixed
from striate.sklearn import SubgroupFeatures


@pytest.fixture(scope="module")
def table():
    return mixed(seed=0)


@pytest.fixture(scope="module")
def found(table):
    return striate.find(table, "y")


def test_each_kind_is_listed(table, found):
    assert sorted(own.rule.columns for own in found) == [["amount"], ["at"], ["tags"], ["zip"]]
    amount = table["amount"].to_numpy()
    assert found[3].size == ((amount >= 512.3) & (amount < 514.1)).sum()


def test_the_sql_of_rules_and_segments_counts_their_rows(table, found):
    with duckdb.connect() as connection:
        connection.register("t", table)
        for own in (*found, *found.segments):
            assert connection.sql(f"SELECT count(*) FROM t WHERE {own.sql}").fetchall() == [(own.size,)]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_saved_result_applies_to_a_file(table, found, ending, tmp_path):
    found.save(tmp_path / "rules.json")
    assert striate.load_result(tmp_path / "rules.json").to_dict() == found.to_dict()
    path = tmp_path / f"rows.{ending}"
    pq.write_table(table, path) if ending == "parquet" else table.to_pandas().to_csv(path, index=False)
    applied = striate.apply(tmp_path / "rules.json", path)
    members = applied.to_frame("pyarrow")
    for number, own in enumerate(found, 1):
        assert members[f"subgroup_{number}"].to_pylist() == own.rule.mask(table).tolist()
    assert [own.size for own in applied.check] == [own.size for own in found]


def test_a_rule_is_a_filter(table, found):
    assert [len(striate.read_table(table, where=own.rule)) for own in found] == [own.size for own in found]


def test_features(table, found):
    frame = table.to_pandas()
    rows, features = frame.drop(columns="y"), SubgroupFeatures(alpha=0.05, min_size=10)
    values = features.fit_transform(rows, frame.y)
    assert features.get_feature_names_out().tolist() == [own.text for own in found]
    assert (values == np.column_stack([own.rule.mask(table) for own in found])).all()


def test_a_column_of_another_type_is_refused(table, found):
    for own in found:
        with pytest.raises(striate.StriateError, match="needs"):
            own.rule.mask(pa.table({own.rule.columns[0]: [True, False]}))
