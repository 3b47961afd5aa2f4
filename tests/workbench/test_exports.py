import csv
import io
import json
import sqlite3
from collections import Counter
from contextlib import closing
from typing import get_args

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot

import striate
from striate.options.dialects import Dialect
from striate.workbench.session import Session


@pytest.fixture
def path(customers, tmp_path):
    pq.write_table(customers, tmp_path / "customers.parquet")
    return str(tmp_path / "customers.parquet")


@pytest.fixture
def ask(open_table, path):
    """An analysis with some of everything. The rule on satisfaction must keep the rows that lack it."""
    ask = open_table(path, focus="age", where="age < 75")
    ask("toggle", column="satisfaction", bucket=0)
    ask("retype", column="contract", kind="ordinal")
    ask("split", column="last_visit", bucket=1)
    ask.search("churned")
    ask("condition", subgroup=0, aspect="bill", edit={"low": "20.5", "high": "", "includes_high": False})
    ask("subgroup", subgroup=0, use="exclude")
    ask("subgroup", subgroup=1, use="show")
    ask("step", move="pin", column="satisfaction")
    ask("step", move="eliminate")
    return ask


@pytest.fixture
def active(ask, customers):
    frame = customers.to_pandas()
    return frame[(frame.age < 75) & (frame.satisfaction != 1) & ~ask.handler.state.subgroups[0].mask(frame)]


def test_parquet_csv_and_sql_hold_the_selected_columns_of_the_active_rows(ask, active, customers):
    exported = pq.read_table(io.BytesIO(ask.export("parquet")))
    assert exported.equals(customers.take(active.index.to_numpy()).select(ask.selected))
    as_text = pd.read_csv(io.BytesIO(ask.export("csv")))
    assert list(as_text) == ask.selected
    assert as_text.satisfaction.fillna(0).tolist() == active.satisfaction.fillna(0).tolist()
    with duckdb.connect() as connection:
        connection.register("data", customers)
        rows, *subgroups, segments = duckdb.extract_statements(ask.export("sql").decode())
        assert connection.sql(rows).to_arrow_table().to_pylist() == exported.to_pylist()
        named = Counter(connection.sql(segments).to_arrow_table()["segment"].to_pylist())
        sizes = [len(connection.execute(query).fetchall()) for query in subgroups]
    assert sizes == [one["size"] for one in ask("subgroups")["subgroups"]]
    assert sorted(named.values()) == sorted(
        filter(None, (one["size"] for one in ask("subgroups")["segments"]))
    )


def test_sql_in_another_dialect_selects_the_same_rows(ask, active, customers):
    with closing(sqlite3.connect(":memory:")) as connection:
        customers.to_pandas().to_sql("data", connection)
        queries = ask.export("sql", dialect="sqlite").decode().split(";\n")[:-1]
        sizes = [len(connection.execute(query).fetchall()) for query in queries]
    assert sizes == [len(active), *(one["size"] for one in ask("subgroups")["subgroups"]), len(active)]
    for dialect in get_args(Dialect):
        assert len(sqlglot.parse(ask.export("sql", dialect=dialect).decode(), dialect)) == len(queries)
    assert b"IS NOT TRUE" not in ask.export("sql", dialect="tsql")


def test_the_rules_load_again(ask):
    stored, state = json.loads(ask.export("rules")), ask.handler.state
    assert [striate.Rule.from_dict(rule) for rule in stored["excluded"]] == [
        entry.rule for entry in state.filters
    ]
    assert tuple(map(striate.Rule.from_dict, stored["subgroups"])) == state.subgroups
    assert stored["setup"] == {"where": ["age < 75"]}


def test_the_python_code_repeats_the_analysis(ask):
    made = {}
    exec(ask.export("python").decode(), made)
    assert made["selection"].selected == ask.selected
    assert made["selection"].coverage == pytest.approx(ask("selection")["curve"][-1])
    assert made["rows"].equals(pq.read_table(io.BytesIO(ask.export("parquet"))))
    assert [one.size for one in made["stripes"].buckets] == [one["size"] for one in ask("stripes")["stripes"]]
    assert made["found"].to_dict()["subgroups"] == ask.handler.state.found.result.to_dict()["subgroups"]
    assert tuple(made["rules"]) == ask.handler.state.subgroups


@pytest.mark.parametrize("weights", [[0, 1, 2, None], [0.0, 0.5, 2.0, float("nan")], ["0", "1.5", "2", None]])
def test_all_exports_agree_with_a_target_and_weights(open_table, customers, weights):
    table = customers.append_column("weight", pa.array(weights * 1500))
    ask = open_table(table, target="churned", weights="weight")
    exported = pq.read_table(io.BytesIO(ask.export("parquet")))
    assert (len(exported), exported.column_names) == (3000, [*ask.selected, "churned", "weight"])
    queried = duckdb.from_arrow(table).query("data", ask.export("sql").decode())
    assert queried.to_arrow_table().to_pylist() == exported.to_pylist()
    made = {"frame": table}
    exec(ask.export("python").decode().replace("data = ...", "data = frame"), made)
    assert made["rows"].equals(exported)


def test_python_gets_the_rows_back(ask, active, customers):
    session = Session()
    session.handler = ask.handler
    frame = customers.to_pandas()
    assert frame.loc[session.mask, session.selected].equals(active[ask.selected])
    assert session.to_frame("polars").shape == session.to_frame().shape == active[ask.selected].shape


