from threading import Event

import numpy as np
import pytest

import striate
from striate.runtime.progress import report
from striate.workbench.answers import Progress
from striate.workbench.questions import SearchForm, StartSearch
from striate.workbench.tasks import Job, Tasks, in_page_words


@pytest.fixture
def ask(open_table, customers):
    client = open_table(customers, focus="contract")
    client.search("churned")
    return client


def test_a_search_finds_what_find_finds_in_the_active_rows(ask, customers):
    ask("toggle", column="contract", bucket=1)
    assert "made on other rows" in ask("subgroups")["summary"][-1]
    expected = striate.find(customers, "churned", drop_rows="contract = 'two-year'")
    shown = ask.search("churned")["subgroups"]
    assert [(one["text"], one["size"]) for one in shown] == [(one.text, one.size) for one in expected] != []


def test_the_figures_follow_edited_conditions(ask, customers):
    frame = customers.to_pandas()
    for condition in ask("subgroups")["subgroups"][0]["conditions"]:
        ask("condition", subgroup=0, aspect=condition["aspect"], edit="remove")
    ask("condition", subgroup=0, aspect="bill", edit={"low": "50.125", "high": "", "includes_high": False})
    ask("condition", subgroup=0, aspect="contract", edit={"value": "two-year", "chosen": False})
    rows = frame[(frame.bill >= 50.125) & frame.contract.isin(["monthly", "yearly"])]
    edited = ask("subgroups")["subgroups"][0]
    assert (edited["size"], edited["edited"]) == (len(rows), True)
    assert edited["shares"][0][0] == pytest.approx((rows.churned == "yes").mean())
    assert not any(figure["remark"].startswith("p ") for figure in edited["figures"])
    ask("condition", subgroup=0, aspect="bill", edit={"low": "1e6", "high": "", "includes_high": False})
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
    assert ask.search("contract", positive="yearly")["targets"][0]["labels"] == ["yearly", "others"]


def test_a_failed_search_says_why_and_keeps_the_last_result(ask):
    before = ask("subgroups")
    assert ask.search("last_visit") == before
    assert "dates" in ask("overview")["search"]["failure"]
    assert ask("toggle", column="contract", bucket=1)["search"] is None


def test_a_cancelled_search_stops_at_its_next_report():
    tasks, reached = Tasks(1), []
    started, go_on, ended = Event(), Event(), Event()

    def work():
        report("Searching", 1, 4)
        started.set()
        go_on.wait()
        report("Searching", 2, 4)
        reached.append("the end")

    job = Job("search", None)
    job.start(tasks, work, ended.set)
    assert started.wait(60)
    assert tasks.progress == [Progress(task="search", stage="Searching", done=1, total=4)]
    tasks.cancel(["search"])
    go_on.set()
    assert ended.wait(60)
    assert (reached, job.is_running, job.failure) == ([], False, None)


def is_tested(subgroup):
    return any(figure["remark"].startswith("p ") for figure in subgroup["figures"])


def test_an_analysis_opened_on_other_rows_shows_no_old_test(ask, open_table, customers):
    saved = ask.export("analysis").decode()
    for table, expected in [(customers, True), (striate.demo_table(len(customers), seed=1), False)]:
        again = open_table(table)
        again("open", text=saved)
        assert {is_tested(one) for one in again("subgroups")["subgroups"]} == {expected}


def test_rows_without_a_target_count_as_in_the_rule(open_table, customers):
    frame = customers.to_pandas()
    ask = open_table(frame.assign(churned=frame.churned.where(frame.index % 4 > 0)))
    first = ask.search("churned")["subgroups"][0]
    assert f"{ask.handler.state.found.result[0].size:,} with a target" in first["figures"][0]["remark"]
    assert ask("subgroup", subgroup=0, use="keep")["active"] == first["size"]


def test_the_search_that_a_start_makes_is_no_undo_step(open_table, customers):
    ask = open_table(customers)
    ask("toggle", column="contract", bucket=1)
    ask.handler.begin([StartSearch(ask="search", form=SearchForm(targets=["churned"]))])
    ask.wait_for("search")
    assert ask("undo")["undo"] is None
    assert ask("subgroups")["subgroups"]


def test_messages_use_the_pages_words():
    message = "No rule reaches `min_size`. Lower `min_size`. Or raise `width` (--width)."
    assert in_page_words(message) == "No rule reaches “Size”. Lower “Size”."


@pytest.mark.parametrize(
    ("target", "question"),
    [
        ("bill", {"per": "age"}),
        ("tenure", {"event": "churned"}),
        ("churned", {"slope": "bill"}),
        ("churned", {"prediction": "risk"}),
        ("churned", {"prediction": "risk", "loss": "auc"}),
    ],
    ids=str,
)
def test_each_question_shows_finds_figures_and_recounts_an_edited_rule(
    open_table, customers, target, question
):
    table = customers.append_column("risk", [np.random.default_rng(0).uniform(0.05, 0.25, len(customers))])
    ask = open_table(table)
    shown, expected = ask.search(target, **question), striate.find(table, target, **question)
    words = expected.target_info.presentation
    assert [(one["text"], one["line"]["interval"]) for one in shown["subgroups"]] == [
        (one.text, words.span(one.estimate)) for one in expected
    ]
    assert (shown["curves"] is None) == ("per" in question)
    if expected.subgroups:
        assert all(map(is_tested, shown["subgroups"]))
        ask("condition", subgroup=0, aspect="region", edit={"value": "West", "chosen": False})
        edited, rule = ask("subgroups"), ask.handler.state.subgroups[0]
        [checked] = striate.check(table, rule, target=target, **question)
        assert edited["subgroups"][0]["line"]["value"] == words.level(checked.estimate.value)
        assert sum(segment["size"] for segment in edited["segments"]) == expected.rows
        assert edited["segments"][-1]["text"] == "everyone else"


def test_the_unit_that_was_taken_is_shown_and_can_be_changed(open_table, customers):
    frame = customers.to_pandas()[:600].assign(customer=[f"c{number}" for number in range(600)])
    ask = open_table(frame.loc[frame.index.repeat(4)].reset_index(drop=True))
    assert ask.search("churned")["unit"] == "customer"
    ask("goal", target="churned", method=None)
    for unit in (False, "customer"):
        ask("unit", unit=unit)
        assert ask.search("churned")["unit"] == ask("selection")["unit"] == (unit or None)
    assert "no column" in ask.refusal("unit", unit="nobody")


def test_columns_can_be_left_out_of_a_search(ask):
    assert "tenure" in str(ask("subgroups")["subgroups"])
    shown = ask.search("churned", drop_columns=["tenure"])
    assert "tenure" not in str(shown["subgroups"])
    assert shown["search"]["drop_columns"] == ["tenure"]
