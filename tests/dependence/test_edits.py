import json

import numpy as np
import pandas as pd
import pytest

import striate
from striate import StriateError
from striate.dependence.analysis import Analysis


@pytest.fixture
def frame(random):
    rows = 3000
    return pd.DataFrame(
        {
            "x": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "count": random.integers(0, 100, rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D"),
            "job": random.choice(["admin", "cook", "nurse", "O'Neil", None], rows),
            "grade": pd.Categorical(random.choice(list("abcd"), rows), list("dcba"), ordered=True),
            "town": [f"town {number}" for number in random.zipf(1.2, rows) % 900],
        }
    )


@pytest.fixture
def analysis(frame):
    return Analysis.of(striate.read_table(frame), buckets=4)


def texts(analysis, name):
    return [rule.text for rule in analysis.partition(name).rules]


def edit(column, op, **keys):
    return {"column": column, "op": op, **keys}


EDITS = [
    edit("x", "move", boundary=1, to=0.0123456),
    edit("x", "split", at=-1.987654),
    edit("x", "split", at=99),
    edit("x", "split", bucket=1),
    edit("x", "merge", buckets=[1, 2]),
    edit("x", "delete", bucket=4),
    edit("x", "set", cuts=[-1, 0.333, "1.5"]),
    edit("count", "move", boundary=0, to=3.5),
    edit("count", "split", at=-5),
    edit("day", "split", at="2024-02-17"),
    edit("job", "merge", buckets=[0, 2]),
    edit("job", "regroup", values=["O'Neil", "cook"]),
    edit("job", "regroup", values=["cook"], into=0),
    edit("job", "reorder", order=[3, 1, 0, 2]),
    edit("job", "delete", bucket=1),
    edit("grade", "regroup", values=["a"], into=0),
    edit("grade", "set", groups=[["d"], ["c", "b", "a"]]),
    edit("town", "regroup", values=["town 7"]),
    edit("town", "merge", buckets=[0, 3]),
]


@pytest.mark.parametrize("change", EDITS, ids=str)
def test_an_edit_counts_what_its_rules_select_and_can_be_saved(frame, analysis, change):
    name, edited = change["column"], analysis.edited([change])
    masks = np.array([rule.mask(frame) for rule in edited.partition(name).rules])
    assert (masks.sum(axis=0) == 1).all()
    assert edited.bucket_sizes(name, active=False) == masks.sum(axis=1).tolist()

    [saved] = json.loads(json.dumps(edited.edits))
    again = analysis.edited([saved])
    assert (texts(again, name), again.rows.count) == (texts(edited, name), edited.rows.count)

    reset = edited.edited([edit(name, "reset")])
    assert (reset.edits, reset.bucket_sizes(name)) == ([], analysis.bucket_sizes(name))


def test_a_typed_boundary_is_kept_exactly(analysis):
    assert analysis.edited([EDITS[0]]).partition("x").cuts[1] == 0.0123456
    assert texts(analysis.edited([EDITS[7]]), "count")[0] == "count <= 3"
    assert texts(analysis.edited([EDITS[9]]), "day")[0] == "day < 2024-02-17"


def test_many_typed_boundaries_fit_in_a_byte(frame, analysis):
    cuts = np.linspace(-2, 2, 60) + 1e-7
    edited = analysis.edited([edit("x", "split", at=cut) for cut in cuts])
    assert edited.bucket_sizes("x") == [rule.mask(frame).sum() for rule in edited.partition("x").rules]


def test_values_are_regrouped_and_reordered(analysis):
    edits = [edit("job", "regroup", values=["nurse"], into=1), edit("job", "reorder", order=[2, 1, 0])]
    assert texts(analysis.edited(edits), "job") == [
        "job = cook",
        "job in {admin, nurse}",
        "job = O'Neil",
        "job is missing",
    ]


def test_a_deleted_bucket_keeps_its_rows_out_through_later_edits(frame, analysis):
    deleted = analysis.edited([edit("job", "delete", bucket=2), edit("x", "delete", bucket=4)])
    later = deleted.edited([edit("job", "merge", buckets=[0, 1]), edit("x", "split", at=0.5)])
    assert deleted.rows.count == later.rows.count == ((frame.job != "cook") & frame.x.notna()).sum()
    assert later.edited([edit("job", "restore", bucket=1)]).rows.count == frame.x.notna().sum()


def test_the_verbs_repeat_an_edited_analysis(frame, tmp_path):
    edits = [EDITS[1], EDITS[10]]
    striate.select(frame, k=2, edits=edits).save(tmp_path / "selection.json")
    from_file = striate.stripes(frame, "x", edits=tmp_path / "selection.json")
    assert from_file.to_dict() == striate.stripes(frame, "x", edits=edits).to_dict()
    assert from_file.to_dict() != striate.stripes(frame, "x").to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edit("xx", "reset"), "Did you mean 'x'"),
        (edit("x", "splat", at=1), "Did you mean 'split'"),
        (edit("x", "split"), "takes 'at'"),
        (edit("x", "split", at="soon"), "Give a plain number"),
        (edit("x", "split", at=float("nan")), "Give a plain number"),
        (edit("count", "split", at=1e30), "a value like its own"),
        (edit("day", "split", at=3), "Give a date"),
        (edit("x", "move", boundary=0, to=50), "between its neighbours"),
        (edit("x", "move", boundary=7, to=0), "from 0 to 2"),
        (edit("x", "merge", buckets=[0, 2]), "neighbours"),
        (edit("x", "merge", buckets=[3, 4]), "Missing values"),
        (edit("x", "merge", buckets=1), "needs a list"),
        (edit("x", "regroup", values=[1]), "intervals"),
        (edit("x", "set", cuts=list(range(70))), "at most 64"),
        (edit("job", "move", boundary=0, to=1), "no boundaries"),
        (edit("job", "split", bucket=3), "would be empty"),
        (edit("job", "regroup", values=["nurs"]), "Did you mean 'nurse'"),
        (edit("job", "reorder", order=[0, 0, 1, 2]), "once"),
        ("split x", "not an edit"),
    ],
    ids=str,
)
def test_a_wrong_edit_is_explained(analysis, change, message):
    with pytest.raises(StriateError, match=message):
        analysis.edited([change])