def test_a_saved_analysis_opens_as_it_was(ask, open_table, path, tmp_path):
    saved = ask.export("analysis")
    (tmp_path / "saved.json").write_bytes(saved)
    from_page = open_table(path, where="age < 75")
    from_page("open", text="\ufeff" + saved.decode())
    for again in (from_page, open_table(path, analysis=tmp_path / "saved.json")):
        for view in ("stripes", "selection", "subgroups"):
            assert again(view) == ask(view)
        assert again.export("analysis") == saved


def test_a_saved_analysis_applies_to_new_rows(ask, tmp_path):
    ask("subgroup", subgroup=1, use="keep")
    (tmp_path / "saved.json").write_bytes(ask.export("analysis"))
    loaded, new = striate.load_result(tmp_path / "saved.json"), striate.demo_table(2000, seed=1).to_pandas()
    off, kept = ask.handler.state.subgroups[:2]
    assert (loaded.selected, loaded.excluded[1:], loaded.kept) == (ask.selected, [off], [kept])
    expected = new.loc[(new.satisfaction != 1) & ~off.mask(new) & kept.mask(new), ask.selected]
    assert len(expected) > 0
    assert loaded.transform(new).equals(expected)
    assert (
        loaded.transform(pl.from_pandas(new)).shape == loaded.transform(pa.table(new)).shape == expected.shape
    )
    assert "Switched off: satisfaction = 1" in repr(loaded)
    assert "Opened with where=['age < 75']" in repr(loaded)


def test_a_saved_selection_has_the_edited_buckets(ask):
    saved = json.loads(ask.export("analysis"))
    assert [edit["column"] for edit in saved["selection"]["edits"]] == ["last_visit"]


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "subgroups"},
        {"format": 99},
        {"moves": [["explode", None]]},
        {"moves": 3},
        {"focus": "gone"},
        {"filters": [{"conditions": [], "keep": False}]},
        {"filters": [{"sql": "TRUE", "keep": False}]},
        {"edits": "edits.json"},
        {"types": {"age": 3}},
        {"subgroups": []},
        {"setup": {"where": "age < 75"}},
        {"setup": None},
        {"filters": [{"conditions": [{"column": "age", "below": 30}]}]},
    ],
    ids=str,
)
def test_a_damaged_analysis_changes_nothing(ask, damage):
    assert ask.refusal("open", text=json.dumps(json.loads(ask.export("analysis")) | damage))


def test_an_analysis_of_another_table_names_what_is_missing(ask, open_table, patients):
    other = open_table(patients.rename_columns({"weight": "age"}), where="age < 75")
    assert "does not fit" in other.refusal("open", text=ask.export("analysis").decode())


def test_awkward_text_stays_text(open_table, awkward):
    ask = open_table(awkward, focus="<b>bold</b>")
    ask("step", move="all")
    ask("toggle", column=None, bucket=0)
    header, *lines = csv.reader(io.StringIO(ask.export("csv").decode(), newline=""))
    assert header == ["<b>bold</b>", '\'=SUM("a")', "it's"]
    assert "'=1+1" in {line[0] for line in lines}
    assert {line[2] for line in lines} == {str(number) for number in range(-3, 4)}
    made = {"awkward": awkward}
    exec(ask.export("python").decode().replace("data = ...", "data = awkward"), made)
    assert (
        len(made["rows"])
        == len(lines)
        == len(duckdb.from_arrow(awkward).query("data", ask.export("sql").decode()))
    )


def test_there_is_no_export_of_no_columns(ask):
    ask("step", move="release", column="satisfaction")
    ask("step", move="clear")
    assert "No column is selected" in ask.refusal("export", what="csv")


def test_counted_rows_are_exported_once_with_their_counts(open_table, customers):
    table = customers.append_column("n", pa.array([0, 1, 3, None] * 1500))
    ask = open_table(table, counts="n")
    ask("toggle", column="contract", bucket=0)
    exported = pq.read_table(io.BytesIO(ask.export("parquet")))
    assert sum(exported["n"].to_pylist()) == ask("overview")["active"]
    queried = duckdb.from_arrow(table).query("data", ask.export("sql").decode())
    assert queried.to_arrow_table().to_pylist() == exported.to_pylist()
    session = Session()
    session.handler = ask.handler
    assert table.filter(session.mask).select(exported.column_names).equals(exported)


def test_the_script_runs_from_any_folder(open_table, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = open_table("customers.parquet").export("python").decode()
    assert f"data = {path!r}" in script


def test_selected_columns_keep_labels_that_are_not_text(open_table, patients):
    frame = patients.to_pandas().set_axis(range(patients.num_columns), axis=1)
    session = Session()
    session.handler = open_table(frame).handler
    assert frame.loc[session.mask, session.selected].shape == session.to_frame().shape


def test_a_file_that_is_rewritten_in_another_order_gives_no_export(ask, path, customers):
    pq.write_table(customers.sort_by("age"), path)
    assert "changed since" in ask.refusal("export", what="csv")


def test_sql_compares_an_ordinal_column_by_its_order(open_table, customers):
    types = {"contract": ["monthly", "yearly", "two-year"]}
    ask = open_table(customers, types=types, where="contract >= 'yearly'")
    queried = duckdb.from_arrow(customers).query("data", ask.export("sql").decode())
    assert len(queried) == ask("overview")["rows"]
