"""A comparison is the same on a cluster, in any partitions."""

import pytest

import striate


def answer(found):
    return found.to_dict() | {"notes": None}


@pytest.mark.parametrize("asked", [{"target": "spend", "weights": "weight"}, {}])
def test_one_table_in_partitions(frame, split, client, asked):
    expected = striate.compare(frame, by="plan = 'free'", **asked)
    assert expected.columns
    assert answer(striate.compare(split(frame, 4), by="plan = 'free'", client=client, **asked)) == answer(
        expected
    )


def test_two_tables_of_which_one_or_both_are_on_the_workers(frame, split, client):
    first, second = frame[frame.churn], frame[~frame.churn]
    expected = answer(striate.compare(first, second, target="spend"))
    for other in (second, split(second, 2)):
        assert answer(striate.compare(split(first, 3), other, target="spend", client=client)) == expected
