from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa
import pytest

import striate


@pytest.fixture
def ask(open_table, customers):
    return open_table(customers, focus="age")


def sizes(ask, column):
    return [bucket["size"] for bucket in ask("partition", column=column)["buckets"]]


def test_a_typed_boundary_need_not_be_an_edge(ask, customers):
    first = float(ask("partition", column="bill")["buckets"][1]["parts"][0]["label"])
    typed = round(first - 1.2345, 4)
    ask("boundary", column="bill", bucket=1, value=f" {typed} ")
    assert ask.labels("bill")[0] == f"< {typed}"
    assert sizes(ask, "bill")[0] == (customers["bill"].to_numpy() < typed).sum()


@pytest.mark.parametrize(
    ("value", "cause"),
    [("many", "plain number"), ("1,5", "plain number"), ("nan", "plain number"), ("1e9", "neighbours")],
)
def test_an_unfit_boundary_is_refused_with_its_cause(ask, value, cause):
    assert cause in ask.refusal("boundary", column="bill", bucket=1, value=value)


@pytest.mark.parametrize(
    "value",
    [
        lambda row: row / 7,
        lambda row: 2**60 + 1000 * row,
        lambda row: date(2020, 1, 1) + timedelta(days=row),
        lambda row: datetime(2020, 1, 1) + timedelta(minutes=7 * row),
        lambda row: datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=7 * row),
        lambda row: time(row // 60, row % 60),
        lambda row: timedelta(seconds=1.5 * row),
    ],
    ids=["float", "large integer", "date", "datetime", "utc", "time", "duration"],
)
def test_dragging_to_a_fine_bins_label_moves_just_that_bins_rows(open_table, value):
    ask = open_table(
        pa.table({"x": [value(row) for row in range(1200)], "y": [row % 3 for row in range(1200)]})
    )
    below, above, *_ = ask("partition", column="x")["buckets"]
    ask("boundary", column="x", bucket=1, value=above["parts"][1]["label"])
    assert sizes(ask, "x")[0] == below["size"] + above["parts"][0]["size"]


def test_split_merge_and_reset(ask):
    before = sizes(ask, "age")
    ask("split", column="age", bucket=0)
    assert sum(sizes(ask, "age")[:2]) == before[0]
    ask("merge", column="age", bucket=2, to=1)
    assert len(sizes(ask, "age")) == len(before)
    assert ask("partition", column="age")["edited"]
    ask("reset", column="age")
    assert sizes(ask, "age") == before
    assert not ask("partition", column="age")["edited"]


def test_values_are_regrouped_and_reordered(ask):
    ask("regroup", column="contract", value="yearly", to=1)
    ask("reorder", column="contract", bucket=1, to=0)
    assert ask.labels("contract") == ["two-year, yearly", "monthly"]
    ask("regroup", column="contract", value="two-year", to=None)
    assert ask.labels("contract") == ["yearly", "monthly", "two-year"]


def test_an_ordinal_column_takes_the_order_of_its_buckets(ask):
    ask("reorder", column="contract", bucket=2, to=1)
    ask("retype", column="contract", kind="ordinal")
    assert dict(ask.handler.state.types) == {"contract": ("monthly", "yearly", "two-year")}
    assert ask("partition", column="contract")["kind"] == "ordinal"


def test_rows_stay_off_when_their_column_changes_type(ask):
    active = ask("toggle", column="support_calls", bucket=0)["active"]
    assert ask("retype", column="support_calls", kind="nominal")["active"] == active
    assert ask("partition", column="support_calls")["buckets"][0]["off"]


def test_words_cannot_become_numbers(ask):
    assert "region" in ask.refusal("retype", column="region", kind="numeric")


def test_flexis_cuts_are_those_of_discretize(ask, customers):
    ask("flexi", column="tenure", target="churned")
    [binned] = striate.discretize(customers, "churned", columns=["tenure"])
    assert sizes(ask, "tenure") == [one.size for one in binned.bins]


def test_groups_outlast_a_change_between_nominal_and_ordinal(ask):
    ask("regroup", column="region", value="West", to=0)
    grouped = sizes(ask, "region")
    for kind in ("ordinal", "nominal"):
        ask("retype", column="region", kind=kind)
        assert sizes(ask, "region") == grouped


def test_reset_brings_back_a_deleted_bucket(ask):
    before = sizes(ask, "age")
    ask("toggle", column="age", bucket=1)
    assert ask("partition", column="age")["edited"]
    assert ask("reset", column="age")["filters"] == []
    assert sizes(ask, "age") == before


def test_a_deleted_bucket_stays_marked_when_it_is_merged_or_split(ask):
    def marks():
        return [(one["deleted"], one["off"]) for one in ask("partition", column="age")["buckets"][:3]]

    deleted = sizes(ask, "age")[1]
    ask("toggle", column="age", bucket=1)
    ask("split", column="age", bucket=1)
    assert [is_off for _, is_off in marks()] == [False, True, True]
    ask("undo")
    ask("merge", column="age", bucket=1, to=0)
    assert marks() == [(deleted, False), (0, False), (0, False)]
    assert ask("toggle", column="age", bucket=0, off=False)["filters"] == []
