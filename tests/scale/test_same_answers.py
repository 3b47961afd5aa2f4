"""Every verb gives on two Dask workers, to the last digit, what it gives in memory."""

from functools import cache
from itertools import cycle

import pytest

import striate
from benchmarks.conditions import mixed
from striate.exploration.state import Search
from striate.options.workbench import WorkbenchOptions
from striate.workbench.context import ViewContext
from striate.workbench.findings import subgroups
from striate.workbench.handler import Handler
from striate.workbench.questions import searched, with_found
from striate.workbench.verbs import start

COLUMNS = ["age", "income", "region", "grade", "day", "late"]
QUICK = {"columns": COLUMNS, "top": 2, "depth": 2}
RULES = ["age < 35 and region = north", "grade >= mid and late > 0.5", "weekday(day) in {Sat, Sun}"]
CALLS = {
    "default find": (striate.find, {"target": "churn", "columns": COLUMNS}),
    "numeric": (striate.find, {"target": "spend", "holdout": 0.3, "where": "age < 80", **QUICK}),
    "wracc": (striate.find, {"target": "churn", "measure": "wracc", "weights": "weight", **QUICK}),
    "zscore": (striate.find, {"target": "spend", "measure": "zscore", "ranking": "quality", **QUICK}),
    "kl": (striate.find, {"target": ["plan", "churn"], **QUICK}),
    "hellinger": (striate.find, {"target": "plan", "measure": "hellinger", **QUICK}),
    "quadratic": (striate.find, {"target": ["spend", "visits"], **QUICK}),
    "loss": (striate.find, {"target": "spend", "prediction": "visits", "alpha": None, **QUICK}),
    "ratio": (striate.find, {"target": "spend", "per": "weight", **QUICK}),
    "hazard": (
        striate.find,
        {
            "target": "weight",
            "event": "churn",
            "weights": "income",
            **QUICK,
            "columns": COLUMNS[:1] + COLUMNS[2:],
        },
    ),
    "slope": (striate.find, {"target": "spend", "slope": "late", "alpha": None, **QUICK}),
    "auc": (
        striate.check,
        {
            "rules": RULES,
            "target": "churn",
            "prediction": "spend",
            "baseline": "weight",
            "loss": "auc",
            "positive": True,
        },
    ),
    "exact": (striate.find, {"target": "churn", "search": "exact", **QUICK}),
    "check": (striate.check, {"rules": RULES, "target": "churn", "weights": "weight"}),
    "check by unit": (striate.check, {"rules": RULES, "target": "spend", "unit": "age"}),
    "stripes": (striate.stripes, {"focus": "region", "switch_off": "income < 9000.5"}),
    "associations": (striate.associations, {"weights": "weight"}),
    "select": (striate.select, {"k": 3}),
    "select for a target": (striate.select, {"target": "churn"}),
} | {
    binning: (striate.discretize, {"target": "churn", "binning": binning, "columns": COLUMNS})
    for binning in ("flexi", "equal-width", "mdl", "mdl-histogram", "ipd")
}


@pytest.fixture(scope="module")
def table(frame, split, client):
    return cache(lambda partitions: striate.read_table(split(frame, partitions), client=client))


@pytest.mark.parametrize(("name", "partitions"), [*zip(CALLS, cycle([17, 3])), ("numeric", 1), ("select", 1)])
def test_partitions_change_nothing(frame, table, name, partitions):
    verb, options = CALLS[name]
    expected = verb(frame, **options).to_dict()
    assert expected.get("subgroups", True)
    assert verb(table(partitions), **options).to_dict() == expected


def test_new_conditions_do_not_depend_on_partitions(split, client):
    frame = mixed(seed=0).to_pandas()
    expected = striate.find(frame, "y", holdout=0.2)
    assert len(expected) == 4
    assert striate.find(split(frame, 5), "y", holdout=0.2, client=client).to_dict() == expected.to_dict()
    masks = [own.rule.mask(split(frame, 5)).compute(scheduler="sync").tolist() for own in expected]
    assert masks == [own.rule.mask(frame).tolist() for own in expected]


def test_shuffles_drawn_on_the_workers_give_the_same_p_value(frame, split, client):
    weak = frame[:260].assign(churn=lambda rows: rows.churn | (rows.index % 4 == 0) & (rows.age > 55))
    options = {"target": "churn", "columns": ["age", "income"], "top": 1, "depth": 1}
    expected = striate.find(weak, **options).to_dict()
    assert [subgroup["p_method"] for subgroup in expected["subgroups"]] == ["shuffles"]
    assert striate.find(split(weak, 17), client=client, **options).to_dict() == expected


def test_edges_of_a_table_larger_than_their_sample(frame, split, client):
    large = frame.sample(80_000, replace=True, random_state=0, ignore_index=True)[["income", "late"]]
    large["income"] += large.index / 7
    expected = striate.read_table(large).columns
    found = striate.read_table(split(large, 17), client=client).columns
    assert [column.edges.tolist() for column in found] == [column.edges.tolist() for column in expected]


def test_files_and_frames_in_memory_go_to_the_workers(frame, split, client, tmp_path):
    split(frame, 17).to_parquet(tmp_path, write_index=False, compute_kwargs={"scheduler": "sync"})
    expected = striate.associations(frame).to_dict()
    for data in (tmp_path, frame):
        table = striate.read_table(data, client=client)
        assert any(key[0].startswith("striate-") for keys in client.has_what().values() for key in keys)
        assert striate.associations(table).to_dict() == expected


def test_workbench(frame, split, client):
    def session(data, **options):
        handler = Handler(
            *start(data, WorkbenchOptions(target="churn", columns=[*COLUMNS, "churn"], **options))
        )
        ages, incomes = (
            handler.handle({"ask": "partition", "column": name})["answer"]["buckets"]
            for name in ("age", "income")
        )
        asked = [
            {"ask": "focus", "column": "age"},
            {"ask": "toggle", "column": None, "bucket": ages[0]["key"], "off": True},
            {"ask": "boundary", "column": "income", "at": incomes[1]["parts"][0]["label"], "value": "5000.5"},
            {"ask": "goal", "target": "churn", "method": None},
            *({"ask": view} for view in ("stripes", "likeness", "selection", "suggestions")),
            *({"ask": view, "column": "income"} for view in ("cells", "partition")),
        ]
        replies = [handler.handle(request) for request in asked]
        assert not [reply["error"] for reply in replies if "error" in reply]
        exported = b"".join(handler.handle({"ask": "export", "what": "csv"}).chunks())
        found = searched(handler.engine, handler.state, Search(targets=["churn"], top=2))
        shown = subgroups(ViewContext(handler.engine, with_found(handler.state, found)))
        return [reply["answer"] for reply in replies[4:]], exported, found.to_dict(), shown

    assert session(split(frame, 17), client=client) == session(frame)
