"""The workbench in a real Chromium, used with the mouse and the keyboard."""

import re
import time
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
from playwright.sync_api import expect

from striate.demos import LAB_TESTS
from striate.runtime.progress import report


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def settle(page):
    expect(page.locator(".app")).to_have_attribute("aria-busy", "false")


def drag(page, source, target=None, right=0):
    source.hover()
    box = (target or source).bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()


def download(page, label):
    button(page, "Export").click()
    with page.expect_download() as started:
        page.locator(".popover").get_by_role("button", name=label).click()
    return started.value.path()


def test_the_papers_story(explore, patients):
    page, workbench = explore(patients, focus="weight")
    frame = patients.to_pandas()
    tested = frame[frame.glucose != -999]
    selected_tests = page.get_by_role("list", name="Selected columns").get_by_role(
        "button", name=re.compile(f"^({'|'.join(LAB_TESTS)})$")
    )
    expect(selected_tests).to_have_count(1)
    expect(page.get_by_role("region", name="Suggestions")).to_contain_text("glucose = -999")

    # See the stripe: as tall as its share, and dark in just the other three tests.
    page.get_by_role("button", name="Focus on glucose").click()
    stripe, cells = page.get_by_role("switch", name="glucose = -999"), page.locator(".cells")
    expect(stripe).to_be_checked()
    share = stripe.bounding_box()["height"] / cells.bounding_box()["height"]
    assert abs(share - (1 - len(tested) / len(frame))) < 0.04
    reds = cells.locator("g > g").first.evaluate(
        """row => {
            const { x, y, width, height } = row.getBoundingClientRect();
            const at = column => row.getRootNode().elementFromPoint(x + (column + 0.5) * width / 12, y + height / 2);
            return Array.from({ length: 12 }, (_, column) => parseInt(at(column).getAttribute("fill").slice(4)));
        }"""
    )
    assert [red < 50 for red in reds] == [True] * 3 + [False] * 9
    cells.hover(position={"x": 10, "y": 30})
    expect(page.get_by_role("tooltip")).to_contain_text("= -999 in 100% of these rows, against 32% of all")

    # Switch it off, and see the selection change.
    cells.click(position={"x": 10, "y": 30})
    expect(stripe).not_to_be_checked()
    expect(selected_tests).to_have_count(4)
    expect(page.locator(".change")).to_contain_text("Now in")
    expect(page.get_by_role("checkbox", name="Select ferritin")).to_be_checked()

    # Edit a bucket by dragging, then by typing, and undo both.
    page.get_by_role("tab", name="Buckets").click()
    card = page.get_by_role("region", name="Buckets of weight")
    boundary = card.get_by_role("textbox", name="Boundary 2", exact=True)
    before = boundary.input_value()
    drag(page, button(card, "Move boundary 2"), right=30)
    expect(card).to_contain_text("edited")
    assert float(boundary.input_value()) > float(before)
    boundary.fill(typed := f"{float(before) + 0.123:.3f}")
    boundary.press("Enter")
    expect(card.get_by_role("button", name=f"weight < {typed}")).to_be_visible()
    for _ in range(2):
        button(page, "Undo editing buckets").click()
    expect(boundary).to_have_value(before)

    # A reload loses nothing. Then export.
    page.reload()
    expect(card).to_be_visible()
    expect(button(page, "Redo editing buckets")).to_be_enabled()
    expect(selected_tests).to_have_count(4)
    assert pd.read_csv(download(page, "CSV")).equals(tested[workbench.selected].reset_index(drop=True))
    assert "ferritin" in ElementTree.parse(download(page, "Drawing")).getroot().itertext()
    assert download(page, "Picture").read_bytes().startswith(b"\x89PNG")

    # Save, bring the rows back, and open what was saved.
    with page.expect_download() as saved:
        button(page, "Save").click()
    button(page, "Remove: glucose = -999").click()
    expect(selected_tests).to_have_count(1)
    with page.expect_file_chooser() as chooser:
        button(page, "Open").click()
    chooser.value.set_files(saved.value.path())
    expect(selected_tests).to_have_count(4)


