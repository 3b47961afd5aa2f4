"""Each kind of condition is edited, and its rows are counted again by pandas."""

import numpy as np
import pandas as pd
import pytest

ROWS = 4000


@pytest.fixture(scope="module")
def orders():
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "placed": pd.Timestamp("2024-01-01") + pd.to_timedelta(draw.integers(0, 24 * 400, ROWS), "h"),
            "labels": [";".join(draw.choice(["gift", "rush", "bulk", "new"], 2, False)) for _ in range(ROWS)],
            "shop": [f"s{number}" for number in draw.integers(0, 400, ROWS)],
            "items": draw.integers(1, 90, ROWS),
        }
    )
    return frame.assign(late=draw.random(ROWS) < np.where(frame["items"] <= 20, 0.7, 0.2))


class Editing:
    """The first subgroup, with no conditions to begin with."""

    def __init__(self, ask):
        self.ask = ask
        for condition in ask.search("late")["subgroups"][0]["conditions"]:
            self(condition["aspect"], "remove")

    def __call__(self, aspect, *edits):
        for edit in edits:
            self.ask("condition", subgroup=0, aspect=aspect, edit=edit)
        return self.ask("subgroups")["subgroups"][0]

    def editor(self, aspect, search=""):
        return self.ask("editor", subgroup=0, aspect=aspect, search=search)


@pytest.fixture
def edit(open_table, orders):
    return Editing(open_table(orders))


def test_all_that_a_search_sees_is_offered(edit):
    kinds = {offer["name"]: offer["kind"] for offer in edit.ask("aspects")}
    assert (kinds["weekday(placed)"], kinds["labels"], kinds["placed"]) == ("calendar", "tags", "date")


def test_parts_of_one_date_are_edited_apart_and_may_wrap_around(edit, orders):
    edit("weekday(placed)", "add", {"first": 6, "last": 7})
    shown = edit("hour(placed)", "add", {"first": 22, "last": 1})
    at = orders.placed.dt
    assert shown["size"] == ((at.day_of_week >= 5) & at.hour.isin([22, 23, 0, 1])).sum()
    assert edit.editor("weekday(placed)")["span"]["names"][5] == "Sat"
    assert edit("weekday(placed)", "remove")["text"] == "hour(placed) from 22:00 to 01:59"
    assert edit.ask.refusal("condition", subgroup=0, aspect="hour(placed)", edit={"first": 0, "last": 24})


def test_tags_are_asked_for_and_ruled_out(edit, orders):
    shown = edit("labels", {"tag": "gift", "wanted": True}, {"tag": "rush", "wanted": False})
    has = orders.labels.str.contains
    assert shown["size"] == (has("gift") & ~has("rush")).sum()
    wishes = {tag["label"]: tag["wanted"] for tag in edit.editor("labels")["tags"]}
    assert wishes == {"gift": True, "rush": False, "bulk": None, "new": None}
    assert edit("labels", {"tag": "gift", "wanted": None})["size"] == (~has("rush")).sum()


def test_a_long_list_reaches_values_that_have_no_code_of_their_own(edit, orders):
    sizes = orders.shop.value_counts()
    rarest = sizes.index[-1]
    shown = edit("shop", "add", {"value": rarest, "chosen": False})
    assert (shown["text"], shown["size"]) == (f"shop != {rarest}", ROWS - sizes[rarest])
    whole = edit.editor("shop")
    assert len(whole["values"]) + whole["more"] == whole["total"] == len(sizes)
    assert {"label": rarest, "size": sizes[rarest], "chosen": False} in whole["values"]
    assert {value["label"] for value in edit.editor("shop", "S39")["values"]} == {
        name for name in sizes.index if "s39" in name
    }
    assert edit("shop", {"value": rarest, "chosen": True})["text"] == "shop is not missing"


@pytest.mark.parametrize(("includes_high", "sign"), [(True, "<="), (False, "<")])
def test_a_range_has_the_sign_that_was_shown(edit, orders, includes_high, sign):
    shown = edit("items", {"low": "60", "high": "72", "includes_high": includes_high})
    assert shown["size"] == len(orders.query(f"60 <= items {sign} 72"))
    assert edit.editor("items")["range"] == {"low": "60", "high": "72", "includes_high": includes_high}
