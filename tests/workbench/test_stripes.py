from copy import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import striate
from striate.demos import LAB_TESTS


def test_the_heat_map_is_the_librarys(open_table, patients):
    shown = open_table(patients, focus="glucose")("stripes")
    expected = striate.stripes(patients, "glucose")
    assert [stripe["size"] for stripe in shown["stripes"]] == [stripe.size for stripe in expected.buckets]
    assert shown["stripes"][0]["text"] == "glucose = -999"
    assert len(shown["columns"]) == patients.num_columns - 1
    for column in shown["columns"]:
        assert column["chi2"] == pytest.approx(expected[column["name"]].chi2, abs=0.051)
        assert column["effects"] == pytest.approx(expected[column["name"]].effect, abs=0.001)


def test_a_cell_counts_the_rows_of_both_buckets(open_table, patients):
    ask = open_table(patients, focus="clinic")
    frame = patients.to_pandas()
    untested = frame[frame.glucose == -999].clinic.value_counts()
    assert [line[0] for line in ask("cells", column="glucose")] == [untested[c] for c in ask.labels("clinic")]


def test_a_stripe_stays_off_under_another_focus_and_comes_back(open_table, patients):
    ask = open_table(patients, focus="glucose")
    tested = int((patients["glucose"].to_numpy() != -999).sum())
    ask("toggle", column=None, bucket=0)
    assert ask("focus", column="ferritin")["active"] == tested
    first = ask("stripes")["stripes"][0]
    assert (first["size"], first["total"], first["off"]) == (0, len(patients) - tested, True)
    assert ask("toggle", column=None, bucket=0)["filters"] == []


def test_a_stripe_that_a_wider_rule_has_emptied_says_so(open_table, patients):
    ask = open_table(patients, focus="weight")
    ask("toggle", column=None, bucket=3)
    ask("split", column="weight", bucket=3)
    assert "wider rule" in ask.refusal("toggle", column=None, bucket=3)


def test_the_last_rows_cannot_be_switched_off(open_table, patients):
    ask = open_table(patients, focus="clinic")
    for bucket in range(3):
        ask("toggle", column=None, bucket=bucket)
    assert "every row" in ask.refusal("toggle", column=None, bucket=3)


def test_a_suggestion_previews_exactly_what_taking_it_does(open_table, patients):
    ask = open_table(patients)
    first = ask("suggestions")[0]
    assert len(set(ask.selected) & set(LAB_TESTS)) == 1
    assert ask("suggestion", key=first["key"], use="exclude")["active"] == len(patients) - first["size"]
    assert set(LAB_TESTS) <= set(ask.selected)
    assert ask("selection")["change"] == {"enter": first["enter"], "leave": first["leave"]}
    assert ask("suggestions") == []


def test_undo_and_redo_walk_the_changes_but_not_the_focus(open_table, patients):
    ask = open_table(patients, focus="glucose")
    states = [ask.handler.state]
    for command, fields in [
        ("toggle", {"column": None, "bucket": 0}),
        ("split", {"column": "waist", "bucket": 2}),
    ]:
        ask(command, **fields)
        states.append(ask.handler.state)
    ask("focus", column="waist")
    ask("undo")
    states = [replace(state, focus="waist") for state in states]
    assert ask.handler.state == states[1]
    assert ask("undo")["undo"] is None
    assert ask.handler.state == states[0]
    ask("redo")
    assert ask.handler.state == states[1]
    assert ask("step", move="best")["redo"] is None


def test_sizes_count_rows_when_rows_have_weights(open_table, patients):
    weighted = patients.append_column("w", pa.array(np.arange(len(patients)) % 5 + 1.0))
    ask = open_table(weighted, weights="w")
    for bucket in ask("partition", column="clinic")["buckets"]:
        [[rows]] = duckdb.sql(
            "SELECT count(*) FROM weighted WHERE clinic = ?", params=[bucket["label"]]
        ).fetchall()
        assert bucket["size"] == bucket["parts"][0]["size"] == rows


@pytest.mark.parametrize(
    "message",
    [
        None,
        [],
        {"ask": "sql", "query": "SELECT 1"},
        {"ask": "focus"},
        {"ask": "focus", "column": "no such column"},
        {"ask": "toggle", "column": None, "bucket": 0, "off": True},
        {"ask": "toggle", "column": None, "bucket": "no such key", "off": True},
        {"ask": "export", "what": "csv", "path": "elsewhere.csv"},
        {"ask": "search", "form": {"targets": ["clinic"], "where": "1 = 1"}},
        {"ask": "search", "form": {"targets": ["clinic"], "depth": 999}},
        {"ask": "step", "move": "pin"},
        {"ask": "goal", "target": None, "method": "jmi"},
        {"ask": "subgroup", "subgroup": "no such key", "use": "keep"},
    ],
)
def test_only_well_formed_requests_are_taken(open_table, patients, message):
    handler = open_table(patients, focus="clinic").handler
    before, reply = handler.state, handler.handle(message)
    assert list(reply) == ["error"]
    assert "Striate failed" not in reply["error"]
    assert handler.state is before
