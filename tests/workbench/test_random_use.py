"""Any sequence of clicks ends in an answer or in a refusal that names its cause, and can be saved."""

import io
import os
import random
from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import striate

ROWS = 700


def mixed_table():
    draw = np.random.default_rng(0)
    group = draw.integers(0, 3, ROWS)

    def gappy(values):
        return pa.array(values, mask=draw.random(ROWS) < 0.15)

    return pa.table(
        {
            "number": gappy(group + draw.normal(size=ROWS)),
            "wild": draw.choice([-np.inf, -0.5, 0, 1e300, np.inf, np.nan], ROWS),
            "code": gappy(group * 10 + draw.integers(0, 2, ROWS)),
            "flag": gappy(group + draw.random(ROWS) > 1.5),
            "word": pa.array(np.array(["a", "b c", ""])[group]).dictionary_encode(),
            "digits": gappy(draw.integers(0, 8, ROWS).astype(str)),
            "many": [f"v{min(row % 400, 300)}" for row in range(ROWS)],
            "once": gappy(np.ones(ROWS)),
            "day": [date(2024, 1, 1) + timedelta(days=int(days)) for days in group],
            "moment": [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=row) for row in range(ROWS)],
            "constant": [1] * ROWS,
        }
    )


def any_command(draw, names):
    column, other, index, to = draw.choice(names), draw.choice(names), draw.randrange(4), draw.randrange(4)
    text = draw.choice(["", "0.25", "1", "10.5", "2024-01-02", "2024-01-03 12:30"])
    value = draw.choice(["a", "b c", "true", "10", "3", "v1", "v299"])
    edit = draw.choice(
        [
            "add",
            "missing",
            "remove",
            {"low": text, "high": "", "includes_high": False},
            {"value": value, "chosen": index > 1},
            {"first": 1 + index, "last": to},
        ]
    )
    return draw.choice(
        [
            ("focus", {"column": column}),
            ("toggle", {"column": draw.choice([column, None]), "bucket": index}),
            ("boundary", {"column": column, "bucket": index, "value": text}),
            ("split", {"column": column, "bucket": index}),
            (draw.choice(["merge", "reorder"]), {"column": column, "bucket": index, "to": to}),
            ("regroup", {"column": column, "value": value, "to": draw.choice([to, None])}),
            ("retype", {"column": column, "kind": draw.choice(["numeric", "nominal", "ordinal"])}),
            ("flexi", {"column": column, "target": other}),
            ("reset", {"column": column}),
            ("step", {"move": draw.choice(["best", "eliminate", "run", "clear", "all"])}),
            ("step", {"move": draw.choice(["add", "remove", "pin", "ban", "release"]), "column": column}),
            ("goal", {"target": draw.choice([column, None]), "method": None}),
            ("subgroup", {"subgroup": 0, "use": draw.choice(["show", "keep", "exclude"])}),
            ("condition", {"subgroup": 0, "aspect": draw.choice([column, "hour(moment)"]), "edit": edit}),
            (draw.choice(["undo", "redo"]), {}),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_nothing_breaks(open_table, seed):
    draw, table = random.Random(seed), mixed_table()
    ask = open_table(table)
    names = [column["name"] for column in ask("overview")["columns"]]
    ask.search(["number", "flag", "word", "code"][seed % 4])
    for _ in range(40):
        command, fields = any_command(draw, names)
        assert "Striate failed" not in ask.reply(command, **fields).get("error", ""), (command, fields)
        for view in ("stripes", "likeness", "selection", "subgroups"):
            assert "Striate failed" not in ask.reply(view).get("error", ""), (command, fields, view)
        buckets = ask("partition", column=fields.get("column") or names[0])["buckets"]
        assert sum(bucket["size"] for bucket in buckets) == ask("overview")["active"]

    ask("goal", target=None, method=None)
    ask("step", move="add", column="number")
    exported, made = pq.read_table(io.BytesIO(ask.export("parquet"))), {"given": table}
    exec(ask.export("python").decode().replace("data = ...", "data = given"), made)
    assert (made["rows"].shape, made["selection"].selected) == (exported.shape, ask.selected)
    assert ask.export("report")
    again = open_table(table)
    again("open", text=ask.export("analysis").decode())
    assert again("stripes") == ask("stripes")


# Clicks whatever lies at a share of the way through the matches, and tells its name. It waits for nothing.
CLICK = """(all, share) => {
    const element = all[Math.floor(share * all.length)];
    element?.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    return element?.getAttribute("aria-label");
}"""
CLICKS = {
    "Stripes": [
        "[role=switch]",
        "[role=switch]",
        ".heads [role=checkbox]",
        ".filter button",
        "[title^=Undo]",
    ],
    "Buckets": [".bar", ".card-head .tools > button:enabled:text-matches('Merge|Split')"],
    "Subgroups": [".conditions .strong", ".editor input[type=checkbox]", ".editor button:text('Remove')"],
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("STRIATE_RANDOM_RUNS", "1"))))
def test_two_windows_the_exports_and_a_recount_agree_after_hasty_use(
    late, explore, customers, tmp_path, seed
):
    draw, output = random.Random(seed), tmp_path / "saved.json"
    table = customers.select(["age", "tenure", "contract", "bill", "churned"])
    page, workbench = explore(table, target="churned", focus="age", output=output)
    windows = [page, page.context.new_page()]
    windows[1].goto(workbench.url)

    def show(window, tab):
        window.get_by_role("tab", name=tab).click()
        window.locator(CLICKS[tab][0]).first.wait_for(state="attached")

    def settle():
        for window in windows:
            expect(window.locator(".app")).to_have_attribute("aria-busy", "false")

    clicked = set()
    for _ in range(4):
        tabs = draw.choices(list(CLICKS), [3, 2, 1], k=2)
        for window, tab in zip(windows, tabs, strict=True):
            show(window, tab)
        for _ in range(6):
            window, tab = draw.choice(list(zip(windows, tabs, strict=True)))
            clicked.add(window.locator(draw.choice(CLICKS[tab])).evaluate_all(CLICK, draw.random()))
    settle()

    # The file is read as a kill would leave it, and the rows are counted again by DuckDB.
    saved = striate.load_result(output)
    assert {rule.text for rule in saved.excluded} <= clicked
    exported = [workbench.handler.handle({"ask": "export", "what": what}) for what in ("sql", "parquet")]
    script, parquet = (b"".join(download.chunks()) for download in exported)
    *queries, _ = duckdb.extract_statements(script.decode())
    active, *sizes = (len(duckdb.from_arrow(table).query("data", query.query)) for query in queries)
    assert active == saved.mask(table).sum() == len(pq.read_table(io.BytesIO(parquet)))
    for window in windows:
        expect(window.locator(".tally b")).to_have_text(f"{active:,}")
        expect(window.locator(".filter")).to_have_text([f"Off {rule}" for rule in saved.excluded])
        show(window, "Subgroups")
        expect(window.locator(".figures > :first-child b")).to_have_text([f"{size:,}" for size in sizes])
        show(window, "Stripes")
        expect(window.locator(".chosen .name")).to_have_text(workbench.selected)
