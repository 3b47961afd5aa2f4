"""Partitions that differ from each other, with a cluster and without."""

import numpy as np
import pandas as pd
import pytest

import striate
from striate import StriateError


@pytest.fixture(params=["on workers", "on this machine"])
def read(request, client, from_pieces):
    given = client if request.param == "on workers" else None
    return lambda *pieces: striate.read_table(
        from_pieces([pd.DataFrame({"x": x}) for x in pieces]), client=given
    )


def ordered(values, order):
    return pd.Categorical(values, order, ordered=True)


def objects(*values):
    return pd.Series(values, dtype=object)


@pytest.mark.parametrize(
    ("pieces", "whole"),
    [
        ([[1, 2], [0.5, np.nan]], [1, 2, 0.5, np.nan]),
        ([np.int8([1, 2]), [2**40]], [1, 2, 2**40]),
        ([[np.nan, np.nan], ["a", "b", "a"]], [None, None, "a", "b", "a"]),
        ([np.zeros(0), ["a", "b", "a"]], ["a", "b", "a"]),
        ([objects(None), [True, False]], [None, True, False]),
        ([pd.Categorical(["b", "b"]), pd.Categorical(["c", "a"])], ["b", "b", "c", "a"]),
        ([pd.Categorical(["b", "b"]), ["c", "a"]], ["b", "b", "c", "a"]),
        (
            [[np.nan], ordered(["S", "L"], [*"SML"]), ordered(["M"], [*"SML"])],
            ordered([None, *"SLM"], [*"SML"]),
        ),
        ([[*"0123456"], [" ", "7", "8", "9", "10.5"]], [*"0123456 789", "10.5"]),
        ([[*map(str, range(12))] * 2, ["many"]], [*map(str, range(12))] * 2 + ["many"]),
    ],
)
def test_a_column_is_typed_from_all_partitions(read, pieces, whole):
    table, expected = read(*pieces), striate.read_table(pd.DataFrame({"x": whole}))
    assert table.notes == expected.notes
    assert table.columns[0].type == expected.columns[0].type
    assert striate.stripes(table, focus="x").to_dict() == striate.stripes(expected, focus="x").to_dict()


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        ([[1, 2], np.zeros(0), ["a"]], "'x' is int64 in partition 0, but .*string in partition 2"),
        ([ordered(["S"], [*"SL"]), ordered(["S"], [*"LS"])], "other ordered categories in partition 1"),
        ([[2**60 + 1], [0.5]], "'x' is int64 in one partition and double in others"),
        ([np.zeros(0), np.zeros(0)], "no rows"),
    ],
)
def test_partitions_that_do_not_agree_are_refused(read, pieces, message):
    with pytest.raises(StriateError, match=message):
        read(*pieces)


def test_a_partition_with_other_columns_is_refused(from_pieces, client):
    pieces = [pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"y": [1]})]
    with pytest.raises(StriateError, match=r"Partition 1 .* 'x', 'y'"):
        striate.read_table(from_pieces(pieces), client=client)


def test_a_dask_frame_needs_no_cluster(frame, split):
    options = {"target": "spend", "top": 2}
    assert striate.find(split(frame, 17), **options).to_dict() == striate.find(frame, **options).to_dict()


def test_a_mask_of_a_dask_frame_is_lazy(frame, split):
    rule = striate.Rule.from_conditions(
        [{"column": "age", "at_least": 60}, {"column": "region", "in": ["west"]}]
    )
    lazy = split(frame, 3)
    chosen = lazy[rule.mask(lazy)].compute(scheduler="sync")
    assert chosen.index.tolist() == frame.query("age >= 60 and region == 'west'").index.tolist()
