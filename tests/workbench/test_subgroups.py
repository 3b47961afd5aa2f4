from threading import Event

import pytest

import striate
from striate.runtime.progress import report
from striate.workbench.answers import Progress
from striate.workbench.tasks import Searching, Tasks


@pytest.fixture
def ask(open_table, customers):
    client = open_table(customers, focus="contract")
    client.search("churned")
    return client


def test_a_search_finds_what_find_finds_in_the_active_rows(ask, customers):
    ask("toggle", column="contract", bucket=1)
    assert "Other rows were active" in ask("subgroups")["summary"][1]
    expected = striate.find(customers, "churned", drop_rows="contract = 'two-year'")
    shown = ask.search("churned")["subgroups"]
    assert [(one["text"], one["size"]) for one in shown] == [(one.text, one.size) for one in expected] != []


def test_the_figures_follow_edited_conditions(ask, customers):
    frame = customers.to_pandas()
    for condition in ask("subgroups")["subgroups"][0]["conditions"]:
        ask("condition", subgroup=0, column=condition["column"], edit="remove")
    ask("condition", subgroup=0, column="bill", edit={"low": "50.125", "high": ""})
    ask("condition", subgroup=0, column="contract", edit={"codes": [0, 2]})
    rows = frame[(frame.bill >= 50.125) & frame.contract.isin(["monthly", "yearly"])]
    edited = ask("subgroups")["subgroups"][0]
    assert (edited["size"], edited["edited"]) == (len(rows), True)
    assert edited["shares"][0][0] == pytest.approx((rows.churned == "yes").mean())
    assert not any(figure["remark"].startswith("p ") for figure in edited["figures"])
    ask("condition", subgroup=0, column="bill", edit={"low": "1e6", "high": ""})
    assert ask("subgroups")["subgroups"][0]["size"] == 0
    ask("restore", subgroup=0)
    assert not ask("subgroups")["subgroups"][0]["edited"]


def test_a_subgroup_is_shown_kept_or_excluded(ask, customers):
    size = ask("subgroups")["subgroups"][0]["size"]
    assert ask("subgroup", subgroup=0, use="show")["focus"] is None
    assert [stripe["size"] for stripe in ask("stripes")["stripes"]] == [size, len(customers) - size]
    assert ask("subgroup", subgroup=0, use="keep")["active"] == size
    assert [stripe["off"] for stripe in ask("stripes")["stripes"]] == [False, True]
    ask("undo")
    assert ask("subgroup", subgroup=0, use="exclude")["active"] == len(customers) - size
    assert ask("subgroups")["subgroups"][0]["size"] == 0


@pytest.mark.parametrize("targets", [["bill"], ["region"], ["bill", "age"], ["churned", "contract"]])
def test_each_kind_of_target_has_a_distribution(ask, targets):
    found = ask.search(*targets)
    assert [target["name"] for target in found["targets"]] == targets
    for target in found["targets"]:
        assert len(target["labels"]) == len(target["shares"])
        assert sum(target["shares"]) == pytest.approx(1)


def test_a_class_of_interest_can_be_chosen(ask):
    assert ask.search("contract", positive=2)["targets"][0]["labels"] == ["yearly", "others"]


def test_a_failed_search_says_why_and_keeps_the_last_result(ask):
    before = ask("subgroups")
    assert ask.search("last_visit") == before
    assert "dates" in ask("overview")["failure"]


def test_a_cancelled_search_stops_at_its_next_report():
    tasks, delivered, reached = Tasks(1), [], []
    started, go_on, ended = Event(), Event(), Event()

    def work():
        try:
            report("Searching", 1, 4)
            started.set()
            go_on.wait()
            report("Searching", 2, 4)
            reached.append("the end")
        finally:
            ended.set()

    searching = Searching(tasks, work, delivered.append)
    assert started.wait(60)
    assert tasks.progress == [Progress(task="search", stage="Searching", done=1, total=4)]
    searching.cancel()
    go_on.set()
    assert ended.wait(60)
    assert (reached, delivered, searching.is_running, searching.failure) == ([], [], False, None)