def test_the_target_cannot_be_ticked_and_two_stripes_are_explained(explore, customers):
    page, _ = explore(customers, target="churned")
    expect(page.locator(".caption")).to_contain_text("Two stripes always look alike")
    page.get_by_role("switch", name="churned = no").click()
    expect(page.locator(".caption")).to_contain_text("only one stripe left")
    page.get_by_role("switch", name="churned = no").click()
    button(page, "Focus on contract").click()
    expect(button(page, "Focus on churned")).to_be_visible()
    expect(page.locator(".caption")).not_to_contain_text("Two stripes")
    expect(page.get_by_role("checkbox", name="Select tenure")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Select churned")).to_have_count(0)


def test_values_are_dragged_and_buckets_merged_and_deleted(explore, customers):
    page, _ = explore(customers, focus="region")
    page.get_by_role("tab", name="Buckets").click()
    card = page.get_by_role("region", name="Buckets of region")
    groups = card.locator(".under")
    drag(page, button(card, "Islands"), button(card, "region = North"))
    expect(groups).to_have_text(["Centre", "East", re.compile("IslandsNorth|NorthIslands"), "South", "West"])
    settle(page)
    drag(page, button(card, "region = West"), button(card, "region = Centre"))
    expect(groups.first).to_have_text("West")
    button(card, "region = East").click()
    button(card, "Merge left").click()
    expect(groups).to_have_count(4)
    settle(page)
    drag(page, button(card, "Islands"), card.locator(".new-bucket"))
    expect(groups.last).to_have_text("Islands")
    button(card, "region = South").click()
    button(card, "Delete").click()
    expect(page.locator(".filter")).to_have_text("Off region = South")


def test_subgroups_are_searched_edited_and_kept(explore, customers):
    page, workbench = explore(customers)
    page.get_by_role("tab", name="Subgroups").click()
    button(page, "Add a target").click()
    page.keyboard.type("churn\n")
    button(page, "Search").click()
    card = page.get_by_role("article").filter(has_text="tenure").first
    card.get_by_role("button", name="tenure").click()
    card.get_by_role("textbox", name="To").fill("20")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Undo my edits")
    [edited] = [rule for rule in workbench.analysis.subgroups if re.search("tenure <=? 20", rule.text)]
    size = f"{edited.mask(customers).sum():,}"
    expect(card.locator("dd b").first).to_have_text(size)
    page.keyboard.press("Escape")
    button(card, "Keep only these").click()
    expect(page.locator(".tally")).to_contain_text(f"{size} of 6,000 rows")
    button(card, "Show as a stripe").click()
    expect(page.get_by_role("switch", name="all other rows")).not_to_be_checked()


def test_a_search_outlives_a_reload_and_can_be_cancelled(explore, customers, monkeypatch):
    def endless(*_):
        while True:
            report("Trying rules", 1, 4)
            time.sleep(0.02)

    monkeypatch.setattr("striate.workbench.questions.searched", endless)
    page, _ = explore(customers, target="churned")
    page.get_by_role("switch", name="churned = no").wait_for()
    page.get_by_role("tab", name="Subgroups").click()
    page.reload()
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    button(page, "Cancel").click()
    expect(button(page, "Search")).to_be_enabled()


def test_the_keyboard_reaches_the_last_of_2000_columns(explore):
    random = np.random.default_rng(0)
    page, _ = explore(pa.table({f"c{index}": random.integers(0, 3, 90) for index in range(2000)}), focus="c0")
    page.get_by_label("Sort columns").select_option("table")
    names = page.locator(".heads").get_by_role("button")
    expect(names.first).to_have_attribute("aria-label", "Focus on c1")
    assert names.count() < 200
    page.locator(".cells").hover(position={"x": 10, "y": 10})
    for _ in range(30):
        page.mouse.wheel(0, 60)
    expect(page.locator(".legend")).to_contain_text("Columns 101 to")
    page.mouse.move(0, 0)
    for key in ("m", "ArrowDown", "End"):
        page.keyboard.press(key)
    expect(button(page.locator(".heads"), "Focus on c1999")).to_be_in_viewport()
    page.keyboard.press("Space")
    expect(page.locator(".filter")).to_have_text("Off c0 = 0")
    page.keyboard.press("Control+z")
    expect(page.locator(".filter")).to_have_count(0)


def test_an_event_is_asked_about_and_its_rule_gets_a_calendar_condition(explore, customers):
    page, workbench = explore(customers)
    page.get_by_role("tab", name="Subgroups").click()
    page.get_by_label("Question").select_option("event")
    for label, name in [("Time", "tenure"), ("Event", "churned")]:
        button(page, label).click()
        page.keyboard.type(f"{name}\n")
    button(page, "Search").click()
    card = page.get_by_role("article").first
    expect(card.get_by_role("img", name="share without the event by tenure")).to_be_visible()

    button(card, "Add a condition").click()
    card.get_by_role("button", name="weekday(last_visit)").click()
    card.get_by_label("From").select_option("Sat")
    expect(card.locator(".conditions")).to_contain_text("weekday(last_visit) in {Sat, Sun}")
    expect(card.locator("dd b").first).to_have_text(
        f"{workbench.analysis.subgroups[0].mask(customers).sum():,}"
    )
    button(page, "Segments").click()
    expect(page.get_by_role("row").last).to_contain_text("everyone else")

    button(page, "Export").click()
    page.get_by_label("SQL dialect").select_option("postgres")
    page.keyboard.press("Escape")
    assert "for postgres" in download(page, "SQL").read_text()
