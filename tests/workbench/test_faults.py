"""What the page shows stays true: with late replies, double clicks, two windows and a cut connection."""

import re
import time
from threading import Event

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from striate.runtime.progress import report
from striate.workbench.views import VIEWS


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def settle(page):
    expect(page.locator(".app")).to_have_attribute("aria-busy", "false")


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_edits_of_a_rule_are_kept_while_replies_are_late(late, explore, customers):
    page, workbench = explore(customers, target="churned")
    tab(page, "Subgroups")
    card = page.get_by_role("article").filter(has_text="tenure").first
    rank = int(card.locator(".rank").inner_text()) - 1
    card.get_by_role("button", name="tenure").click()
    sign = card.get_by_label("Sign").input_value().replace("≤", "<=")
    card.get_by_role("textbox", name="From").fill("60")
    page.keyboard.press("Tab")
    page.keyboard.type("72\n")
    expect(card.locator(".conditions")).to_contain_text(f"60 <= tenure {sign} 72")

    # A refused value goes back, although its field has the keyboard.
    card.get_by_role("textbox", name="To").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("lower end is above")
    expect(card.get_by_role("textbox", name="To")).to_have_value("72")

    button(card, "Add a condition").click()
    page.keyboard.type("region")
    card.locator(".item").first.click()
    for region in ("North", "South", "West"):
        card.get_by_role("checkbox", name=region).uncheck()
    settle(page)
    expect(card.get_by_role("checkbox", checked=True)).to_have_count(3)
    assert workbench.handler.state.subgroups[rank].conditions[-1].values == ("Centre", "East", "Islands")


def test_quick_keys_add_up_while_replies_are_late(late, explore, customers):
    page, workbench = explore(customers[:3000].select(["age", "region"]), focus="age")
    tab(page, "Buckets")
    boundary = page.get_by_role("textbox", name="Boundary 2", exact=True)
    before = int(boundary.input_value())
    button(page, "Move boundary 2").focus()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    button(page, "Centre").focus()
    for _ in range(2):
        page.keyboard.press("Shift+ArrowRight")
    settle(page)
    expect(boundary).to_have_value(str(before + 3))
    expect(button(page, "Centre")).to_be_focused()
    ages, regions = workbench.handler.state.edits
    assert ages["cuts"][1] == before + 3
    assert regions["groups"][:2] == [["East"], ["Centre", "Islands"]]


def test_a_double_click_acts_once_and_old_suggestions_are_withdrawn(explore, patients):
    page, workbench = explore(patients, focus="weight")
    button(page, "Switch off").dblclick(delay=60)
    expect(page.locator(".filter")).to_have_count(1)
    expect(button(page, "Switch off")).to_have_count(0)
    tab(page, "Buckets")
    bars = page.get_by_role("region", name="Buckets of weight").locator(".bar")
    expect(bars).to_have_count(12)
    bars.nth(3).click()
    button(page, "Merge left").dblclick(delay=60)
    settle(page)
    bars.nth(3).click()
    button(page, "Delete").dblclick(delay=60)
    settle(page)
    expect(bars).to_have_count(11)
    assert len(workbench.excluded) == 2


def test_a_second_window_follows_and_never_hits_other_rows(explore, customers):
    page, workbench = explore(customers, focus="age")
    other = page.context.new_page()
    other.goto(workbench.url)
    expect(other.get_by_role("switch")).to_have_count(12)

    # The other window hears no news until it has clicked.
    held = []
    other.route(
        "**/api",
        lambda route: held.append(route) if "progress" in route.request.post_data else route.fallback(),
    )
    while not held:
        other.evaluate("new Promise(setTimeout)")
    tab(page, "Buckets")
    page.locator(".bar").nth(1).click()
    button(page, "Merge left").click()
    expect(page.get_by_role("region", name="Buckets of age")).to_contain_text("edited")
    other.get_by_role("switch").nth(1).click()
    expect(other.get_by_role("alert")).to_contain_text("Another window")
    assert workbench.excluded == []

    other.unroute("**/api")
    expect(other.get_by_role("switch")).to_have_count(11)
    clicked = other.get_by_role("switch").nth(1)
    clicked.click()
    expect(page.locator(".filter")).to_have_text(f"Off {clicked.get_attribute('aria-label')}")


