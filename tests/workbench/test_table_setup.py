"""A saved analysis, and the code for it, keep the options with which the table was opened."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import striate

OPTIONS = [
    {"where": "age < 50"},
    {"where": striate.Rule.from_conditions([{"column": "region", "in": ["North", "East"]}])},
    {"drop_rows": ["satisfaction = 1", "bill > 80"]},
    {"columns": ["tenure", "bill", "age"]},
    {"drop_columns": "bill"},
    {"types": {"satisfaction": list(np.arange(10, 0, -1)), "tenure": "nominal"}},
    {"weights": "support_calls"},
    {"missing_values": ["7"]},
    {"buckets": 4},
]


@pytest.fixture(scope="module")
def path(customers, tmp_path_factory):
    pyarrow.csv.write_csv(customers, path := tmp_path_factory.mktemp("setup") / "customers.csv")
    return path


def saved_with(open_table, data, folder, **options):
    ask = open_table(data, focus="age", **options)
    (file := folder / "saved.json").write_bytes(ask.export("analysis"))
    return ask, file


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: next(iter(options)))
def test_an_option_is_taken_up_or_else_named(open_table, path, tmp_path, options):
    ask, file = saved_with(open_table, path, tmp_path, **options)
    plain, again = open_table(path, focus="age"), open_table(path, analysis=file)
    assert again("stripes") == ask("stripes") != plain("stripes")
    for what in ("analysis", "parquet", "sql", "python"):
        assert again.export(what) == ask.export(what)

    made = {}
    exec(again.export("python").decode(), made)
    assert made["selection"].steps == striate.load_result(file).selection.steps

    assert f"`--{next(iter(options)).replace('_', '-')}`" in plain.refusal("open", text=file.read_text())
    again("open", text=file.read_text())


def test_a_given_option_replaces_the_saved_one(open_table, path, customers, tmp_path):
    _, file = saved_with(open_table, path, tmp_path, where="age < 50", drop_rows="tenure < 5")
    frame = customers.to_pandas()
    assert open_table(path, analysis=file, where="true")("overview")["rows"] == (frame.tenure >= 5).sum()


def test_a_prepared_table_and_a_dataframe_open_each_others_analyses(open_table, path, customers, tmp_path):
    table = striate.read_table(path, where="age < 50", separator=",")
    _, file = saved_with(open_table, table, tmp_path)
    for data in (table, customers):
        again = open_table(data, analysis=file)
        assert again("overview")["rows"] == len(table) < len(customers)
        assert again.handler.engine.setup.get("where") == ["age < 50"]


def test_a_file_is_read_for_new_rows_as_it_was_for_the_analysis(open_table, patients, tmp_path):
    pyarrow.csv.write_csv(patients, data := tmp_path / "patients.csv")
    ask = open_table(data, focus="glucose", missing_values=["-999"])
    ask("toggle", column=None, bucket=len(ask.labels("glucose")) - 1)
    (tmp_path / "saved.json").write_bytes(ask.export("analysis"))
    saved = striate.load_result(tmp_path / "saved.json")
    assert len(saved.transform(data)) == (~saved.excluded[0].mask(data)).sum() == 4064
    assert saved.selection.transform(data)["glucose"].null_count == 6000 - 4064
    assert len(saved.transform(data, missing_values=[])) == 6000


def test_a_file_cannot_choose_where_the_work_runs(open_table, customers, tmp_path):
    _, file = saved_with(open_table, customers, tmp_path)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"setup": {"client": "local", "threads": 7}}))
    assert striate.load_result(file).setup.options == {}


def test_a_change_of_type_keeps_the_seed(open_table):
    ask = open_table(pa.table({"a": [0, 1, 2] * 30, "b": [0, 1] * 45}), seed=5)
    ask("retype", column="a", kind="nominal")
    made = {"given": ask.handler.engine.table}
    exec(ask.export("python").decode().replace("data = ...", "data = given"), made)
    assert (
        ask.handler.engine.analysis(ask.handler.state).table.options.seed == made["table"].options.seed == 5
    )
