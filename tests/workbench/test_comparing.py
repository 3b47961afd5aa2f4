import duckdb
import pytest
from playwright.sync_api import expect

import striate

ASKED = {"by": "month", "groups": ["May", "June"], "target": "value"}


@pytest.fixture(scope="module")
def orders():
    return striate.orders_table()


def compared(ask, scope=None, **form):
    ask("compare", form=form, scope=scope)
    ask.wait_for("compare")
    assert ask("overview")["compare"] is None
    return ask("comparison")


@pytest.fixture
def ask(open_table, orders):
    client = open_table(orders, focus="month")
    compared(client, **ASKED)
    return client


def test_it_shows_what_compare_finds_and_the_waterfall_joins_up(ask, orders):
    shown, expected = ask("comparison"), striate.compare(orders, **ASKED)
    assert " ".join(shown["summary"]) == expected.summary
    *steps, whole = (step["ends"] for step in shown["waterfall"]["steps"])
    assert [step[0] for step in steps] == [whole[0], *(step[2] for step in steps[:-1])]
    scale = (whole[2] - whole[0]) / expected.overall.value
    assert [step[1] - step[0] for step in steps] == pytest.approx(
        [scale * own.mix for own in expected.contributions], abs=2e-4
    )
    assert steps[-1][2] == whole[2]


def test_looking_inside_a_segment_compares_just_its_rows_and_leads_back(ask):
    top, result = ask("comparison"), ask.handler.state.compared.result
    for step, segment in list(zip(top["waterfall"]["steps"], result.contributions, strict=False))[-2:]:
        inside = compared(ask, step["scope"], **ASKED)
        assert ask.handler.state.compared.result.rows == segment.size
        assert [scope["text"] for scope in inside["path"]] == ["All active rows", step["cells"][0]]
        assert compared(ask, inside["path"][0]["key"], **ASKED) == top


def test_it_says_when_it_was_made_on_other_rows(ask, open_table, orders):
    saved = ask.export("analysis").decode()
    for table, is_current in [(orders, True), (orders[1:], False)]:
        again = open_table(table)
        again("open", text=saved)
        assert again("comparison")["is_current"] == is_current
    ask("toggle", column="value", bucket=0)
    assert not ask("comparison")["is_current"]


def test_a_cut_makes_two_groups_of_a_number_and_the_exports_repeat_it(open_table, customers):
    ask = open_table(customers)
    shown = compared(ask, by="age", cut="40", target="churned", drop_columns=["tenure"])
    young = (customers["age"].to_numpy() < 40).sum()
    assert shown["sizes"].startswith(f"{young:,} rows in age < 40 and")
    assert shown["form"]["cut"] == "40"
    made = {"given": customers}
    exec(ask.export("python").decode().replace("data = ...", "data = given"), made)
    assert made["compared"].summary == " ".join(shown["summary"])


def test_its_segments_are_exported_as_sql(ask, orders):
    query = duckdb.extract_statements(ask.export("sql").decode())[-1].query
    named = duckdb.from_arrow(orders).query("data", query).df()
    sizes = named[named.month.isin(ASKED["groups"])].segment.value_counts().to_dict()
    assert sizes == {own.text: own.size for own in ask.handler.state.compared.result.contributions}


def test_the_page_cannot_send_sql_as_the_groups(ask):
    assert "no column" in ask.refusal("compare", form={"by": "value > 10"})


def test_a_comparison_is_asked_and_looked_into_in_the_browser(explore, orders):
    page, workbench = explore(orders, target="value")
    page.get_by_role("tab", name="Subgroups").click()
    expect(page.get_by_role("button", name="Remove target value")).to_be_visible()
    page.get_by_label("Question").select_option("compare")
    page.get_by_role("button", name="Groups in").click()
    page.keyboard.type("month\n")
    page.get_by_label("First group").select_option("May")
    page.get_by_label("Second group").select_option("June")
    page.get_by_role("button", name="Compare", exact=True).click()
    segment = page.locator(".waterfall").get_by_role("button").first
    text, size = segment.inner_text(), workbench.analysis.comparison.contributions[0].size
    segment.click()
    expect(page.get_by_role("navigation", name="Rows compared")).to_contain_text(text)
    assert workbench.analysis.comparison.rows == size
    page.keyboard.press("Control+z")
    expect(segment).to_have_text(text)