def test_a_cut_connection_is_said_only_while_it_lasts(page, customers, open_server):
    page.goto(open_server(customers, focus="contract").url)
    stripe = page.get_by_role("switch").first
    expect(stripe).to_be_checked()
    page.context.set_offline(True)
    stripe.click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(stripe).to_be_checked()
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)
    stripe.click()
    expect(page.locator(".change")).to_be_visible()


def test_a_slow_selection_has_progress_and_can_be_cancelled_and_resumed(explore, patients, monkeypatch):
    may_end, has_stopped, selection = Event(), Event(), VIEWS["selection"]

    def slow(context):
        try:
            while not may_end.is_set():
                report("Eliminating", 1, 4)
                time.sleep(0.02)
        finally:
            has_stopped.set()
        return selection(context)

    monkeypatch.setitem(VIEWS, "selection", slow)
    page, _ = explore(patients)
    panel = page.get_by_role("region", name="Selection")
    expect(panel.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    button(panel, "Cancel").click()
    expect(panel).to_contain_text("Stopped")
    assert has_stopped.wait(60)
    may_end.set()
    button(panel, "Go on").click()
    expect(panel).to_contain_text("coverage with")


def test_a_failure_goes_with_its_cause(explore, customers):
    page, _ = explore(customers, target="last_visit")
    tab(page, "Subgroups")
    expect(page.get_by_role("alert")).to_contain_text("dates")
    button(page, "Remove target last_visit").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    settle(page)
    page.reload()
    expect(page.get_by_role("heading", name="Which rows behave differently?")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_no_view_is_a_dead_end(explore):
    draw = np.random.default_rng(0)
    names = ["AAGE", "AGE", *(f"c{index}" for index in range(90))]
    page, workbench = explore(pd.DataFrame(draw.integers(0, 3, (200, 92)), columns=names), focus="c0")
    button(page, "Focus column").click()
    page.keyboard.type("age\n")
    expect(page.locator(".corner b")).to_have_text("AGE")

    page.get_by_role("searchbox").fill("c77")
    button(page.locator(".heads"), "Focus on c77").click()
    expect(button(page.locator(".heads"), "Focus on c77")).to_have_count(0)
    settle(page)
    was_selected = "c77" in workbench.selected
    page.get_by_role("checkbox", name="Select c77").click()
    settle(page)
    assert ("c77" in workbench.selected) != was_selected

    page.locator(".heat-scroll").evaluate("element => element.scrollLeft = 500")
    expect(page.locator(".legend")).not_to_contain_text("Columns 1 to")
    page.get_by_label("Sort columns").select_option("name")
    expect(page.locator(".legend")).to_contain_text("Columns 1 to")

    # Keys do nothing behind the help, and go on working when their control is gone.
    button(page, "Help and keys").click()
    page.keyboard.press("2")
    page.keyboard.press("Escape")
    expect(page.locator(".heat")).to_be_visible()
    expect(button(page, "Help and keys")).to_be_focused()
    page.keyboard.press("2")
    page.locator(".cards").evaluate("element => element.scrollTop = 9000")
    card = page.get_by_role("region", name="Buckets of c38")
    expect(card).to_be_in_viewport()
    button(page, "Dark colours").click()
    expect(page.locator(".app")).to_have_class(re.compile("dark"))
    expect(card).to_be_in_viewport()


def test_a_small_stripe_that_differs_is_not_called_the_same(explore):
    country = ["India"] * 100 + ["other"] * 20_000 + ["third"] * 10_000
    rich = np.concatenate([np.arange(100) < 41, np.arange(30_000) % 100 < 24])
    page, _ = explore(pd.DataFrame({"country": country, "rich": rich}), focus="country")
    page.locator(".cells").hover(position={"x": 10, "y": 5})
    expect(page.get_by_role("tooltip")).to_contain_text(
        "rich = true in 41% of these rows, against 24% of all"
    )
