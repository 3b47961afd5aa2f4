"""A command that is out of date, or comes twice, is never applied to something else."""

import pytest


@pytest.fixture
def ask(open_table, customers):
    return open_table(customers, focus="age")


def origin(window, number, revision):
    return {"window": window, "number": number, "revision": revision}


def test_a_command_that_comes_twice_acts_once(ask):
    ask("step", move="clear")
    sent = origin("one", 0, ask("overview")["revision"])
    assert ask("step", move="best", origin=sent) == ask("step", move="best", origin=sent)
    assert len(ask.selected) == 1


def test_a_window_may_run_ahead_of_its_own_changes_but_not_of_anothers(ask):
    seen = ask("overview")["revision"]
    for number in range(2):
        ask("step", move="eliminate", origin=origin("one", number, seen))
    assert "Another window" in ask.refusal("undo", origin=origin("other", 0, seen))
    assert ask("undo", origin=origin("other", 1, ask("overview")["revision"]))["redo"]


def test_a_key_names_the_same_rows_after_other_buckets_have_changed(ask):
    first, _, third, *_ = ask("stripes")["stripes"]
    ask("merge", column="age", bucket=0, to=1)
    assert "no longer there" in ask.refusal("toggle", column=None, bucket=first["key"], off=True)
    for _ in range(2):
        shown = ask("toggle", column=None, bucket=third["key"], off=True)
        assert [entry["text"] for entry in shown["filters"]] == [third["text"]]


def test_a_subgroup_of_an_earlier_search_is_not_mistaken_for_a_new_one(ask):
    key = ask.search("churned")["subgroups"][0]["key"]
    ask.search("bill", depth=1)
    assert "no longer there" in ask.refusal("subgroup", subgroup=key, use="exclude")


def test_an_undo_does_not_meet_a_search_that_ended_unseen(ask):
    seen = ask("toggle", column=None, bucket=0)["revision"]
    ask.search("churned")
    assert "search ended" in ask.refusal("undo", origin=origin("one", 0, seen))
