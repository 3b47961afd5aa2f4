"""A comparison is the same on a cluster, in any partitions."""

import striate

COLUMNS = ["age", "region", "late"]


def test_two_tables_of_which_one_is_on_the_workers(frame, split, client):
    first, second = frame[frame.churn], frame[~frame.churn]
    options = {"target": "spend", "weights": "weight", "columns": COLUMNS, "top": 1, "depth": 1}
    expected = striate.compare(first, second, **options)
    assert len(expected.contributions) > 1
    assert striate.compare(split(first, 3), second, client=client, **options).to_dict() == expected.to_dict()


def test_one_table_without_a_target(frame, split, client):
    options = {"by": "plan = 'free'", "columns": COLUMNS, "top": 1, "depth": 1}
    expected = striate.compare(frame, **options)
    assert expected.columns
    assert striate.compare(split(frame, 4), client=client, **options).to_dict() == expected.to_dict()
